"""A curve with a band about it, cut into stretches on which every edge only rises or only falls.

On such a stretch, "this edge is below that level" is one interval, whatever the level.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fitline.analysis.inverse import search
from fitline.analysis.inverse.curve import Curve, Points
from fitline.errors import ModelError
from fitline.formula.functions import PERIODIC
from fitline.messages import quote
from fitline.numerics import Array

LOWER, FITTED, UPPER = -1, 0, 1
_GENERIC = np.array([0.113, 0.347, 0.619, 0.887])  # shares of the range, at nothing in particular
_AT_ONCE = 12_000  # levels whose working stays in cache


class Crossing(NamedTuple):
    """A row for each stretch, and a column for each level."""

    x: Array  # where the edge meets the level, or the end of the stretch nearest to doing so
    met: Array
    rising: Array  # a column


class Intervals(NamedTuple):
    owner: Array  # which level each belongs to, in order
    lower: Array
    upper: Array


class Band(ABC):
    """fitted ± critical × √(variance of the mean + share × variance of one observation)."""

    curve: Curve
    critical: float
    share: Any
    starts: Array  # of the stretches, as a column
    stops: Array
    bends = False  # whether the curve has more than one branch

    @abstractmethod
    def crossing(self, edge: int, levels: Array) -> Crossing: ...

    @abstractmethod
    def slope(self, x: Array) -> Array: ...

    def sd(self, points: Points, owner: Array | slice = slice(None)) -> Array:
        if not np.any(self.share):
            return np.sqrt(points.mean_variance)
        share = self.share[owner] if np.ndim(self.share) else self.share
        sd: Array = np.sqrt(points.mean_variance + share * points.observation_variance)
        return sd

    def between(self, under: tuple[int, Array], over: tuple[int, Array]) -> Intervals:
        """Where one edge is at or under its levels, and another at or over its own."""
        lower, upper = self.starts, self.stops
        empty = np.zeros(1, dtype=bool)
        for (edge, levels), keeps_low in (under, True), (over, False):
            x, met, rising = self.crossing(edge, levels)
            left = rising == keeps_low  # which side of the crossing is wanted
            lower = np.where(left, lower, np.maximum(lower, x))
            upper = np.where(left, np.minimum(upper, x), upper)
            empty = empty | (~met & (x == np.where(left, self.starts, self.stops)))
        present = ~empty & (lower <= upper)
        joined = present[1:] & present[:-1] & (lower[1:] == upper[:-1])
        first, last = present.copy(), present.copy()
        first[1:] &= ~joined
        last[:-1] &= ~joined
        return Intervals(first.T.nonzero()[0], lower.T[first.T], upper.T[last.T])


def band_of(curve: Curve, critical: float, share: Any) -> Band:
    """`share` is 1 / replicates, or 0 for the mean; a line's may differ from level to level."""
    return line_band(curve, critical, share) or SearchedBand(curve, critical, share)


@dataclass
class LineBand(Band):
    """A line steeper than its band widens: one stretch, where a quadratic gives the crossing."""

    curve: Curve
    critical: float
    share: Any
    centre: float  # where the band is narrowest
    height: float
    gradient: float
    widening: float  # the variance is least + widening × (x − centre)²
    least: Any

    starts, stops = np.array([[-np.inf]]), np.array([[np.inf]])

    def crossing(self, edge: int, levels: Array) -> Crossing:
        x = (levels - self.height) / self.gradient
        if edge:
            ratio = (self.critical / self.gradient) ** 2
            g = ratio * self.widening
            with np.errstate(invalid="ignore"):
                reach = np.sqrt(g * x * x + (1 - g) * ratio * self.least)
                x = np.where(
                    np.isinf(x),
                    x,
                    (x - math.copysign(1, self.gradient * self.critical) * edge * reach) / (1 - g),
                )
        return Crossing(
            self.centre + x[None], np.isfinite(x)[None], np.array([[self.gradient > 0]])
        )

    def slope(self, x: Array) -> Array:
        return np.full(len(x), self.gradient)


def line_band(curve: Curve, critical: float, share: Any) -> LineBand | None:
    if not curve.is_line or (np.any(share) and curve.name in curve.weight.columns()):
        return None
    low, high = curve.range
    x = np.array([low, low / 2 + high / 2, high])
    fitted, variance, _ = points = curve.at(x)
    undefined = critical and np.isnan(variance).any() and not curve.estimate.unknown
    if undefined or not (np.isfinite(fitted).all() and x[0] < x[1] < x[2]):
        return None
    gradient = float((fitted[2] - fitted[0]) / (high - low))
    rises = np.diff(np.nan_to_num(variance)) / np.diff(x)
    widening = float((rises[1] - rises[0]) / (high - low))
    if not gradient or widening < 0 or critical**2 * widening > 0.99 * gradient**2:
        return None
    centre = float((x[0] + x[1] - rises[0] / widening) / 2) if widening else float(x[1])
    points = curve.at(np.array([centre]))
    least = points.mean_variance[0] + (
        share * points.observation_variance[0] if np.any(share) else 0
    )
    return LineBand(
        curve, critical, share, centre, float(points.fitted[0]), gradient, widening, least
    )


class SearchedBand(Band):
    """Any other curve: its stretches are found once, on a grid that covers its whole domain."""

    def __init__(self, curve: Curve, critical: float, share: float) -> None:
        self.curve, self.critical, self.share = curve, critical, share
        calls = {part.value for node in curve.transforms for part in node.walk() if part.args}
        periodic = bool(calls & PERIODIC)
        x = search.grid(*curve.range, periodic)
        finite = self._is_finite(x)
        low, high = curve.range
        generic = low + (high - low) * _GENERIC
        if low == high or np.isfinite(curve.at(generic).fitted).sum() < 2:
            raise ModelError("no_separate_effect", predictor=quote(curve.name))
        if not self._is_finite(generic).any():
            raise ModelError("no_band")
        changes = np.flatnonzero(finite[1:] != finite[:-1])
        inside = changes + finite[changes + 1]
        x = np.union1d(
            x, search.domain_edges(self._is_finite, x[inside], x[2 * changes + 1 - inside])
        )
        bounds = np.flatnonzero(np.diff(self._is_finite(x), prepend=False, append=False))
        runs = [x[start:stop] for start, stop in bounds.reshape(-1, 2) if stop - start > 1]
        self.stretches = [stretch for run in runs for stretch in self._cut(run)]
        ends = np.array([[stretch[0], stretch[-1]] for stretch in self.stretches])
        ends[np.abs(ends) < 1e-100 * np.abs(curve.range).max()] = (
            0  # as near as 1/x lets a float go
        )
        # The search ends at the grid's far end, where values overflow, or at the domain's edge.
        outer = ends[[0, -1], [0, 1]]
        overflows = (np.abs(self.edge(UPPER, outer)) > 1e140) & curve.is_defined(x[[0, -1]])
        unbounded = (np.abs(outer) > 1e9 * max(-low, high)) | (overflows & (outer != 0))
        ends[[0, -1], [0, 1]] = np.where(unbounded, [-np.inf, np.inf], outer)
        self.starts, self.stops = ends[:, :1], ends[:, 1:]
        self.bends = self._has_branches()

    def edge(self, edge: int, x: Array) -> Array:
        points = self.curve.at(x)
        if not (edge and self.critical):
            return points.fitted
        with np.errstate(all="ignore"):
            return points.fitted + edge * self.critical * self.sd(points)

    def _signed(self, sign: int, edge: int, x: Array) -> Array:
        return sign * self.edge(edge, x)

    def _is_finite(self, x: Array) -> Array:
        return np.abs(self.edge(UPPER, x)) < 1e300

    def _cut(self, x: Array) -> list[Array]:
        values = {edge: self.edge(edge, x) for edge in (LOWER, FITTED, UPPER)}
        noise = 1e-14 * (np.abs(values[LOWER]) + np.abs(values[UPPER]))
        turns = [
            search.turning_points(partial(self.edge, e), x, v, noise) for e, v in values.items()
        ]
        breaks = np.unique(np.concatenate([x[[0, -1]], *turns]))
        return [np.concatenate([[a], x[(x > a) & (x < b)], [b]]) for a, b in pairwise(breaks)]

    def _has_branches(self) -> bool:
        rising = self.crossing(FITTED, np.empty(0)).rising
        return bool(rising.any() != rising.all() or (self.starts[1:] != self.stops[:-1]).any())

    def crossing(self, edge: int, levels: Array) -> Crossing:
        found, met, rising = [], [], []
        order = np.argsort(levels)  # neighbouring levels take the same branches, which is quicker
        for x, start, stop in zip(self.stretches, self.starts, self.stops, strict=True):
            values = self.edge(edge, x)
            sign = 1 if values[-1] >= values[0] else -1
            values, wanted = np.maximum.accumulate(sign * values), sign * levels
            inside = (wanted >= values[0]) & (wanted <= values[-1]) & (values[0] < values[-1])
            where = np.where(wanted < values[0], start, stop)
            for part in np.array_split(order[inside[order]], len(levels) // _AT_ONCE + 1):
                where[part] = search.roots(
                    partial(self._signed, sign, edge), x, values, wanted[part]
                )
            found.append(where)
            met.append(inside)
            rising.append([sign > 0])
        return Crossing(np.array(found), np.array(met), np.array(rising))

    def slope(self, x: Array) -> Array:
        low, high = self.curve.range
        step = 1e-5 * (
            np.minimum(high - low, np.abs(x) + 1e-300) if self.curve.transforms else high - low
        )
        step = np.maximum(step, np.spacing(np.abs(x)))
        after, before = x + step, x - step
        slope: Array = (self.edge(FITTED, after) - self.edge(FITTED, before)) / (after - before)
        return slope
