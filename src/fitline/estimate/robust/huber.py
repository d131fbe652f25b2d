"""Huber's loss, with the scale fixed beforehand (modified least squares) or iterated."""

import math

import numpy as np

from fitline.errors import DataError
from fitline.estimate.estimate import Estimate
from fitline.estimate.options import Huber, Modified
from fitline.estimate.robust.descent import MOST_STEPS, HuberLoss, minimise, not_converged
from fitline.estimate.robust.finish import (
    NORMAL_MEDIAN_SIZE,
    clean_sigma,
    finish,
    finish_exact,
    rounding_floor,
)
from fitline.estimate.robust.row_cache import RowCache
from fitline.estimate.whitened import Whitened
from fitline.numerics import Array
from fitline.numerics.summaries import add_each

_PRECISION = 1e-11


def modified(ols: Estimate, cache: RowCache, method: Modified) -> Estimate:
    theta, floor = ols.solution.theta, rounding_floor(ols, cache.sample)
    trimmed = trimmed_count(cache.n, method.trim)
    scale, ols = trimmed_sd(cache, theta, trimmed), ols.detailing(trimmed=trimmed)
    if scale <= floor:
        if not ols.solution.exact:
            raise DataError("no_threshold")
        return finish_exact(ols, cache, theta, floor, 0)
    loss = HuberLoss(method.k * scale)
    # The last step lands on the minimum, so it need not be small itself.
    theta, steps = minimise(cache, loss, theta, scale, _PRECISION * 100 * scale + floor / 100)
    rough_sd = max(cache.median_size(theta) / NORMAL_MEDIAN_SIZE, scale / 1e6)
    return _finish(ols, cache, theta, loss, rough_sd, scale=scale, iterations=steps)


def trimmed_count(n: int, trim: float) -> int:
    """How many residuals go at each end."""
    count = math.ceil(round(n * trim, 9))
    if n - 2 * count < 2:
        raise DataError("trimmed_too_many", trimmed=count, rows=n)
    return count


def trimmed_sd(cache: RowCache, theta: Array, count: int) -> float:
    low, high = (
        cache.order_statistics(lambda block: block.residuals(theta), [rank])[0]
        for rank in (count, cache.n - 1 - count)
    )
    if low == high:
        return 0.0

    def summarise(block: Whitened) -> tuple[float, float]:
        """Clipped to ±1, the trimmed ones add a known amount, whatever the ties."""
        clipped = np.clip((block.residuals(theta) - (high + low) / 2) / ((high - low) / 2), -1, 1)
        return block.total(clipped), block.total(clipped * clipped)

    total, squares = cache.fold(summarise, add_each)
    kept = cache.n - 2 * count
    return (high - low) / 2 * math.sqrt((squares - 2 * count - total**2 / kept) / (kept - 1))


def huber(ols: Estimate, cache: RowCache, method: Huber) -> Estimate:
    """Find the scale that its own fit gives back, by secants within a bracket."""
    theta, floor = ols.solution.theta, rounding_floor(ols, cache.sample)
    scale = cache.median_size(theta) / NORMAL_MEDIAN_SIZE
    low, high, gap = 0.0, math.inf, scale
    before: tuple[float, float, Array] | None = None
    for iteration in range(1, MOST_STEPS):
        if scale <= floor:
            return finish_exact(ols, cache, theta, floor, iteration)
        loss, enough = HuberLoss(method.k * scale), _PRECISION * scale + floor / 100
        theta = minimise(cache, loss, theta, scale, enough + 1e-4 * min(abs(gap), scale))[0]
        gap = cache.median_size(theta) / NORMAL_MEDIAN_SIZE - scale
        if abs(gap) <= enough and scale > 10 * floor:
            return _finish(ols, cache, theta, loss, scale, scale=scale, iterations=iteration)
        if abs(gap) > 1e-5 * scale:  # smaller gaps may be owed to the loose tolerance
            low, high = (scale, high) if gap > 0 else (low, scale)
        target, start = scale + gap, theta
        if before and before[0] != scale and (slope := (gap - before[1]) / (scale - before[0])) < 0:
            target = min(max(scale - gap / slope, scale / 1e3), scale * 10)
        if not low < target < high:
            target = (low + high) / 2 if high < math.inf else scale + gap
        if before and before[0] != scale:  # theta is linear in the scale until a row crosses
            start = theta + (theta - before[2]) * ((target - scale) / (scale - before[0]))
        before, scale, theta = (scale, gap, theta), target, start
    raise not_converged()


def _finish(
    ols: Estimate, cache: RowCache, theta: Array, loss: HuberLoss, rough_sd: float, **details: float
) -> Estimate:
    """With Huber's corrected covariance, which is a multiple of that of least squares."""

    def summarise(block: Whitened) -> tuple[float, float]:
        psi = np.minimum(np.abs(block.residuals(theta)) / loss.threshold, 1)
        return block.total(psi < 1), block.total(psi * psi)

    inside, squares = cache.fold(summarise, add_each)
    if not inside:
        raise DataError("none_within_threshold")
    share = inside / cache.n
    correction = 1 + cache.rank / cache.n * (1 - share) / share
    sd = correction * loss.threshold * math.sqrt(squares / (cache.n - cache.rank)) / share
    sigma = max(clean_sigma(cache, theta, rough_sd), sd / 1e9)
    cov_factor = np.eye(cache.rank) * (sd / sigma)
    details["threshold"] = loss.threshold
    return finish(
        ols, cache, theta, loss, noticeable=1, sigma=sigma, cov_factor=cov_factor, **details
    )
