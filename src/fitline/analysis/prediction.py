"""Fitted values and intervals at new rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fitline.analysis.tables import beside, table
from fitline.analysis.weights import new_weights, observation_variance
from fitline.design.values import Values
from fitline.errors import DataError, quote
from fitline.estimate.estimate import Estimate
from fitline.estimate.rows import FittedRows
from fitline.numerics import Array
from fitline.numerics.distributions import t_critical
from fitline.numerics.moments import Matrix
from fitline.numerics.solve import RANK_TOLERANCE
from fitline.sources.block import Block, Request
from fitline.sources.source import Source

# A row is off the predictors' pattern when its leverage is this many times any fitted row's.
FAR_OFF = 2.0


class Surface(NamedTuple):
    """The fit at some rows. All but `leverage` are NaN where the data cannot identify it."""

    fitted: Array
    std_error: Array
    leverage: Array  # for a weight of 1


def surface(estimate: Estimate, values: Values) -> Surface:
    matrix = estimate.design.matrix(values)
    z = estimate.orthonormal(matrix)
    fitted = np.dot(estimate.solution.theta, z) + estimate.design.centres[-1]
    leverage = np.einsum("ij,ij->j", z, z)
    errors = (
        np.sqrt(leverage) * estimate.sigma if estimate.spread is None else estimate.std_errors(z.T)
    )
    if estimate.solution.aliases.size:
        unknown = _breaks_a_dependency(estimate, matrix)
        fitted[unknown] = errors[unknown] = np.nan
        leverage[unknown] = np.inf
    return Surface(fitted, errors, leverage)


def _breaks_a_dependency(estimate: Estimate, matrix: Matrix) -> Array:
    solution = estimate.solution
    aliases = estimate.design.in_slots(solution.aliases.T)
    parts = replace(matrix, dense=np.abs(matrix.dense)).combine(np.abs(aliases))
    sizes = solution.sizes[: len(solution.kept)] @ np.abs(solution.aliases)
    mass = estimate.n if estimate.constant is None else estimate.constant @ estimate.constant
    allowed = 1e-10 * parts + (10 * RANK_TOLERANCE * sizes / np.sqrt(mass))[:, None]
    broken: Array = (np.abs(matrix.combine(aliases)) > allowed).any(axis=0)
    return broken


@dataclass(frozen=True)
class Reach:
    """The largest leverage among the fitted rows, found only when a prediction hangs on it."""

    estimate: Estimate
    rows: FittedRows | None
    stored: float | None = None

    @cached_property
    def largest(self) -> float | None:
        if self.rows is None:
            return self.stored
        try:
            self.rows.check_unchanged()
        except DataError:
            return None
        return self.rows.fold(self._largest_in, max)

    @cached_property
    def _at_least(self) -> float:
        return self._largest_in(self.rows.dataset.sample.copy()) if self.rows else 0.0

    def _largest_in(self, values: Values) -> float:
        z = self.estimate.orthonormal(self.estimate.design.matrix(values))
        return float(np.einsum("ij,ij->j", z, z).max(initial=0))

    def exceeded(self, leverage: Array, outside: Array) -> Array:
        """1 where a row is outside a range or far off, 0 where not, NaN where it is unknown."""
        flags: Array = (outside | np.isinf(leverage)).astype(float)
        model = self.estimate.design.model
        if len(model.predictors) + len(model.categories) > 1 and model.predictors:
            doubtful = (leverage > FAR_OFF * self._at_least) & (flags == 0)
            if doubtful.any():
                limit = self.largest
                flags[doubtful] = np.nan if limit is None else leverage[doubtful] > FAR_OFF * limit
        return flags


def outside_ranges(estimate: Estimate, values: Values) -> Array:
    count = len(estimate.design.model.predictors)
    low, high = estimate.low[:count], estimate.high[:count]
    outside = np.zeros(len(values), dtype=bool)
    for variable in np.flatnonzero((values.low[:count] < low) | (values.high[:count] > high)):
        row = values.numbers[variable + 1]
        outside |= (row < low[variable]) | (row > high[variable])
    return outside


def new_blocks(estimate: Estimate, source: Source, wanted: Request) -> Iterator[Block]:
    """Blocks of new data, with the columns under the names that the fit knows."""
    numbers = {name: source.resolve(name) for name in wanted.numbers}
    labels = {name: source.resolve(name) for name in wanted.labels}
    for name, column in numbers.items():
        if source.kind(column) == "date" and estimate.kinds.get(name, "date") != "date":
            raise DataError(f"Column {quote(column)} holds dates, but numbers were fitted.")
    rows = max(1024, 200_000 // estimate.design.layout.slot_count)
    request = Request(tuple(numbers.values()), tuple(labels.values()), rows, wanted.carry)
    for block in source.blocks(request):
        yield replace(
            block,
            numbers={name: block.numbers[column] for name, column in numbers.items()},
            remainders={
                n: block.remainders[c] for n, c in numbers.items() if c in block.remainders
            },
            labels={name: block.labels[column] for name, column in labels.items()},
        )


def predict(
    estimate: Estimate,
    reach: Reach,
    source: Source,
    weights: Any,
    level: float,
    approximate: bool,
    carry: bool,
) -> Iterator[pl.DataFrame]:
    """A table for each block of the new data."""
    critical = t_critical(level, estimate.df_tests)
    reading = estimate.new_reading
    source, weight = new_weights(estimate, source, weights)
    numbers = tuple(dict.fromkeys([*reading.request.numbers, *weight.columns()]))
    for block in new_blocks(
        estimate, source, reading.request._replace(numbers=numbers, carry=carry)
    ):
        values = reading.load(block)
        outside = outside_ranges(estimate, values)
        fitted, errors, leverage = surface(estimate, values)
        mean_half = critical * errors
        noise = observation_variance(estimate, weight, block.numbers)
        noise = values.pick(noise) if noise.ndim else noise
        if approximate:
            half = t_critical(level, np.inf if critical > 0 else np.nan) * np.sqrt(noise)
        else:
            half = critical * np.sqrt(errors * errors + noise)
        columns = {
            "fitted": fitted,
            "std_error": errors,
            "mean_lower": fitted - mean_half,
            "mean_upper": fitted + mean_half,
            "lower": fitted - half,
            "upper": fitted + half,
            "extrapolated": reach.exceeded(leverage, outside),
        }
        result = table({name: values.spread(column) for name, column in columns.items()})
        yield beside(block.carried, result.replace_column(6, result.to_series(6).cast(pl.Boolean)))
