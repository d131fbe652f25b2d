"""Rows of totals, means and the like. A complete row is data unless it is proved a summary."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.files.grid import TAIL_ROWS, LeftOut
from fitline.files.options import letters
from fitline.numerics import Array

_SUMS = (
    "(?:sub-?)?totals?|sums?|overall|gesamt|summe|somme|σ|∑|[合总總小][计計]|[汇匯][总總]|总和|全国"
)
_MEANS = "means?|averages?|avg|mittelwert|moyenne|promedio|平均[值数]?|均值"
_WHOLE_LABEL = r"(?i)^[\s*]*(?:{})[\s.:：*%]*(?:\(.*\))?$"
_TOTAL = _WHOLE_LABEL.format(f".* total|(?:grand )?(?:{_SUMS})")
_MEAN = _WHOLE_LABEL.format(f"(?:{_MEANS})(?: values?| ?±.*)?")
_FITTED = _WHOLE_LABEL.format("slope|intercept|r[2²]|r squared?|lo[dq]|median|斜率|截距|中位数")
# The short ones are also names, regions and symbols.
_SHORT = _WHOLE_LABEL.format("s\\.?d|se|n|r|cv|min|max|all")
_STATISTIC = _WHOLE_LABEL.format(
    r"std?\.? ?(?:dev\w*|err\w*)?|standard (?:dev|err)\w*"
    r"|sem|%? ?rsd|%? ?cv|var(?:iance)?|count|minimum|maximum|range|标准[偏误]?差|方差|最[大小]值"
)
HINT = rf"(?i)(?:^|[^a-z])(?:{_SUMS}|{_MEANS})(?:[^a-z]|$)"  # such as "Average of 6"
ANY_STATISTIC = "|".join(
    f"(?i:{form.removeprefix('(?i)')})" for form in (_FITTED, _SHORT, _STATISTIC)
)
ANY_LABEL = f"{ANY_STATISTIC}|(?:{HINT})"
_AGGREGATE = r"(?i)\b(?:SUM|SUMSQ|SUBTOTAL|AVERAGEA?|MEDIAN|MIN|MAX|COUNTA?|STDEV[\w.]*|VAR[\w.]*)"
_AGGREGATE += r"\((?:\d+[,;])?{0}(\d+):{0}(\d+)\)"
_FEWEST_SUMMED = 5


def is_summary_label(label: str) -> bool:
    return any(re.match(form, label) for form in (_TOTAL, _MEAN, ANY_STATISTIC))


class Figures(NamedTuple):
    """Some of a table's rows, as far as summaries are concerned."""

    numbers: Array
    labels: pl.Series  # each row's label; the one most like a summary's, if it has several
    displaces_a_number: Array  # the label stands in a number column
    values: Array  # a row for each row, and a column for each of `columns`
    columns: tuple[int, ...]


class _Sums(NamedTuple):
    n: Array
    total: Array
    squares: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array) -> "_Sums":
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return cls(
            (~np.isnan(values)).sum(0), np.nansum(values, 0), np.nansum(values**2, 0), low, high
        )

    def plus(self, other: "_Sums") -> "_Sums":
        sums = (ours + theirs for ours, theirs in zip(self[:3], other[:3], strict=True))
        return _Sums._make([*sums, np.fmin(self.low, other.low), np.fmax(self.high, other.high)])

    def statistics(self) -> Array:
        """A row for each: the sum and the mean first. NaN for a column with under two values."""
        n = np.where(self.n > 1, self.n, np.nan)
        variance = (self.squares - self.total**2 / n) / (n - 1)
        sd = np.sqrt(np.maximum(variance, 0))
        spreads = sd, sd * np.sqrt((n - 1) / n), sd / np.sqrt(n), variance, self.high - self.low
        return np.asarray([self.total, self.total / n, self.low, self.high, n, *spreads] + 0 * n)


@dataclass
class _Candidate:
    number: int
    position: int  # among the table's rows
    label: str
    values: Array
    above: _Sums  # of the rows between the last candidate and this one
    is_apart: bool
    is_certain: bool  # by its formulas, or by its label standing where a number should
    is_computed: bool  # every figure is a formula
    below: _Sums | None = None  # of the rows down to the next label that hints at a summary

    def agrees(self, sums: _Sums | None, kinds: slice, share: float = 1.0) -> bool:
        """Whether this share of its figures are such statistics, to the digits that they show."""
        shown = ~np.isnan(self.values)
        if sums is None or not shown.any():
            return False
        decimals = [
            len(np.format_float_positional(v).partition(".")[2]) for v in self.values[shown]
        ]
        slack = 0.5001 * 10.0 ** -np.array(decimals) + 1e-9 * np.abs(self.values[shown])
        near = np.abs(sums.statistics()[:, shown] - self.values[shown]) <= slack
        near[0] |= np.abs(sums.total - self.values)[shown] <= 2e-3 * np.abs(
            self.values[shown]
        )  # of rounded cells
        near[0] &= sums.n[shown] > 1
        return bool(near[kinds].any(axis=0).mean() >= share)


class Verdicts(NamedTuple):
    summaries: dict[int, LeftOut]
    doubtful: dict[int, LeftOut]
    kept: dict[int, LeftOut]  # labelled like a summary, but data


def find_summaries(
    parts: Iterable[Figures], formulas: Mapping[int, Mapping[int, str]], is_short: bool
) -> Verdicts:
    """A sum with no label may stand anywhere if the table `is_short`, or else near its end."""
    with np.errstate(all="ignore"):
        *candidates, end = _candidates(parts, formulas, is_short)
        below = everything = end.above
        for candidate in reversed(candidates):
            candidate.below = below
            own = _Sums.of(candidate.values[None][: not re.search(HINT, candidate.label)])
            below = (
                candidate.above
                if not own.n.any()
                else reduce(_Sums.plus, [below, own, candidate.above])
            )
            everything = everything.plus(own).plus(candidate.above)
        verdicts = _judged(candidates, everything, end.position, set())
        # A label that comes too often for there to be rows to summarise is a level of a category.
        last: dict[str, int] = {}
        levels = set()
        for candidate in candidates:
            crowded = (
                1 < candidate.position + 1 < 3
                or candidate.position - last.get(candidate.label, -9) < 3
            )
            if crowded and candidate.number in verdicts.doubtful:
                levels.add(candidate.label)
            last[candidate.label] = candidate.position
        return _judged(candidates, everything, end.position, levels) if levels else verdicts


def may_end_in_a_sum(values: Array) -> bool:
    """Whether one of the last rows is, in most columns, far outside all the rows before it."""
    low, high = (extreme.accumulate(values)[:-1][-TAIL_ROWS:] for extreme in (np.fmin, np.fmax))
    tail = values[1:][-TAIL_ROWS:]
    beyond = np.maximum(tail - high, low - tail) > (high - low) / 4
    return bool((beyond.sum(axis=1) > (~np.isnan(tail)).sum(axis=1) / 2 - 0.25).any())


def aggregates(formulas: Mapping[int, str], row: int) -> bool:
    """Whether a formula of this row sums up several cells of its own column."""
    for column, formula in formulas.items():
        found = re.search(_AGGREGATE.format(letters(column)), formula.replace("$", ""))
        if found and int(found[1]) < int(found[2]) and not int(found[1]) <= row <= int(found[2]):
            return True
    return False


def _candidates(
    parts: Iterable[Figures], formulas: Mapping[int, Mapping[int, str]], is_short: bool
) -> Iterator[_Candidate]:
    """The rows that may be summaries, and last a stand-in for the end of the table."""
    between, running, position, previous = None, np.zeros(1), 0, 0
    for numbers, labels, displaces, values, columns in parts:
        hinted = labels.str.contains(HINT).to_numpy()
        plain = np.where(hinted[:, None], 0, np.nan_to_num(values))
        before = running + np.cumsum(plain, axis=0) - plain
        is_sum = (np.isnan(values) | np.isclose(values, before, 1e-3, 0)).all(axis=1) & plain.any(
            axis=1
        )
        near_end = np.arange(len(numbers)) >= len(numbers) - TAIL_ROWS
        under_hint = np.convolve(np.append(hinted, 0), np.ones(8))[: len(numbers)] > 0
        computed = {
            i: own
            for i in np.flatnonzero(np.isin(numbers, list(formulas))).tolist()
            if all(
                j in (own := formulas[numbers[i]])
                for j, v in zip(columns, values[i], strict=True)
                if v == v
            )
            and (own := formulas[numbers[i]])
        }
        certain = np.isin(
            np.arange(len(numbers)),
            [i for i, own in computed.items() if aggregates(own, numbers[i])],
        )
        statistic = labels.str.contains(ANY_STATISTIC).to_numpy() & (
            near_end | under_hint | displaces
        )
        chosen = hinted | certain | statistic | (is_sum & near_end)
        chosen |= np.logical_or.accumulate(chosen & near_end | is_sum & is_short)
        start = 0
        for i in np.flatnonzero(chosen).tolist():
            sums = _Sums.of(values[start:i])
            yield _Candidate(
                number=int(numbers[i]),
                position=position + i,
                label=labels[i],
                values=values[i],
                above=sums if between is None else between.plus(sums),
                is_apart=numbers[i] > (numbers[i - 1] if i else previous or numbers[i]) + 1,
                is_certain=certain[i] or (displaces[i] and is_summary_label(labels[i])),
                is_computed=i in computed,
            )
            between, start = None, i + 1
        rest = _Sums.of(values[start:])
        between = rest if between is None else between.plus(rest)
        running, position, previous = (
            running + plain.sum(axis=0),
            position + len(numbers),
            int(numbers.max(initial=previous)),
        )
    assert between is not None
    yield _Candidate(0, position, "", np.empty(0), between, False, False, False)


def _judged(
    candidates: list[_Candidate], everything: _Sums, length: int, levels: set[str]
) -> Verdicts:
    verdicts, nothing = Verdicts({}, {}, {}), _Sums.of(np.empty((0, len(everything.n))))
    run = overall = nothing  # the rows of data since the last summary, and since the top
    under: _Candidate | None = None  # the first of the summaries right above
    last_position, is_final = -1, False
    for row in candidates:
        if row.position > last_position + 1:
            run, under = (row.above if under else run.plus(row.above)), None
            overall = overall.plus(row.above)
        last_position, near_end = row.position, row.position >= length - TAIL_ROWS
        verdict = (
            None
            if row.label in levels
            else _verdict(row, [run, overall], everything, under, near_end)
        )
        if verdict is None and under and is_final and row.position >= length - 3:
            verdict = False  # a last row or two under the summaries of the whole table
        if verdict is not None:
            among = verdicts.summaries if verdict else verdicts.doubtful
            among[row.number] = LeftOut(row.number, "totals", row.label)
            if not under:
                is_final = bool(np.array_equal(run.n, overall.n) and overall.n.any())
            under = under or row
            continue
        if re.match(_TOTAL, row.label) or re.match(_MEAN, row.label):
            verdicts.kept[row.number] = LeftOut(row.number, "totals_kept", row.label)
        own = _Sums.of(row.values[None])
        run, overall, under = (own if under else run.plus(own)), overall.plus(own), None
    return verdicts


def _verdict(
    row: _Candidate, runs: list[_Sums], everything: _Sums, under: _Candidate | None, near_end: bool
) -> bool | None:
    """True for a summary, False for a row that may be one, and None for data."""
    sum_only, sum_or_mean, any_statistic = slice(1), slice(2), slice(None)
    label, figures = row.label, int((~np.isnan(row.values)).sum())
    is_total, is_mean = re.match(_TOTAL, label), re.match(_MEAN, label)
    if row.is_certain or (under and row.is_computed):
        return True
    if re.search(HINT, label):
        share = 0.51 if is_total or is_mean else 1  # a column of rates need not add up
        if any(row.agrees(sums, sum_or_mean, share) for sums in (*runs, row.below, everything)):
            return True
    if under and any(row.agrees(sums, any_statistic) for sums in runs):
        return True
    if re.match(ANY_STATISTIC, label):
        follows = under and (
            near_end or not re.match(_SHORT, label) or re.match(_MEAN, under.label)
        )
        if follows or (
            near_end and (row.is_apart or (figures > 1 and row.agrees(runs[1], any_statistic)))
        ):
            return True
        return False if re.match(_FITTED, label) and near_end else None
    if is_total and figures:
        return (
            False
            if any(_nearer_the_sum(row.values, sums) for sums in (runs[0], everything))
            else None
        )
    if is_mean:
        return not figures
    summed = [sums for sums in runs if sums.n.max(initial=0) >= _FEWEST_SUMMED]
    exact = any(
        (np.isnan(row.values) | np.isclose(row.values, sums.total, 1e-3, 0)).all()
        and row.agrees(sums, sum_only)
        for sums in summed
    )
    return True if exact and np.count_nonzero(np.nan_to_num(row.values)) > 1 else None


def _nearer_the_sum(values: Array, sums: _Sums) -> bool:
    nearer = np.abs(values - sums.total) < np.abs(values - sums.high)
    return bool(2 * (nearer & (sums.n > 1)).sum() >= (~np.isnan(values)).sum())
