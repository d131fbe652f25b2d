"""Rows that their figures, and not their labels alone, show to be summaries."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from fitline.numerics import Array
from fitline.sources.files.margins import MAYBE_TOTAL, STATISTIC, Sifted

Aggregate = Callable[[Array], Any]

_TOTALS: tuple[Aggregate, ...] = (np.sum, np.mean)
_STATISTICS: tuple[Aggregate, ...] = (
    *_TOTALS,
    np.median,
    np.min,
    np.max,
    np.std,
    lambda values: np.std(values, ddof=1),
)


def drop_summaries(
    sifted: Sifted, label_columns: Sequence[int], numbers: Callable[[], list[Array]]
) -> None:
    """`numbers` gives the number columns in use."""
    labels = [sifted.cells.to_series(column).fill_null("") for column in label_columns]
    hinted = np.logical_or.reduce([cells.str.contains(MAYBE_TOTAL).to_numpy() for cells in labels])
    if not (hinted & sifted.keep).any() and not sifted.piece.last:
        return
    table = (
        np.array(numbers(), dtype=float).reshape(-1, len(hinted)).T
        if len(hinted)
        else np.empty((0, 0))
    )
    if sifted.piece.last:
        rows = np.flatnonzero(sifted.keep & ~hinted)
        named = list(
            takewhile(
                lambda i: any(STATISTIC.fullmatch(c[i].strip()) for c in labels),
                map(int, rows[::-1][:12]),
            )
        )
        above = table[rows[: len(rows) - len(named)]]
        sifted.drop("totals", (i for i in named if _summarises(table[i], above, _STATISTICS)))
    _drop_subtotals(sifted, table, np.flatnonzero(hinted & sifted.keep).tolist())
    rows = np.flatnonzero(sifted.keep & ~hinted)
    if sifted.piece.last and len(rows) > 4 and table.shape[1] > 1:
        last = int(rows[-1])
        if table[last].all() and np.allclose(
            table[last], np.nansum(table[rows[:-1]], axis=0), 1e-9, 0
        ):
            if sifted.row(last)[0]:
                sifted.mention("sums_kept", [last])
            else:
                sifted.drop("totals", [last])


def _drop_subtotals(sifted: Sifted, table: Array, found: list[int]) -> None:
    """All go or all stay: a level named Average may match a mean by chance, but not every time."""
    data = sifted.keep.copy()
    data[found] = False
    edges = [-1, *found, len(data)]

    def adds_up(position: int) -> bool:
        index = found[position]
        runs = slice(edges[position] + 1, index), slice(index, edges[position + 2]), slice(index)
        return any(_summarises(table[index], table[run][data[run]], _TOTALS) for run in runs)

    # A piece's first total may sum rows of the piece before.
    start = int(sifted.piece.first > sifted.header.start + 1 and len(found) > 1)
    if all(map(adds_up, range(start, len(found)))):
        sifted.drop("totals", found)
    else:
        sifted.mention("totals_kept", found)


def _summarises(row: Array, others: Array, aggregates: Sequence[Aggregate]) -> bool:
    """Whether each figure is an aggregate of the others, to the digits that it shows."""
    agreed = []
    for value, column in zip(row, others.T, strict=True):
        column = column[np.isfinite(column)]
        if np.isfinite(value) and len(column) > 1:
            decimals = len(np.format_float_positional(value).partition(".")[2])
            slack = 0.5001 * 10.0**-decimals + 1e-9 * abs(value)
            agreed.append(
                {k for k, of in enumerate(aggregates) if abs(value - of(column)) <= slack}
            )
    # Sums and means may stand side by side; any other statistic fills its row.
    return bool(agreed) and (
        all(kinds & {0, 1} for kinds in agreed) or bool(set.intersection(*agreed))
    )
