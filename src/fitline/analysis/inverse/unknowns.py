"""Readings, as numbers or as a table of unknowns, to a table of answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fitline.analysis.inverse.calibration import STATUSES, Answers, calibrate, gathered
from fitline.analysis.inverse.curve import curve_of, need_weight, solved_for
from fitline.analysis.prediction import Reach
from fitline.analysis.tables import beside, table
from fitline.design.expressions import evaluate
from fitline.design.specify import per_row
from fitline.design.syntax import Node, parse_expression
from fitline.errors import DataError, ModelError, listing, quote
from fitline.estimate.estimate import Estimate
from fitline.numerics import Array
from fitline.numerics.distributions import t_critical
from fitline.sources.block import Request
from fitline.sources.inputs import open_new
from fitline.sources.opening import is_table
from fitline.sources.source import Source


@dataclass
class Unknowns:
    """`y` is on the model's scale. The others hold for all the readings or have one for each."""

    given: Array
    y: Array
    replicates: Any
    weights: Any
    carried: pl.DataFrame | None
    weight_of: Callable[[Array], Array] | None = None  # where the weight is a function of y


def calibration_table(
    estimate: Estimate,
    reach: Reach,
    readings: Any,
    *,
    replicates: Any,
    level: float,
    interval: str,
    mean_response: bool,
    weights: Any,
    solve_for: str | None,
    at: Mapping[str, Any] | None,
    column: str | None,
    sample: str | None,
) -> pl.DataFrame:
    if interval not in ("inversion", "wald"):
        raise ModelError(f'interval must be "inversion" or "wald"; got {interval!r}.')
    critical = t_critical(level, estimate.df_tests)
    source = open_new(readings, [estimate.response.name])
    at, model = at or {}, estimate.design.model
    listed = {n: found for n in model.inputs if is_table(readings) and (found := source.find(n))}
    name = solved_for(estimate, solve_for, [*at, *listed])
    per_reading = {n: found for n, found in listed.items() if n != name and n not in at}
    unknowns = _read(estimate, source, is_table(readings), column, replicates, weights, name)
    if sample is not None:
        unknowns = _averaged(estimate, unknowns, source.resolve(sample), per_reading.values())
    share: Any = 0 if mean_response else 1 / unknowns.replicates
    weights = unknowns.weights
    if np.ndim(weights):
        share, weights = share / weights, 1.0

    usable, parts = np.isfinite(unknowns.y) & np.isfinite(share), []
    for held, subset in _by_held_values(unknowns.carried, per_reading, usable):
        curve = curve_of(estimate, name, {**at, **held}, weights)
        if not mean_response and critical > 0:
            need_weight(curve)
        own = share[subset] if np.ndim(share) else share
        parts.append(
            (subset, calibrate(curve, reach, unknowns.y[subset], own, critical, interval == "wald"))
        )
    done = sum(len(subset) for subset, _ in parts)
    if len(parts) == 1 and done == len(usable):
        answers = parts[0][1]
    else:
        rest = np.setdiff1d(np.arange(len(usable)), np.concatenate([[], *(s for s, _ in parts)]))
        impossible = np.isnan(unknowns.y[rest]) & ~np.isnan(unknowns.given[rest])
        nothing = np.full(len(rest), np.nan)
        status = np.where(impossible | np.isinf(unknowns.y[rest]), 0, len(STATUSES))
        answers = gathered(
            [*parts, (rest, Answers(np.arange(len(rest)), nothing, nothing, nothing, status))]
        )
    owner, x, lower, upper, status = answers
    statuses = pl.Series([*STATUSES, None]).gather(status)
    result = table(
        {"y": unknowns.given[owner], "x": x, "lower": lower, "upper": upper, "status": statuses}
    )
    return beside(None if unknowns.carried is None else unknowns.carried[owner], result)


def _read(
    estimate: Estimate,
    source: Source,
    carry: bool,
    column: str | None,
    replicates: Any,
    weights: Any,
    x: str,
) -> Unknowns:
    column = source.resolve(column) if column else _reading_column(estimate, source)
    node = estimate.reading.weights if weights is None and not estimate.needs_weights else None
    if isinstance(weights, str) and (
        source.find(weights) or x not in parse_expression(weights).columns()
    ):
        node = per_row(weights, source)
    elif node and (x in node.columns() or not all(map(source.find, node.columns()))):
        node = None
    needed = {name: source.resolve(name) for name in node.columns()} if node else {}
    request = Request(tuple(dict.fromkeys([column, *needed.values()])), rows=2**22, carry=carry)
    blocks = list(source.blocks(request))
    numbers = {
        n: np.concatenate([block.numbers[n] for block in blocks], dtype=float)
        for n in request.numbers
    }
    given = numbers[column]
    if np.isinf(given).any():
        raise DataError(f"Reading {np.isinf(given).argmax() + 1} is infinite. Correct or empty it.")
    if node:
        found = evaluate(
            node, {name: numbers[c] for name, c in needed.items()}, estimate.reading.constants
        )
        weights = np.where(found > 0, found, np.nan) if found.ndim else float(found)
    elif np.ndim(weights):
        weights = _one_each(weights, len(given), "weights")
    replicates = _one_each(replicates, len(given), "replicates")
    weight_of = None
    if node and set(needed.values()) == {column}:
        weight_of = partial(_weight_at, node, estimate)
    carried = None
    if carry and len(source.columns) > 1:
        frames = [block.carried for block in blocks if block.carried is not None]
        carried = pl.concat(frames, how="vertical_relaxed").drop(column)
    return Unknowns(
        given, estimate.response.forward(given), replicates, weights, carried, weight_of
    )


def _weight_at(node: Node, estimate: Estimate, y: Array) -> Array:
    weights = evaluate(node, dict.fromkeys(node.columns(), y), estimate.reading.constants)
    return np.where(weights > 0, weights, np.nan)


def _reading_column(estimate: Estimate, source: Source) -> str:
    found = source.find(estimate.response.name)
    numeric = [name for name in source.columns if not found and source.kind(name) == "number"]
    if found or len(source.columns) == 1:
        return found or source.columns[0]
    raise DataError(
        f"{source.name or 'The table'} has no column {quote(estimate.response.name)} of readings. "
        "Name one (column=, or --column), such as "
        f"{listing(map(quote, numeric or source.columns), 5)}."
    )


def _one_each(values: Any, count: int, name: str) -> Any:
    try:
        array = np.asarray(values, dtype=float)
        if array.shape in ((), (count,)) and (array > 0).all():
            return array if array.ndim else float(array)
    except (TypeError, ValueError):
        pass
    raise ModelError(f"{name} must be a number above 0, or one for each of the {count:,} readings.")


def _averaged(estimate: Estimate, unknowns: Unknowns, sample: str, held: Iterable[str]) -> Unknowns:
    """One reading for each sample. Other columns stay where they are the same throughout it."""
    if unknowns.carried is None or sample not in unknowns.carried.columns:
        raise ModelError("sample names the column of a table that says whose each reading is.")
    keys = unknowns.carried[sample]
    if keys.has_nulls():
        raise DataError(
            f"Reading {keys.is_null().arg_true()[0] + 1} has no {quote(sample)}. Fill the column "
            "down."
        )
    owner = keys.replace_strict(keys.unique(maintain_order=True), range(keys.n_unique())).to_numpy()
    filled = ~np.isnan(unknowns.given)
    # Replicates share one variance, so a weight such as 1/y² belongs to their mean.
    own_weights = np.ndim(unknowns.weights) and not unknowns.weight_of
    mass = np.where(filled, unknowns.replicates * (unknowns.weights if own_weights else 1), 0)
    if (unusable := filled & ~np.isfinite(unknowns.y * mass)).any():
        raise DataError(
            f"Sample {quote(keys[int(unusable.argmax())])} has a reading that the model cannot "
            "take, or one without a weight. Correct or empty it."
        )
    total = np.bincount(owner, mass)
    with np.errstate(invalid="ignore"):
        y = np.bincount(owner, np.where(filled, mass * unknowns.y, 0)) / total
    others = pl.exclude(sample)
    carried = unknowns.carried.group_by(sample, maintain_order=True).agg(
        pl.when(others.n_unique() == 1).then(others.first())
    )
    for name in held:
        if (uneven := carried[name].is_null()).any():
            raise DataError(
                f"The readings of sample {quote(carried[sample].filter(uneven)[0])} do not share "
                f"one {quote(name)}, so they are no replicates. Calibrate them one by one."
            )
    weights = 1.0 if own_weights else unknowns.weights
    if unknowns.weight_of:
        weights = unknowns.weight_of(estimate.response.back(y))
    counts = pl.DataFrame(
        {"replicates": np.bincount(owner, filled * unknowns.replicates).astype(int)}
    )
    return Unknowns(
        estimate.response.back(y),
        y,
        np.where(total > 0, total, np.nan),
        weights,
        beside(carried.select(unknowns.carried.columns), counts),
    )


def _by_held_values(
    carried: pl.DataFrame | None, columns: Mapping[str, str], usable: Array
) -> list[tuple[dict[str, Any], Array]]:
    """The readings in groups that share the other predictors' values."""
    if carried is None or not columns:
        return [({}, np.flatnonzero(usable))]
    keys = pl.DataFrame({f"key {name}": carried[found] for name, found in columns.items()})
    groups = keys.with_row_index().filter(usable).drop_nulls().group_by(keys.columns).agg("index")
    return [(dict(zip(columns, row, strict=False)), np.array(row[-1])) for row in groups.rows()]
