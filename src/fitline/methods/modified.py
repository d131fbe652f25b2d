"""Modified least squares: Huber's loss, with the scale fixed beforehand from trimmed residuals."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from fitline.errors import DataError, require
from fitline.estimate.estimate import Estimate
from fitline.estimate.method import Worksheet, register
from fitline.estimate.robust.descent import HuberLoss, minimise
from fitline.estimate.robust.finish import (
    NORMAL_MEDIAN_SIZE,
    finish_exact,
    finish_huber,
    rounding_floor,
)
from fitline.estimate.robust.method import RobustMethod
from fitline.estimate.robust.row_cache import RowCache
from fitline.estimate.rows import FittedRows
from fitline.estimate.whitened import Whitened
from fitline.messages import Message, wanted
from fitline.numerics import Array
from fitline.numerics.summaries import add_each
from fitline.settings import is_between, setting
from fitline.sources.block import as_array

_PRECISION = 1e-11
_MOST_RESIDUALS_SHOWN = 40


@register
@dataclass(frozen=True)
class Modified(RobustMethod):
    """Huber's loss with the threshold fixed at k × the SD of the trimmed OLS residuals."""

    k: float = setting(float, "Huber's constant (1.345).", "K", default=1.345, name="huber_k")
    trim: float = setting(float, "Share trimmed by modified (0.025).", "X", default=0.025)

    name = "modified"
    finds = (*RobustMethod.finds, "trimmed")  # how many residuals were dropped at each end

    def __post_init__(self) -> None:
        require(is_between(self.k, 0), "huber_k", self.k, wanted("positive"))
        valid = self.trim == 0 or is_between(self.trim, 0, 0.5)
        require(valid, "trim", self.trim, wanted("under_half"))

    def minimise(self, ols: Estimate, cache: RowCache) -> Estimate:
        theta, floor = ols.solution.theta, rounding_floor(ols, cache.sample)
        trimmed = trimmed_count(cache.n, self.trim)
        scale, ols = trimmed_sd(cache, theta, trimmed), ols.detailing(trimmed=trimmed)
        if scale <= floor:
            if not ols.solution.exact:
                raise DataError("no_threshold")
            return finish_exact(ols, cache, theta, floor, 0)
        loss = HuberLoss(self.k * scale)
        # The last step lands on the minimum, so it need not be small itself.
        theta, steps = minimise(cache, loss, theta, scale, _PRECISION * 100 * scale + floor / 100)
        rough_sd = max(cache.median_size(theta) / NORMAL_MEDIAN_SIZE, scale / 1e6)
        return finish_huber(ols, cache, theta, loss, rough_sd, scale=scale, iterations=steps)

    @classmethod
    def explain(cls, sheet: Worksheet, estimate: Estimate, rows: FittedRows) -> None:
        count, n = estimate.details.trimmed, estimate.n
        sheet.text("trimming", count=count, kept=n - 2 * count)
        if n <= _MOST_RESIDUALS_SHOWN and not estimate.spec.frequencies:
            block = Whitened.joined(rows.fold_whitened(lambda part: [part], operator.add))
            residuals = block.residuals(rows.baseline.solution.theta)
            order, dropped = np.argsort(residuals), Message("explain.trimmed")
            sheet.table(
                row=as_array(block.rows)[order],
                residual=residuals[order],
                remark=["" if count <= rank < n - count else dropped for rank in range(n)],
            )
        super().explain(sheet, estimate, rows)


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
