"""Huber's M-estimator, with the scale iterated to its fixed point."""

import math
from dataclasses import dataclass

from fitline.errors import require
from fitline.estimate.estimate import Estimate
from fitline.estimate.method import register
from fitline.estimate.robust.covariance import small_sample_factor
from fitline.estimate.robust.descent import MOST_STEPS, HuberLoss, minimise, not_converged
from fitline.estimate.robust.finish import (
    NORMAL_MEDIAN_SIZE,
    finish_exact,
    finish_huber,
    rounding_floor,
)
from fitline.estimate.robust.method import RobustMethod, small_sample_setting
from fitline.estimate.robust.row_cache import RowCache
from fitline.messages import wanted
from fitline.numerics import Array
from fitline.settings import is_between, setting

_PRECISION = 1e-11


@register
@dataclass(frozen=True)
class Huber(RobustMethod):
    """Huber's loss with the threshold at k × the residuals' own median absolute scale.

    `small_sample=False` gives Huber's own standard errors, which are statsmodels' H1.
    """

    k: float = setting(float, "Huber's constant (1.345).", "K", default=1.345, name="huber_k")
    small_sample: bool = small_sample_setting()

    name = "huber"

    def __post_init__(self) -> None:
        require(is_between(self.k, 0), "huber_k", self.k, wanted("positive"))

    def minimise(self, ols: Estimate, cache: RowCache) -> Estimate:
        return _with_iterated_scale(ols, cache, self)


def _with_iterated_scale(ols: Estimate, cache: RowCache, method: Huber) -> Estimate:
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
            factor = small_sample_factor(cache, theta, loss, scale) if method.small_sample else None
            return finish_huber(
                ols, cache, theta, loss, scale, factor, scale=scale, iterations=iteration
            )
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
