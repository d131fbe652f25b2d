"""Least squares for many groups at once, each centred on its own mean."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from fitline.design.design import Design
from fitline.design.planning import order_levels
from fitline.estimate.groups.data import GroupedData
from fitline.estimate.groups.runs import Runs
from fitline.numerics import Array
from fitline.numerics.moments import dense_gram
from fitline.numerics.triangle import SMALLEST_EIGENVALUE, orthogonalise

_MOST_COLUMNS = 24  # beyond this, a fit for each group is as quick
_MOST_OFFSET = 1e9  # of a column's size to its spread; more is for the rule on rank to judge


class Batch(NamedTuple):
    """The groups that passed the eigenvalue test. The first axis runs over them."""

    groups: Array
    coef: Array
    unit_errors: Array  # standard errors for a sigma of 1
    rss: Array
    explained: Array


def common_design(data: GroupedData) -> Design:
    """With every level, and nothing centred or scaled."""
    levels = order_levels(data.model, data.source, data.summary.whole.levels)
    count = len(data.model.variables)
    return Design(data.model, levels, np.zeros(count), np.ones(count))


def _columns(design: Design, runs: Runs, centres: Array) -> Array:
    """The working columns about each run's centres, times the root of each row's mass.

    The runs' values are overwritten.
    """
    values = runs.values
    values.numbers[1:] -= centres.repeat(runs.counts, axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        columns: Array = design.matrix(values).full().take(design.structure.slots, axis=0)
        return columns if values.mass is None else columns * np.sqrt(values.mass)


def solve_groups(data: GroupedData, design: Design) -> Batch | None:
    """None if the model or the options need a fit for each group."""
    options, summary = data.options, data.summary
    if not options.is_plain or data.learns or not summary.whole.rows:
        return None
    structure, index = design.structure, data.index
    width, count = len(structure.slots), structure.coding.width
    if width > _MOST_COLUMNS or not structure.always_centred.all() or structure.order is not None:
        return None
    with np.errstate(invalid="ignore"):
        centres = np.nan_to_num(summary.sums[4:] / summary.sums[2]) * structure.centred[:, None]

    left, right = np.triu_indices(width)

    def summarise(block: Runs) -> Array:
        grams = np.zeros((width, width, len(index)))
        for runs in block.pieces(width):
            groups = np.array([index[key] for key in runs.keys], dtype=int)
            columns = _columns(design, runs, centres[:, groups])
            with np.errstate(over="ignore", invalid="ignore"):
                sums = np.vstack([runs.sums(columns[i] * columns[i:]) for i in range(width)])
            grams[left[:, None], right[:, None], groups] = grams[
                right[:, None], left[:, None], groups
            ] = sums
        return grams

    grams = data.fold(summarise, operator.add)
    with np.errstate(all="ignore"):
        norms = np.sqrt(grams[range(width), range(width)])
        root, inverse = _cholesky(grams / norms / norms[:, None])
        offsets = np.abs(centres) / (summary.high - summary.low)
        # Σ inverse² is at least 1 / the smallest eigenvalue, so this is the test or a stricter one.
        passed = (np.sum(inverse**2, axis=(0, 1)) * SMALLEST_EIGENVALUE < 1) & (
            (norms > 1e-100) & (norms < 1e100)
        ).all(axis=0)
        passed &= ~(offsets > _MOST_OFFSET).any(axis=0) & (summary.sums[1] > count)
    groups = np.flatnonzero(passed)
    root, inverse, norms = root[..., groups], inverse[..., groups], norms[:, groups]
    raw = structure.shifts(centres[:, groups]) @ (inverse / norms[:, None]).transpose(2, 0, 1)
    theta, length = root[:count, count] * norms[count], root[count, count] * norms[count]
    if structure.constant is not None:
        ones = sum(root[:count, j] * norms[j] * times for j, times in structure.constant.items())
        theta = theta - ones * np.sum(ones * theta, axis=0) / np.sum(ones * ones, axis=0)
    return Batch(
        groups,
        -raw[:, :count, count] * length[:, None],
        np.linalg.norm(raw[:, :count, :count], axis=2),
        length**2,
        np.sum(theta**2, axis=0),
    )


def _cholesky(grams: Array) -> tuple[Array, Array]:
    """Upper roots and their inverses, along the last axis. One that has none comes out NaN."""
    root, inverse = np.zeros_like(grams), np.zeros_like(grams)
    for j in range(len(grams)):
        root[:j, j] = np.einsum("ikg,ig->kg", inverse[:j, :j], grams[:j, j])
        root[j, j] = np.sqrt(grams[j, j] - np.sum(root[:j, j] ** 2, axis=0))
        inverse[:j, j] = -np.einsum("ikg,kg->ig", inverse[:j, :j], root[:j, j]) / root[j, j]
        inverse[j, j] = 1 / root[j, j]
    return root, inverse


def shared_slopes(data: GroupedData, design: Design, included: Array) -> tuple[float, float]:
    """The RSS and residual df when the included groups differ only in their intercepts."""
    summary, structure, index = data.summary, design.structure, data.index
    count, mass = structure.coding.width, np.where(included, summary.sums[2], np.inf)
    centre = (
        summary.sums[4:, included].sum(axis=1)
        / mass[included].sum()
        * (structure.centred & structure.always_centred)
    )[:, None]

    def over_rows(measure: Callable[[Array, Array, Runs], Array]) -> Array:
        def of_piece(runs: Runs) -> Array:
            groups = np.array([index[key] for key in runs.keys], dtype=int)
            columns = _columns(design, runs, centre.repeat(len(groups), axis=1))[: count + 1]
            return measure(columns * included[groups].repeat(runs.counts), groups, runs)

        total: Array = data.fold(
            lambda block: reduce(operator.add, map(of_piece, block.pieces(count))), operator.add
        )
        return total

    def roots(runs: Runs) -> Array | float:
        return 1.0 if runs.values.mass is None else np.sqrt(runs.values.mass)

    def group_sums(columns: Array, groups: Array, runs: Runs) -> Array:
        sums = np.zeros((count + 1, len(index)))
        sums[:, groups] = runs.sums(columns * roots(runs))
        return sums

    has_constant = structure.constant is not None
    means = over_rows(group_sums) / mass * has_constant

    def within(columns: Array, groups: Array, runs: Runs) -> Array:
        return np.asarray(columns - means[:, groups].repeat(runs.counts, axis=1) * roots(runs))

    gram = over_rows(lambda *block: dense_gram(within(*block)))
    varies = gram.diagonal() > 1e-24 * (gram.diagonal() + means**2 @ np.where(included, mass, 0))
    norms = np.sqrt(np.where(varies, gram.diagonal(), 1))
    recipe, _, used = orthogonalise(
        gram / norms / norms[:, None], varies & (np.arange(count + 1) < count)
    )
    residual = recipe[:, count] * norms[count] / norms
    rss = over_rows(lambda *block: np.sum((residual @ within(*block)) ** 2))
    return float(rss), float(
        summary.sums[1, included].sum() - has_constant * included.sum() - used.sum()
    )
