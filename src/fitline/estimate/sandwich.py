"""Standard errors that trust the residuals and not the model of the errors."""

from dataclasses import replace

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.estimate.estimate import Estimate
from fitline.estimate.newey_west import newey_west
from fitline.estimate.options import HAC, Cluster
from fitline.estimate.rows import FittedRows
from fitline.estimate.whitened import FULL_LEVERAGE, Whitened
from fitline.messages import listing, note
from fitline.numerics import Array
from fitline.numerics.moments import dense_gram
from fitline.numerics.summaries import add_each, square_root


def with_sandwich(estimate: Estimate, rows: FittedRows, kind: str | Cluster | HAC) -> Estimate:
    """Z is orthonormal, so the bread is the identity and theta's covariance is the meat."""
    if not estimate.testable:
        return estimate
    if isinstance(kind, Cluster):
        estimate, meat = _clustered(estimate, rows)
    elif isinstance(kind, HAC):
        estimate, meat = newey_west(estimate, rows, kind.lags)
    else:
        estimate, meat = _heteroscedastic(estimate, rows, kind)
    estimate = replace(estimate, cov_factor=square_root(meat))
    lost = np.isnan(estimate.std_errors(estimate.solution.factor))
    if lost.any() and estimate.no_variance is None:
        terms = listing(
            name for name, gone in zip(estimate.design.names, lost, strict=True) if gone
        )
        estimate = estimate.noting(note("no_sandwich", terms=terms))
    return estimate


def _scores(estimate: Estimate, block: Whitened) -> Array:
    scores: Array = block.z * (block.residuals(estimate.solution.theta) / estimate.sigma)
    return scores


def _heteroscedastic(estimate: Estimate, rows: FittedRows, kind: str) -> tuple[Estimate, Array]:
    def summarise(block: Whitened) -> tuple[Array, list[int], list[Array]]:
        factors = block.residuals(estimate.solution.theta) / estimate.sigma
        alone = np.empty(0, dtype=int)
        if kind in ("hc2", "hc3"):
            one_minus_h = 1 - block.leverage()
            alone = np.flatnonzero(one_minus_h < FULL_LEVERAGE)
            one_minus_h[alone] = np.inf
            factors /= one_minus_h if kind == "hc3" else np.sqrt(one_minus_h)
        if block.frequencies is not None:
            factors *= np.sqrt(block.frequencies)
        named = [block.rows[i] for i in alone], list(block.z[:, alone].T)
        return dense_gram(np.multiply(block.z, factors, out=block.z)), *named

    meat, alone, directions = rows.fold_whitened(summarise, add_each)
    if alone:
        remark = note("full_leverage", count=len(alone), rows=listing(alone, 5))
        estimate = replace(estimate.noting(remark), no_variance=np.array(directions).T)
    return estimate, meat * (estimate.n / estimate.df_residual if kind == "hc1" else 1)


def _clustered(estimate: Estimate, rows: FittedRows) -> tuple[Estimate, Array]:
    def summarise(block: Whitened) -> list[pl.DataFrame]:
        assert block.keys
        codes, names = block.keys[0]
        scores = _scores(estimate, block) * (1 if block.frequencies is None else block.frequencies)
        sums = np.array([np.bincount(codes, row, len(names)) for row in scores])
        columns = {str(j): row.astype(float) for j, row in enumerate(sums)}
        frame = pl.DataFrame(columns | {"key": pl.Series(names, dtype=pl.String)})
        return [frame.filter(np.bincount(codes, minlength=len(names)) > 0)]

    def collapse(frames: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(frames).group_by("key", maintain_order=True).sum()

    def merge(a: list[pl.DataFrame], b: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """Collapsing only when the frames have doubled keeps the time linear."""
        frames = a + b
        return [collapse(frames)] if sum(map(len, frames)) > 2 * len(frames[0]) + 10**5 else frames

    sums = collapse(rows.fold_whitened(summarise, merge)).drop("key").to_numpy()
    count = len(sums)
    if count < 2:
        raise DataError("one_cluster")
    correction = count / (count - 1) * (estimate.n - 1) / estimate.df_residual  # Stata's
    estimate = replace(estimate.detailing(clusters=count), df_tests=count - 1)
    return estimate, sums.T @ sums * correction
