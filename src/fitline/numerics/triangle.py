"""Gram–Schmidt on cross-products: each column's residual on the earlier ones.

For columns A with cross-products G = AᵀA, it finds the unit upper triangle T that makes the
columns of AT orthogonal: TᵀGT = D, a diagonal of residual sums of squares. G = RᵀR, Cholesky's
factorisation, says the same, with R = √D T⁻¹.

A shape that starts with `...` may have leading axes, for a stack of separate problems.
"""

from typing import NamedTuple

import numpy as np

from fitline.numerics import Array

# Cross-products with a unit diagonal and no eigenvalue under this are safe in float64.
SMALLEST_EIGENVALUE = 1e-5
# Up to this much cancellation, float64 leaves a residual 11 digits and its square 6.
TAME_CANCELLATION = 1e5


class Triangle(NamedTuple):
    """Column j of `A @ combinations` is column j's residual, with sum of squares `rss[j]`."""

    combinations: Array  # T, (..., columns, columns)
    rss: Array  # D, (..., columns)
    pivots: Array  # which columns the later ones were regressed on, (..., columns)

    @property
    def amplification(self) -> Array:
        """‖tⱼ‖²: an error ε in a G of unit diagonal is one of about ε‖tⱼ‖² in rssⱼ = tⱼᵀGtⱼ."""
        lengths: Array = np.einsum("...ij,...ij->...j", self.combinations, self.combinations)
        return lengths

    def rescaled(self, norms: Array) -> "Triangle":
        """From the triangle of columns of length 1, that of columns whose lengths are `norms`."""
        combinations = self.combinations * norms[..., None, :] / norms[..., :, None]
        return Triangle(combinations, self.rss * norms**2, self.pivots)


def unit_diagonal(gram: Array) -> tuple[Array, Array]:
    """The cross-products of the columns scaled to length 1, and what each was divided by."""
    norms = np.sqrt(gram.diagonal(axis1=-2, axis2=-1))
    norms[norms == 0] = 1
    return gram / norms[..., None, :] / norms[..., :, None], norms


def orthogonalise(unit: Array, regressors: Array) -> Triangle:
    """Take the columns in turn, never regressing on a residual that is mostly rounding.

    `unit` is (..., columns, columns), with a unit diagonal. `regressors` marks the columns that
    may be pivots. The residual of column aⱼ is eⱼ = aⱼ − Σ bᵢeᵢ over the earlier pivots, with
    slopes bᵢ = eᵢᵀaⱼ / eᵢᵀeᵢ, and so eⱼᵀeⱼ = aⱼᵀaⱼ − Σ bᵢ eᵢᵀaⱼ.
    """
    residuals = np.zeros_like(unit)  # Tᵀ: a row for each residual, as a combination of columns
    rss = unit.diagonal(axis1=-2, axis2=-1).copy(order="K")
    pivots = np.zeros_like(rss, dtype=bool)
    reciprocals = np.zeros_like(rss)  # 1 / rss for a pivot; 0 gives any other column no slope
    for j in range(unit.shape[-1]):
        earlier, residual = residuals[..., :j, :j], residuals[..., j, :]
        products = times_vector(earlier, unit[..., j, :j])
        slopes = products * reciprocals[..., :j]
        residual[..., :j] = -times_vector(earlier.mT, slopes)
        residual[..., j] = 1
        rss[..., j] -= dot(slopes, products)
        if regressors[j]:
            pivots[..., j] = rss[..., j] * TAME_CANCELLATION**2 > dot(residual, residual)
            np.divide(1, rss[..., j], out=reciprocals[..., j], where=pivots[..., j])
    return Triangle(residuals.mT, rss, pivots)


def orthogonalise_by_cholesky(unit: Array, pivots: Array) -> Triangle:
    """The same for one problem through LAPACK, where the `pivots` are known to be well conditioned.

    Among the pivots, T = R⁻¹ diag(R) and D = diag(R)². Any other column a has the coordinates
    c = R⁻ᵀAᵀa on the pivots before it, so its slopes are R⁻¹c and its rss is aᵀa − cᵀc.
    """
    kept, others = np.flatnonzero(pivots), np.flatnonzero(~pivots)
    root = np.linalg.cholesky(unit.take(kept, 0).take(kept, 1), upper=True)
    inverse = invert_upper(root)
    comes_before = np.less.outer(kept, others)
    coordinates = inverse.T @ unit[np.ix_(kept, others)] * comes_before
    combinations, rss = np.eye(len(unit)), unit.diagonal().copy()
    combinations[np.ix_(kept, kept)] = inverse * root.diagonal()
    combinations[np.ix_(kept, others)] = -inverse @ coordinates
    np.fill_diagonal(combinations, 1)
    rss[kept] = root.diagonal() ** 2
    rss[others] -= (coordinates**2).sum(axis=0)
    return Triangle(combinations, rss, pivots)


def is_well_conditioned(unit: Array) -> bool:
    """The eigenvalue test: G − λI is positive definite just when every eigenvalue exceeds λ."""
    shifted = unit.copy()
    shifted.flat[:: len(unit) + 1] -= SMALLEST_EIGENVALUE
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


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


def times_vector(matrix: Array, vector: Array) -> Array:
    """(..., m, n) times (..., n). On a stack, `@` would call BLAS once for each small matrix."""
    product: Array = (
        matrix @ vector if matrix.ndim == 2 else np.einsum("...ij,...j->...i", matrix, vector)
    )
    return product


def dot(first: Array, second: Array) -> Array:
    """The same for (..., n) times (..., n)."""
    product: Array = first @ second if first.ndim == 1 else np.einsum("...i,...i", first, second)
    return product
