"""Which kind of cluster errors a fit gets, and what its user must be told about them."""

import numpy as np

from fitline.estimate.clusters.cr1 import cluster_scores, cr1
from fitline.estimate.clusters.cr2 import narrow_cr2, wide_cr2
from fitline.estimate.estimate import Estimate
from fitline.estimate.options import Cluster
from fitline.estimate.rows import FittedRows
from fitline.messages import listing, note
from fitline.numerics import Array

_NARROW = 20  # terms
# CR2 is the default while its matrices take under about 1 GB, and its largest test some seconds.
_MOST_CELLS, _MOST_PRODUCTS = 3e7, 1e11
_FEW_DF = 4  # below this the t approximation is rough (Tipton 2015)


def clustered(estimate: Estimate, rows: FittedRows, asked: Cluster) -> tuple[Estimate, Array]:
    """The estimate with its degrees of freedom, and theta's covariance in units of σ²."""
    if asked.kind == "cr1" or len(asked.columns) > 1:
        return cr1(estimate, cluster_scores(estimate, rows))
    if estimate.rank <= _NARROW:
        return narrow_cr2(estimate, rows)
    scores = cluster_scores(estimate, rows)
    count, terms = scores.clusters, estimate.rank - scores.alone.shape[1]
    if asked.kind is None and _is_costly(count, terms):
        return cr1(estimate.noting(note("cr2_costly", clusters=count, terms=terms)), scores)
    return wide_cr2(estimate, rows, count, scores.alone)


def _is_costly(clusters: int, terms: int) -> bool:
    products = clusters * terms * min(clusters, terms) ** 3
    return clusters * terms**2 > _MOST_CELLS or products > _MOST_PRODUCTS


def noting_few_df(estimate: Estimate, has_error: Array) -> Estimate:
    """`has_error` says which coefficients have a standard error."""
    tested = np.flatnonzero(has_error & estimate.solution.kept)
    df = np.broadcast_to(estimate.df_of(estimate.solution.factor[tested]), tested.shape)
    few = tested[df < _FEW_DF - 1e-9]  # five clusters alike have 4, to rounding
    if not len(few):
        return estimate
    terms = listing([estimate.design.names[j] for j in few], 8)
    return estimate.noting(note("few_cluster_df", terms=terms, df=round(float(df.min()), 2)))
