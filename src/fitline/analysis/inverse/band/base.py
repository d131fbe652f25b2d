"""The band ŷ(x) ± t·sd(x), where sd(x)² = Var ŷ(x) + share × σ²/w(x).

t is the critical value and w the weight of a new observation. The share is 1/m for the mean of m
new observations, and 0 for the true mean.

The x axis is cut into stretches, on each of which the curve and both edges only rise or only fall.
An edge then crosses a level at most once in a stretch, so "this edge is under that level" is one
interval there. Calibration, control and detection limits all intersect two such intervals.
"""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fitline.analysis.inverse.curve import Curve, Points
from fitline.numerics import Array

Share = float | Array  # one for all the levels, or one for each


def share_of(share: Share, levels: Array | slice) -> Share:
    return share[levels] if isinstance(share, np.ndarray) else share


class Edge(IntEnum):
    """The edge is ŷ + value × t·sd."""

    LOWER = -1
    FITTED = 0
    UPPER = 1


class Crossing(NamedTuple):
    """A row for each stretch, and a column for each level."""

    x: Array  # where the edge meets the level, or the end of the stretch nearest to doing so
    met: Array  # whether it does meet it
    rising: Array  # whether the edge rises on the stretch; one column


class Intervals(NamedTuple):
    """Intervals of x. A level may have none, or several."""

    owner: Array  # the index of the level that each belongs to, in order
    lower: Array
    upper: Array


class Band(ABC):
    curve: Curve
    critical: float
    share: Share
    starts: Array  # of the stretches, as a column
    stops: Array

    @abstractmethod
    def crossing(self, edge: Edge, levels: Array) -> Crossing: ...

    @abstractmethod
    def slope(self, x: Array) -> Array:
        """dŷ/dx."""

    @property
    def has_branches(self) -> bool:
        """Whether the curve turns or breaks, so that it may meet one level twice."""
        return False

    def sd(self, points: Points, owner: Array | slice = slice(None)) -> Array:
        """`owner` is each point's level, which matters where levels differ in their share."""
        if not np.any(self.share):  # the weight is not needed, and may be unknown
            return np.sqrt(points.mean_variance)
        share = share_of(self.share, owner)
        sd: Array = np.sqrt(points.mean_variance + share * points.observation_variance)
        return sd

    def between(self, under: tuple[Edge, Array], over: tuple[Edge, Array]) -> Intervals:
        """Where one edge is at or under its levels, and another at or over its own."""
        lower, upper = self.starts, self.stops
        impossible = np.zeros(1, dtype=bool)
        for (edge, levels), wanted_under in (under, True), (over, False):
            x, met, rising = self.crossing(edge, levels)
            # A rising edge is under its level to the left of the crossing; a falling one, over it.
            keep_left = rising == wanted_under
            lower = np.where(keep_left, lower, np.maximum(lower, x))
            upper = np.where(keep_left, np.minimum(upper, x), upper)
            # If the crossing lies beyond the end that is kept, none of the stretch will do.
            kept_end = np.where(keep_left, self.starts, self.stops)
            impossible = impossible | (~met & (x == kept_end))
        return _joined(lower, upper, present=~impossible & (lower <= upper))


def _joined(lower: Array, upper: Array, present: Array) -> Intervals:
    """From a row a stretch and a column a level to a list, with intervals that touch made one."""
    touches_next = present[:-1] & present[1:] & (upper[:-1] == lower[1:])
    opens, closes = present.copy(), present.copy()
    opens[1:] &= ~touches_next
    closes[:-1] &= ~touches_next
    return Intervals(owner=opens.T.nonzero()[0], lower=lower.T[opens.T], upper=upper.T[closes.T])
