"""What the robust estimators share at the start and at the end."""

import math
from typing import Any

import numpy as np

from fitline.errors import DataError
from fitline.estimate.estimate import Estimate
from fitline.estimate.robust.covariance import clean_limit, spread_of
from fitline.estimate.robust.descent import BisquareLoss, HuberLoss, Loss, minimise
from fitline.estimate.robust.row_cache import RowCache
from fitline.estimate.whitened import Whitened
from fitline.messages import listing, note
from fitline.numerics import Array
from fitline.numerics.rank import RANK_TOLERANCE
from fitline.numerics.solve import explained_sum_of_squares
from fitline.numerics.summaries import add_each

NORMAL_MEDIAN_SIZE = 0.6744897501960817  # Φ⁻¹(¾)
MOST_LISTED = 100
_CLEAN_VARIANCE = 0.9938884  # of a standard normal cut at 3.5, as `clean_limit` cuts


def rounding_floor(ols: Estimate, sample: Whitened) -> float:
    """A scale this small is the rounding of a typical y."""
    sizes = np.sort(
        np.abs(sample.y)
        + abs(ols.design.centres[-1]) * (1 if sample.roots is None else sample.roots)
    )
    nonzero = sizes[sizes > 0]
    return 10 * RANK_TOLERANCE * float(nonzero[len(nonzero) // 2]) if len(nonzero) else 1e-300


def clean_sigma(cache: RowCache, theta: Array, scale: float) -> float:
    """The SD of a clean observation: as steady as the ordinary one, where nothing is wild."""
    limit = clean_limit(cache, scale)

    def summarise(block: Whitened) -> tuple[float, float]:
        residuals = block.residuals(theta) / limit
        clean = np.abs(residuals) <= 1
        return block.total(clean), block.total(np.square(residuals * clean))

    count, squares = cache.fold(summarise, add_each)
    if count <= cache.rank:
        return scale
    return limit * math.sqrt(squares / (count - cache.rank) / _CLEAN_VARIANCE)


def finish(
    ols: Estimate,
    cache: RowCache,
    theta: Array,
    loss: Loss,
    *,
    noticeable: float,
    sigma: float,
    cov_factor: Array | None,
    **details: Any,
) -> Estimate:
    """Rows with a weight under `noticeable` are listed. An exact fit has no `cov_factor`."""

    def summarise(block: Whitened) -> tuple[float, float, list[tuple[float, int]]]:
        residuals = block.residuals(theta)
        weights = loss.weights(residuals)
        low = (weights < noticeable).nonzero()[0]
        count = block.total(weights < noticeable)
        if len(low) > MOST_LISTED:
            low = low[np.argpartition(weights[low], MOST_LISTED)[:MOST_LISTED]]
        listed = [(float(weights[i]), int(block.rows[i])) for i in low]
        return block.total(residuals * residuals), count, listed

    def merge(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
        rss, count, listed = add_each(a, b)
        return rss, count, sorted(listed)[:MOST_LISTED]

    rss, count, listed = cache.fold(summarise, merge)
    lowest = tuple(row for _, row in sorted(listed))
    if cov_factor is None and count and cache.n - count <= cache.rank:
        raise DataError("robust_interpolates", terms=cache.rank, rows=cache.n)
    notes = ols.data_notes
    if count and cov_factor is None:
        sigma = math.nan  # a sigma of 0 would give intervals of no width, which some rows refute
    if count and cov_factor is None and _is_level(ols, theta, details["threshold"]):
        notes += (note("mostly_one_value", same=int(cache.n - count), rows=cache.n),)
    elif count:
        key = "exact_but" if cov_factor is None else "downweighted"
        rows = listing(sorted(lowest) if count <= 10 else lowest, 10)
        notes += (note(key + "_most" * int(count > 10), count=int(count), rows=rows),)
    found = ols.detailing(downweighted=lowest, **details).details
    return ols.moved_to(
        theta,
        rss,
        cov_factor is None,
        sigma=sigma,
        cov_factor=cov_factor,
        details=found,
        data_notes=notes,
    )


def _is_level(ols: Estimate, theta: Array, rounding: float) -> bool:
    """Whether every fitted value is the same."""
    return math.sqrt(explained_sum_of_squares(theta, ols.constant) / ols.n) <= rounding


def finish_exact(
    ols: Estimate, cache: RowCache, theta: Array, floor: float, steps: int
) -> Estimate:
    """Most rows lie on one plane, so there is no scale: the others are outliers."""
    loss = BisquareLoss(1e4 * floor)
    theta = minimise(cache, loss, theta, floor, floor / 1e3, most=2)[0]
    details = {"scale": 0.0, "threshold": 1e4 * floor, "iterations": steps}
    return finish(ols, cache, theta, loss, noticeable=0.5, sigma=0.0, cov_factor=None, **details)


def finish_huber(
    ols: Estimate,
    cache: RowCache,
    theta: Array,
    loss: HuberLoss,
    rough_sd: float,
    factor: Array | None = None,
    **details: float,
) -> Estimate:
    """With no `factor` of the covariance it is Huber's, a multiple of that of least squares."""
    if factor is None:
        spread = spread_of(cache, theta, loss, rough_sd)
        factor = np.eye(cache.rank) * (spread.correction * spread.asymptotic_sd)
    sigma = max(clean_sigma(cache, theta, rough_sd), float(np.abs(factor).max()) / 1e9)
    details["threshold"] = loss.threshold
    return finish(
        ols, cache, theta, loss, noticeable=1, sigma=sigma, cov_factor=factor / sigma, **details
    )
