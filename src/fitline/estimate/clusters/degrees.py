"""The degrees of freedom of CR2 (Pustejovsky and Tipton 2018).

V = Σ u uᵀ over the clusters' adjusted scores u. Were the errors independent, normal and of
variance 1, the scores of clusters g and h would have the covariance

    C = B               if g = h, where B is the cluster's leverage
    C = −K_g K_h        otherwise, where K = (I − B)^(−½) B is its *pull* on the fit

and Cov(V_ij, V_kl) would be the sum of C_ik C_jl + C_il C_jk over all g and h.

A sum over g ≠ h is quickest as the sum over all pairs less that over g = h. That loses digits for
a *heavy* cluster, whose pull is huge, so those are paired with the others one at a time.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.estimate.clusters.adjustment import Adjustment, adjustment
from fitline.estimate.satterthwaite import Satterthwaite
from fitline.numerics import Array

_HEAVY = 10  # the trace of a pull
_BATCH_CELLS = 2_000_000


class ScoreMoments:
    """Sums over clusters that give V's moments. They grow as the fourth power of the terms."""

    def __init__(self, size: int) -> None:
        self._mean = np.zeros((size, size))
        self._products = np.zeros((size,) * 4)  # Σ C_ik C_jl, indexed i, k, j, l
        self._light = np.zeros((size,) * 4)  # Σ K_ia K_jb, likewise
        self._heavy: list[Array] = []

    def add(self, adjusted: Adjustment) -> None:
        pulls = adjusted.roots @ adjusted.leverages
        heavy = np.einsum("gii->g", pulls) > _HEAVY
        light = pulls[~heavy]
        self._heavy += list(pulls[heavy])
        self._mean += adjusted.leverages.sum(axis=0)
        self._light += _outer_sum(light)
        self._products += _outer_sum(adjusted.leverages) - _outer_sum(light @ light)

    def satterthwaite(self) -> Satterthwaite:
        earlier = self._light
        products = self._products + _paired(earlier, earlier)
        for pull in self._heavy:
            own = _outer_sum(pull[None])
            products += _paired(earlier, own) + _paired(own, earlier)
            earlier = earlier + own
        covariance = np.einsum("ikjl->ijkl", products) + np.einsum("iljk->ijkl", products)

        size = len(self._mean)
        left, right = np.triu_indices(size)
        values, vectors = np.linalg.eigh(covariance[left, right][:, left, right])
        parts = (vectors * np.sqrt(np.maximum(values, 0))).T[values > 0]
        spread = np.zeros((len(parts), size, size))
        spread[:, left, right] = spread[:, right, left] = parts
        return Satterthwaite(self._mean, spread)


def _outer_sum(stack: Array) -> Array:
    size = stack.shape[-1]
    flat = stack.reshape(len(stack), size * size)
    return np.reshape(flat.T @ flat, (size,) * 4)


def _paired(first: Array, second: Array) -> Array:
    """The outer sum of K_g K_h, from those of some K_g and of some K_h."""
    return np.tensordot(first, second, axes=([1, 3], [0, 2])).transpose(0, 2, 1, 3)


@dataclass(frozen=True)
class ClusterLeverages:
    """What `Satterthwaite` answers, for a model too wide for it, from the clusters themselves."""

    basis: Array  # orthonormal columns: the directions of theta that rest on several clusters
    leverages: Array  # in that basis

    def df(self, functionals: Array) -> Array:
        """For each row c, those of the χ² that has the moments of cᵀVc."""
        directions = functionals @ self.basis
        step = max(1, _BATCH_CELLS // self.leverages[..., 0].size)
        df = np.empty(len(directions))
        for start in range(0, len(df), step):
            own = directions[start : start + step]
            with np.errstate(divide="ignore", invalid="ignore"):
                unit = own / np.linalg.norm(own, axis=1, keepdims=True)
                df[start : start + step] = 2 / self._total_variance(unit[..., None])
        return df

    def joint_df(self, space: Array) -> float:
        """Those of the Wishart with the same total variance along some columns (Tipton's HTZ)."""
        orthonormal, count = np.linalg.qr(self.basis.T @ space)[0], space.shape[1]
        return float(count * (count + 1) / self._total_variance(orthonormal[None])[0])

    @cached_property
    def _pulls(self) -> Array:
        pulls: Array = adjustment(self.leverages).roots @ self.leverages
        return pulls

    def _total_variance(self, spaces: Array) -> Array:
        """For each of a stack of orthonormal W, the sum of the variances of WᵀVW's entries."""
        clusters, size, _ = self.leverages.shape
        pulls = _times_each(self._pulls, spaces)
        total = _variances(spaces.mT[:, None] @ _times_each(self.leverages, spaces)).sum(axis=1)
        # With fewer clusters than terms, pairing them one at a time is also the quicker way.
        heavy = (np.einsum("gii->g", self._pulls) > _HEAVY) | (clusters <= size)
        unpaired = np.ones(clusters, dtype=bool)
        for cluster in np.flatnonzero(heavy):
            unpaired[cluster] = False
            total += 2 * _variances(pulls[:, [cluster]].mT @ pulls[:, unpaired]).sum(axis=1)
        if unpaired.any():
            light = pulls[:, unpaired]
            total += _over_all_pairs(light) - _variances(light.mT @ light).sum(axis=1)
        return np.asarray(total)


def _times_each(matrices: Array, spaces: Array) -> Array:
    """Every matrix times every space, indexed by the space first."""
    return np.ascontiguousarray(np.tensordot(matrices, spaces, ([2], [1])).transpose(2, 0, 1, 3))


def _variances(covariances: Array) -> Array:
    """What each C adds to the total variance: (trace C)² + trace C²."""
    traces = np.einsum("...ii->...", covariances)
    return np.asarray(traces**2 + np.einsum("...ij,...ji->...", covariances, covariances))


def _over_all_pairs(pulls: Array) -> Array:
    """The sum of `_variances` over C = L_gᵀ L_h, through Q = Σ L_ai L_bj and with no pairs."""
    spaces, clusters, size, count = pulls.shape
    flat, total = pulls.reshape(spaces, clusters, size * count), np.zeros(spaces)
    step = max(1, _BATCH_CELLS // (spaces * size * count**2))
    for start in range(0, size, step):
        some = flat[..., start * count : (start + step) * count]
        q = (some.mT @ flat).reshape(spaces, -1, count, size, count)
        total += np.einsum("saibj,saibj->s", q, q) + np.einsum("saibj,sajbi->s", q, q)
    return total
