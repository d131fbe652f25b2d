"""CR2: each cluster's scores adjusted for its leverage, with Satterthwaite's df."""

import operator
from dataclasses import replace

import numpy as np

from fitline.estimate.clusters.adjustment import adjustment
from fitline.estimate.clusters.cr1 import counted_rows, with_clusters
from fitline.estimate.clusters.degrees import ClusterLeverages, ScoreMoments
from fitline.estimate.clusters.totals import BlockClusters, Totals, symmetric
from fitline.estimate.estimate import Estimate
from fitline.estimate.rows import FittedRows
from fitline.estimate.whitened import Whitened, leverage_tolerance
from fitline.numerics import Array

_BATCH_CELLS = 100_000  # of the clusters' matrices at a time, so that they stay in cache


def narrow_cr2(estimate: Estimate, rows: FittedRows) -> tuple[Estimate, Array]:
    """In one pass, and keeping nothing of any one cluster."""
    size, products = estimate.rank, _cross_products(estimate, rows, None)
    moments, meat, alone, unevenness = ScoreMoments(size), np.zeros((size, size)), [], 0.0
    step, tolerance = _BATCH_CELLS // size**2, leverage_tolerance(estimate)
    for start in range(0, len(products), step):
        leverages, scores = _leverages_and_scores(products[start : start + step], size)
        adjusted = adjustment(leverages, tolerance)
        moments.add(adjusted)
        meat += _meat(adjusted.roots, scores)
        alone.append(adjusted.alone)
        unevenness += _unevenness(adjusted.leverages)
    directions = np.hstack(alone)
    estimate = with_clusters(estimate, "cr2", len(products), directions)
    if not (free := size - directions.shape[1]):
        return estimate, meat
    df = _typical_df(free, unevenness)
    return replace(estimate, satterthwaite=moments.satterthwaite(), df_tests=df), meat


def wide_cr2(
    estimate: Estimate, rows: FittedRows, count: int, alone: Array
) -> tuple[Estimate, Array]:
    """Leaving out the directions that rest on one cluster, such as the clusters' own dummies."""
    estimate = with_clusters(estimate, "cr2", count, alone)
    basis = np.ascontiguousarray(np.linalg.qr(alone, "complete")[0][:, alone.shape[1] :])
    if not (free := basis.shape[1]):
        return estimate, np.zeros((estimate.rank, estimate.rank))
    leverages, scores = _leverages_and_scores(_cross_products(estimate, rows, basis), free)
    estimate = replace(
        estimate,
        satterthwaite=ClusterLeverages(basis, leverages),
        df_tests=_typical_df(free, _unevenness(leverages)),
    )
    return estimate, basis @ _meat(adjustment(leverages).roots, scores) @ basis.T


def _cross_products(estimate: Estimate, rows: FittedRows, basis: Array | None) -> Array:
    """A row for each cluster, with the upper triangle of the cross-products of [Z e]."""

    def summarise(block: Whitened) -> Totals:
        z, residuals = counted_rows(estimate, block)
        columns = np.vstack([z if basis is None else basis.T @ z, residuals])
        clusters = BlockClusters(block.keys[0])
        return clusters.totals(clusters.cross_products(clusters.together(columns)))

    totals: Totals = rows.fold_whitened(summarise, operator.add)
    return totals.by_cluster()


def _leverages_and_scores(products: Array, size: int) -> tuple[Array, Array]:
    matrices = symmetric(products, size + 1)
    return np.ascontiguousarray(matrices[:, :size, :size]), matrices[:, size, :size]


def _meat(roots: Array, scores: Array) -> Array:
    adjusted = np.einsum("gij,gj->gi", roots, scores)
    return np.asarray(adjusted.T @ adjusted)


def _unevenness(leverages: Array) -> float:
    """Σ (trace B)² + trace B², which for G clusters alike and p terms is p (p + 1) / G."""
    return float(np.sum(np.einsum("gii->g", leverages) ** 2) + np.vdot(leverages, leverages))


def _typical_df(size: int, unevenness: float) -> float:
    """For what has no degrees of freedom of its own: the effective number of clusters, less 1."""
    return max(size * (size + 1) / unevenness - 1, 1.0)
