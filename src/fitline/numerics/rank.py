"""Which columns depend on the earlier ones, and which are too nearly dependent to tell yet.

A column is *dependent* if its residual on the earlier regressors is no larger than the data's own
rounding. It is *weak* if the residual is too small for float64 cross-products to measure well.
"""

from typing import NamedTuple

import numpy as np

from fitline.numerics import Array
from fitline.numerics.problem import Problem
from fitline.numerics.triangle import (
    SMALLEST_EIGENVALUE,
    Triangle,
    is_well_conditioned,
    orthogonalise,
    orthogonalise_by_cholesky,
    unit_diagonal,
)

# A residual this small, next to the sizes of what went into it, is only rounding.
RANK_TOLERANCE = 1e-14
_GRAM_ERROR = 1e-14  # allowed for in each float64 cross-product of columns of length 1
_WEAK_INFLATION = 1e3


class Diagnosis(NamedTuple):
    triangle: Triangle
    dependent: Array  # a mask over the columns
    weak: Array  # likewise; all false if the eigenvalue test holds


def diagnose(
    gram: Array, problem: Problem, known_dependent: Array, transform: Array | None
) -> Diagnosis:
    """Orthogonalise the columns, setting aside each that proves to be dependent.

    `gram` is of the problem's columns @ `transform`, or of those columns themselves for None.
    """
    unit, norms = unit_diagonal(gram)
    is_regressor = np.arange(len(gram)) < problem.regressors
    independent = ~known_dependent & (gram.diagonal() != 0)
    while True:
        passed = is_well_conditioned(unit.compress(independent, 0).compress(independent, 1))
        method = orthogonalise_by_cholesky if passed else orthogonalise
        unit_triangle = method(unit, independent & is_regressor)
        triangle = unit_triangle.rescaled(norms)
        largest_residuals = norms * _residual_bounds(unit_triangle)
        proved = independent & (largest_residuals <= _rounding(triangle, problem, transform))
        if not proved.any():
            break
        independent &= ~_up_to_first_pivot(proved, triangle.pivots)
    weak = np.zeros_like(independent) if passed else independent & _is_weak(unit_triangle)
    return Diagnosis(triangle, ~independent, weak)


def proves_well_conditioned(unit_triangle: Triangle) -> Array:
    """For each of a stack of triangles, whether its G is sure to pass the eigenvalue test.

    G⁻¹ = T D⁻¹ Tᵀ, so 1 / (the smallest eigenvalue) ≤ trace G⁻¹ = Σ ‖tⱼ‖² / rssⱼ. The test
    itself cannot serve, since NumPy refuses a whole stack if one matrix in it fails.
    """
    trace = np.sum(unit_triangle.amplification / unit_triangle.rss, axis=-1)
    proved: Array = unit_triangle.pivots.all(axis=-1) & (trace * SMALLEST_EIGENVALUE < 1)
    return proved


def _is_weak(unit_triangle: Triangle) -> Array:
    """The columns with a large term ‖tⱼ‖² / rssⱼ in that trace.

    If the test fails, the trace is over 1 / SMALLEST_EIGENVALUE. Some term is at least the mean
    of the terms, so a failed test always finds a weak column.
    """
    limit = min(_WEAK_INFLATION, 1 / (SMALLEST_EIGENVALUE * len(unit_triangle.rss)))
    return unit_triangle.amplification >= limit * unit_triangle.rss


def _residual_bounds(unit_triangle: Triangle) -> Array:
    """The most that each residual's norm can be: √(rssⱼ + the error in rssⱼ)."""
    error = _GRAM_ERROR * unit_triangle.amplification
    bounds: Array = np.sqrt(np.maximum(unit_triangle.rss, 0) + error)
    return bounds


def _rounding(triangle: Triangle, problem: Problem, transform: Array | None) -> Array:
    """What rounding in the data can leave of each residual Σ tᵢaᵢ: tolerance × Σ |tᵢ| sizeᵢ."""
    combinations = triangle.combinations if transform is None else transform @ triangle.combinations
    rounding: Array = RANK_TOLERANCE * (problem.sizes @ np.abs(combinations))
    return rounding


def _up_to_first_pivot(dependent: Array, pivots: Array) -> Array:
    """The findings that stand.

    If a dependent column was a pivot, the later columns were regressed on mere rounding. Their
    residuals mean nothing until they are computed again without it.
    """
    false_pivots = np.flatnonzero(dependent & pivots)
    if not len(false_pivots):
        return dependent
    standing: Array = dependent & (np.arange(len(dependent)) <= false_pivots[0])
    return standing
