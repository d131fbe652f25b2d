"""Gram–Schmidt on cross-products: each column's residual on the earlier ones."""

from typing import NamedTuple

import numpy as np

from fitline.numerics import Array

# Cross-products with a unit diagonal and no eigenvalue under this are safe in float64.
SMALLEST_EIGENVALUE = 1e-5
# Up to this much cancellation, float64 leaves a residual 11 digits and its square 6.
TAME_CANCELLATION = 1e5


class Triangle(NamedTuple):
    """Column j of `data @ recipe` is column j's residual, with sum of squares `squares[j]`."""

    recipe: Array
    squares: Array
    used: Array  # the columns that later ones were regressed on


def orthogonalise(gram: Array, regressors: Array) -> Triangle:
    """Take the columns in turn, never regressing on a residual that is mostly rounding."""
    width = len(gram)
    residuals = np.eye(width)  # a recipe in each row
    squares, inverses = gram.diagonal().copy(), np.zeros(width)
    used = np.zeros(width, dtype=bool)
    for j in range(width):
        if j:
            earlier = residuals[:j, :j]
            products = earlier @ gram[j, :j]
            slopes = products * inverses[:j]
            residuals[j, :j] = -slopes @ earlier
            squares[j] -= slopes @ products
        if regressors[j] and squares[j] * TAME_CANCELLATION**2 > residuals[j] @ residuals[j]:
            used[j], inverses[j] = True, 1 / squares[j]
    return Triangle(residuals.T, squares, used)


def is_well_conditioned(unit: Array) -> bool:
    """The eigenvalue test: shifted down by the limit, the matrix must stay positive definite."""
    shifted = unit.copy()
    shifted.flat[:: len(unit) + 1] -= SMALLEST_EIGENVALUE
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def orthogonalise_at_once(gram: Array, used: Array) -> Triangle:
    """The same through LAPACK, where the `used` columns are known to be well conditioned."""
    kept, others = np.flatnonzero(used), np.flatnonzero(~used)
    root = np.linalg.cholesky(gram.take(kept, 0).take(kept, 1), upper=True)
    inverse = invert_upper(root)
    coordinates = inverse.T @ gram[np.ix_(kept, others)] * np.less.outer(kept, others)
    recipe, squares = np.eye(len(gram)), gram.diagonal().copy()
    recipe[np.ix_(kept, kept)] = inverse * root.diagonal()
    recipe[np.ix_(kept, others)] = -inverse @ coordinates
    np.fill_diagonal(recipe, 1)
    squares[kept] = root.diagonal() ** 2
    squares[others] -= (coordinates**2).sum(axis=0)
    return Triangle(recipe, squares, used)


def invert_upper(matrix: Array) -> Array:
    """The inverse of an upper triangle, by halves: NumPy's would do six times the work."""
    half = len(matrix) // 2
    if half < 24:
        return np.linalg.inv(matrix)
    inverse = np.zeros_like(matrix)
    inverse[:half, :half] = first = invert_upper(matrix[:half, :half])
    inverse[half:, half:] = second = invert_upper(matrix[half:, half:])
    inverse[:half, half:] = -first @ matrix[:half, half:] @ second
    return inverse
