"""From cross-products to the least-squares solution, with the rank decided on the way.

The columns are the regressors, then y, then perhaps a column of ones. They are *working*
columns, centred for accuracy; a `Shift` takes coefficients back to the user's raw columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.errors import ModelError
from fitline.numerics import Array
from fitline.numerics.exact import Fixed, Shift, orthogonalise_exactly
from fitline.numerics.triangle import (
    SMALLEST_EIGENVALUE,
    TAME_CANCELLATION,
    Triangle,
    is_well_conditioned,
    orthogonalise,
    orthogonalise_at_once,
)

# A residual this small, next to the sizes of what went into it, is only rounding.
RANK_TOLERANCE = 1e-14
_MOST_PASSES = 30


class Problem(NamedTuple):
    regressors: int
    sizes: Array  # the magnitude that each column's rounding errors are relative to
    shift: Shift


class Replacement(NamedTuple):
    """Columns to measure again, each as a combination of all the columns."""

    columns: Array
    recipes: Array  # a row for each replaced column
    precise: bool  # whether so much cancels that float64 will not do


@dataclass(frozen=True)
class Solution:
    """A least-squares fit in the orthonormal basis Z = working columns @ `basis`."""

    kept: Array  # which regressors are estimable
    basis: Array
    theta: Array  # the coefficients of Z
    coef: Array  # of the raw columns; 0 where not kept
    factor: Array  # d coef / d theta
    aliases: Array  # a column for each regressor not kept: a combination of working columns = 0
    raw_aliases: Array  # the same, of raw columns
    constant: Array | None  # a column of ones in terms of Z, if it was given and lies in their span
    sizes: Array
    rss: float
    exact: bool  # y is a combination of the regressors, to rounding


def solve_exactly(gram: Fixed, problem: Problem) -> Solution:
    """Solve from exact cross-products."""
    count, sizes = problem.regressors, problem.sizes
    found = orthogonalise_exactly(gram, count, (sizes * RANK_TOLERANCE).tolist())
    raw = found.triangle.recipe.copy()
    raw[problem.shift.rows] = problem.shift.exact_rows(found.recipe)
    solution = _assemble(problem, found.triangle, raw, found.products, found.dependent)
    # A coefficient that is truly zero comes out near the last working bit.
    solution.coef[
        np.abs(solution.coef) < np.abs(solution.factor) @ np.abs(solution.theta) * 1e-34
    ] = 0
    return solution


def solve(gram: Array, problem: Problem, measure: Callable[[Replacement], Array]) -> Solution:
    """Solve from float64 cross-products, measuring again until they pass the eigenvalue test.

    A weak column is replaced by its residual on the earlier ones. The replacement need not be
    the right one, only exactly known, so each further pass wins several digits.

    `measure` gives the cross-products of the replacements followed by the original columns.
    """
    width, count = len(gram), problem.regressors
    original_norms = np.sqrt(gram.diagonal())
    swap = np.eye(width)  # the columns now measured are `data @ swap`
    swapped = np.zeros(width, dtype=bool)
    dependent = gram.diagonal() == 0
    targets = gram[count:]  # the products of y and the ones, as given, with those columns
    for _ in range(_MOST_PASSES):
        step, weak = _examine(gram, problem, swap if swapped.any() else None, dependent)
        stale = swap[dependent].any(axis=0) & swapped & ~dependent
        if not (weak.any() or stale.any()):
            break
        change = weak | (dependent & (np.arange(width) < count))
        swap[:, change] = swap @ step.recipe[:, change]
        for j in np.flatnonzero(dependent[:count]):  # nothing may lean on a dependent column
            swap[:, j + 1 :] -= np.outer(swap[:, j], swap[j, j + 1 :])
        swapped |= change
        columns = np.flatnonzero(swapped)
        recipes = swap[:, columns].T
        cancelling = np.abs(recipes) @ original_norms / TAME_CANCELLATION
        precise = bool((cancelling**2 > step.squares[columns]).any())
        originals = np.arange(width) + len(columns)
        current = np.where(swapped, np.cumsum(swapped) - 1, originals)
        # Float64 can prove a regressor dependent, which is the usual reason for one to vanish.
        vanished = step.squares[columns] < (RANK_TOLERANCE * TAME_CANCELLATION**2) * cancelling**2
        hopeful = vanished.all() and columns[-1] < count and len(problem.shift.rows) <= 1
        both = measure(Replacement(columns, recipes, precise and not hopeful))
        if precise and hopeful:
            _examine(both[np.ix_(current, current)], problem, swap, proved := dependent.copy())
            if not proved[columns].all():
                both = measure(Replacement(columns, recipes, precise))
        gram, targets = both[np.ix_(current, current)], both[np.ix_(originals[count:], current)]
    else:
        raise ModelError("nearly_dependent")
    if swapped.any():
        raw_swap = problem.shift.apply(swap)
        exactly = problem.shift.exact_rows(Fixed.of(swap[:, swapped]))
        raw_swap[np.ix_(problem.shift.rows, swapped)] = exactly
        recipe, raw = swap @ step.recipe, raw_swap @ step.recipe
    else:
        recipe, raw = step.recipe, problem.shift.apply(step.recipe)
    return _assemble(problem, step._replace(recipe=recipe), raw, targets @ step.recipe, dependent)


def _examine(
    gram: Array, problem: Problem, swap: Array | None, dependent: Array
) -> tuple[Triangle, Array]:
    """Orthogonalise, add to `dependent` the columns proved so, and name those still too weak."""
    norms = np.sqrt(gram.diagonal())
    dependent |= norms == 0
    norms[norms == 0] = 1
    unit = gram / norms / norms[:, None]
    while True:
        live = ~dependent
        regressors = live & (np.arange(len(gram)) < problem.regressors)
        passed = is_well_conditioned(unit.compress(live, 0).compress(live, 1))
        step = (orthogonalise_at_once if passed else orthogonalise)(unit, regressors)
        growth = np.einsum("ij,ij->j", step.recipe, step.recipe)
        recipe = step.recipe * norms / norms[:, None]
        size = problem.sizes @ np.abs(recipe if swap is None else swap @ recipe)
        at_most = norms * np.sqrt(np.maximum(step.squares, 0) + 1e-14 * growth)
        found = live & (at_most <= RANK_TOLERANCE * size)
        if not found.any():
            break
        if (found & step.used).any():  # what was regressed on it must be judged afresh
            found[np.argmax(found & step.used) + 1 :] = False
        dependent |= found
    # 1 / smallest eigenvalue ≤ Σ growth / squares, so a failed test always finds a column.
    limit = min(1e3, 1 / (SMALLEST_EIGENVALUE * len(gram)))
    weak = live & (growth >= limit * step.squares) & (not passed)
    return Triangle(recipe, step.squares * norms**2, step.used), weak


def _assemble(
    problem: Problem, triangle: Triangle, raw: Array, products: Array, dependent: Array
) -> Solution:
    """`raw` is the recipe in raw columns; `products` are y's and the ones' with each residual."""
    count = problem.regressors
    kept = triangle.used[:count]
    working, raw = triangle.recipe[:count], raw[:count]
    columns, lost = kept.nonzero()[0], (~kept).nonzero()[0]
    for j in lost:  # undoing the centring may have put weight on a raw column that is not kept
        raw[:, j + 1 :] -= np.outer(raw[:, j], raw[j, j + 1 :])
    norms = np.sqrt(triangle.squares[columns])
    coordinates = products.take(columns, 1) / norms
    return Solution(
        kept=kept,
        basis=working.take(columns, 1) / norms,
        theta=coordinates[0],
        coef=0.0 - raw[:, count],
        factor=raw.take(columns, 1) / norms,
        aliases=working.take(lost, 1),
        raw_aliases=raw.take(lost, 1),
        constant=coordinates[1] if len(coordinates) > 1 and dependent[-1] else None,
        sizes=problem.sizes,
        rss=max(float(triangle.squares[count]), 0.0),
        exact=bool(dependent[count]),
    )
