"""Bell and McCaffrey's adjustment, which undoes the shrinking of each cluster's residuals.

A cluster's *leverage* is B = ZᵀZ over its own rows, and all the leverages add up to I. Since

    Zᵀ (I − ZZᵀ)^(−½) e = (I − B)^(−½) Zᵀe,

the adjustment needs no matrix with a row for each row of the cluster.
"""

from typing import NamedTuple

import numpy as np

from fitline.numerics import Array

_SMALL_TRACE = 0.01  # up to which a few terms of a series are quicker than eigenvectors


class Adjustment(NamedTuple):
    """Stacks, with a matrix for each cluster."""

    roots: Array  # (I − B)^(−½), as a pseudo-inverse
    leverages: Array  # B, less the directions below
    alone: Array  # columns: the directions of theta that rest on one cluster


def adjustment(leverages: Array, tolerance: float = 0) -> Adjustment:
    """Along an eigenvalue of B within `tolerance` of 1, the residuals say nothing."""
    traces = np.einsum("gii->g", leverages)
    large = traces > _SMALL_TRACE
    roots = np.empty_like(leverages)
    roots[~large] = _by_series(leverages[~large], traces[~large].max(initial=0))

    values, vectors = np.linalg.eigh(leverages[large])
    full = 1 - values <= tolerance
    scales = 1 / np.sqrt(np.where(full, np.inf, 1 - values))
    roots[large] = vectors * scales[:, None] @ vectors.mT
    if full.any():
        leverages = leverages.copy()
        leverages[large] = vectors * np.where(full, 0, values)[:, None] @ vectors.mT
    return Adjustment(roots, leverages, vectors.mT[full].T)


def _by_series(leverages: Array, largest: float) -> Array:
    """(I − B)^(−½) = I + ½ B (I + ¾ B (I + …)), where no eigenvalue of B is over `largest`."""
    terms = next(k for k in range(1, 10) if largest ** (k + 1) < 1e-16)
    identity = np.eye(leverages.shape[-1])
    root: Array = identity + (1 - 0.5 / terms) * leverages
    for k in range(terms - 1, 0, -1):
        root = leverages @ root
        root *= 1 - 0.5 / k
        root += identity
    return root
