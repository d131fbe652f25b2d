"""The readings to calibrate, from numbers or a table, with replicates averaged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fitline.analysis.tables import beside
from fitline.design.specify import per_row
from fitline.errors import DataError, ModelError
from fitline.estimate.estimate import Estimate
from fitline.formula.expressions import evaluate
from fitline.formula.syntax import Node, parse_expression
from fitline.messages import listing, named, quote
from fitline.numerics import Array
from fitline.sources.block import Request, as_array, place
from fitline.sources.source import Source


@dataclass
class Readings:
    """`y` is on the model's scale. `replicates` and `weights` are one number, or one for each."""

    given: Array
    y: Array
    rows: Array  # as the user numbers them
    replicates: Any
    weights: Any
    dilution: Array | None
    carried: pl.DataFrame | None
    weight_of: Callable[[Array], Array] | None = None  # where the weight is a function of y
    scatter: tuple[Array, Array] | None = None  # each mean's variance by its own readings; its df


def read(
    estimate: Estimate,
    source: Source,
    *,
    carry: bool,
    columns: Sequence[str],
    replicates: Any,
    weights: Any,
    dilution: str | float | None,
    x: str,
) -> Readings:
    """Several `columns` are taken one after the other."""
    columns = list(dict.fromkeys(map(source.resolve, columns))) or [_only_column(estimate, source)]
    response, node = estimate.response.name, _weight_node(estimate, source, weights, x)
    factor = None if dilution is None else per_row(str(dilution), source)
    used = [name for tree in filter(None, [node, factor]) for name in tree.columns()]
    needed = {name: source.resolve(name) for name in used if name != response}
    request = Request(tuple(dict.fromkeys([*columns, *needed.values()])), rows=2**22, carry=carry)
    blocks = list(source.blocks(request))
    count = sum(map(len, blocks))

    def stacked(names: Iterable[str]) -> Array:
        return np.concatenate([b.numbers[name] for name in names for b in blocks], dtype=float)

    def one_each(values: Any, name: str) -> Any:
        checked = _positive(values, count, name)
        return np.tile(checked, len(columns)) if np.ndim(checked) else checked

    given = stacked(columns)
    rows = np.concatenate([as_array(block.rows) for block in blocks] * len(columns))
    numbers = {name: stacked([c] * len(columns)) for name, c in needed.items()} | {response: given}
    if (wrong := np.isinf(given)).any():
        where = place(source.name, rows[wrong.argmax()])
        raise DataError("infinite_reading", place=where)
    if node:
        found = evaluate(node, numbers, estimate.spec.constants)
        weights = np.where(found > 0, found, np.nan) if found.ndim else float(found)
    elif np.ndim(weights):
        weights = one_each(weights, "new_weights")
    factors = None if factor is None else np.broadcast_to(evaluate(factor, numbers, {}), rows.shape)
    if factors is not None:
        wrong = ~(np.isfinite(factors) & (factors > 0)) & ~np.isnan(given)
        if wrong.any():
            where = place(source.name, rows[wrong.argmax()])
            raise DataError("dilution_not_positive", place=where)
    carried = None
    if carry and len(source.columns) > len(columns):
        frames = [block.carried for block in blocks if block.carried is not None]
        carried = pl.concat(frames * len(columns), how="vertical_relaxed").drop(columns)
    of_y = (
        node and node.columns() and all(needed.get(n) in (None, *columns) for n in node.columns())
    )
    return Readings(
        given,
        estimate.response.forward(given),
        rows,
        one_each(replicates, "replicates"),
        weights,
        factors,
        carried,
        partial(_weight_at, node, estimate) if node and of_y else None,
    )


def _weight_node(estimate: Estimate, source: Source, weights: Any, x: str) -> Node | None:
    """The weights' expression, if the table can give its value; one in x is for the curve."""
    if isinstance(weights, str):
        of_table = source.find(weights) or x not in parse_expression(weights).columns()
        return per_row(weights, source) if of_table else None
    node = estimate.spec.weights if weights is None and not estimate.needs_weights else None
    others = set(node.columns() if node else ()) - {estimate.response.name}
    return node if x not in others and all(map(source.find, others)) else None


def _weight_at(node: Node, estimate: Estimate, y: Array) -> Array:
    weights = evaluate(node, dict.fromkeys(node.columns(), y), estimate.spec.constants)
    return np.where(weights > 0, weights, np.nan)


def _only_column(estimate: Estimate, source: Source) -> str:
    found = source.find(estimate.response.name)
    if found or len(source.columns) == 1:
        return found or source.columns[0]
    numeric = [name for name in source.columns if source.kind(name) == "number"]
    raise DataError(
        "no_readings_column",
        table=source.title,
        column=quote(estimate.response.name),
        columns=listing(map(quote, numeric or source.columns), 5),
    )


def _positive(values: Any, count: int, name: str) -> Any:
    try:
        array = np.asarray(values, dtype=float)
        if array.shape in ((), (count,)) and (array > 0).all():
            return array if array.ndim else float(array)
    except (TypeError, ValueError):
        pass
    raise ModelError("one_for_each_reading", name=named(name), count=count)


def owners(readings: Readings, source: Source, sample: str | None) -> Array:
    """Which mean each reading goes into: its sample's at its dilution, or else its row's."""
    keys = [pl.Series("key", readings.rows)]
    if sample is not None:
        sample = source.resolve(sample)
        if readings.carried is None or sample not in readings.carried.columns:
            raise ModelError("sample_column")
        keys = [readings.carried[sample].alias("key")]
        if keys[0].has_nulls():
            where = place(source.name, readings.rows[keys[0].is_null().arg_true()[0]])
            raise DataError("sample_missing", place=where, column=quote(sample))
        keys += [] if readings.dilution is None else [pl.Series("dilution", readings.dilution)]
    frame = pl.DataFrame(keys)
    first = frame.with_row_index().select(pl.col("index").first().over(frame.columns))
    return np.unique(first.to_series().to_numpy(), return_inverse=True)[1]


def averaged(
    estimate: Estimate, readings: Readings, owner: Array, held: Iterable[str], origin: str | None
) -> Readings:
    """One reading for each owner. Other columns stay where they are the same throughout it."""
    filled, first = ~np.isnan(readings.given), np.unique(owner, return_index=True)[1]
    # Replicates share one variance, so a weight such as 1/y² belongs to their mean.
    own_weights = np.ndim(readings.weights) and not readings.weight_of
    mass = np.where(filled, readings.replicates * (readings.weights if own_weights else 1), 0)
    if (unusable := filled & ~np.isfinite(readings.y * mass)).any():
        raise DataError("unusable_reading", place=place(origin, readings.rows[unusable.argmax()]))
    total, df = np.bincount(owner, mass), np.bincount(owner, filled) - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        y = np.bincount(owner, np.where(filled, mass * readings.y, 0)) / total
        squares = np.bincount(owner, np.where(filled, mass * (readings.y - y[owner]) ** 2, 0))
        variance = np.where(df > 0, squares / df / total, np.nan)
    carried = None
    if readings.carried is not None:
        cells = readings.carried
        differs = (np.bincount(owner, c.ne_missing(c[first[owner]]).to_numpy()) > 0 for c in cells)
        uneven = dict(zip(cells.columns, differs, strict=True))
        for name in (name for name in held if uneven[name].any()):
            raise DataError(
                "not_replicates",
                place=place(origin, readings.rows[first[uneven[name].argmax()]]),
                column=quote(name),
            )
        carried = pl.DataFrame(
            [c[first].scatter(np.flatnonzero(uneven[c.name]), None) for c in cells]
        )
    weights = 1.0 if own_weights else readings.weights
    if readings.weight_of:
        weights = readings.weight_of(estimate.response.back(y))
    counts = np.bincount(owner, filled * readings.replicates).astype(int)
    return Readings(
        estimate.response.back(y),
        y,
        readings.rows[first],
        np.where(total > 0, total, np.nan),
        weights,
        None if readings.dilution is None else readings.dilution[first],
        beside(carried, pl.DataFrame({"replicates": counts})),
        scatter=(variance, df),
    )
