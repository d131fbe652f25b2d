"""Looking at a function of one variable everywhere: its domain, its turns and its roots."""

from collections.abc import Callable

import numpy as np

from fitline.numerics import Array

Function = Callable[[Array], Array]

_OUTWARDS = np.concatenate([np.geomspace(1, 1e4, 250), np.geomspace(1e4, 1e300, 300)[1:]])
_ZOOM = np.linspace(0, 1, 33)


def grid(low: float, high: float, periodic: bool) -> Array:
    """Dense over the fitted range and as much on each side; geometric towards 0 and infinity.

    A periodic model would cross a level for ever, so it is searched only over the dense part.
    """
    span = high - low or abs(high) or 1.0
    dense = np.linspace(low - span, high + span, 30_001 if periodic else 1501)
    if periodic:
        return dense
    size = max(abs(low), abs(high)) or 1.0
    with np.errstate(over="ignore"):
        far = [high + span * _OUTWARDS, low - span * _OUTWARDS]
        nodes = np.concatenate([dense, *far, size / _OUTWARDS, -size / _OUTWARDS, [0, low, high]])
    return np.unique(nodes[np.isfinite(nodes)])


def domain_edges(is_finite: Function, inside: Array, outside: Array) -> Array:
    """Nodes that close in on where the function stops being finite, between each pair."""
    start, rows = inside, np.arange(len(inside))
    for _ in range(12 if len(rows) else 0):
        points = inside[:, None] + (outside - inside)[:, None] * _ZOOM
        points[:, -1] = outside
        first = is_finite(points.ravel()).reshape(points.shape).argmin(axis=1)
        inside, outside = points[rows, first - 1], points[rows, first]
    approach = inside[:, None] + (start - inside)[:, None] * np.geomspace(1e-16, 1, 65)
    return np.concatenate([approach.ravel(), inside, outside])


def peaks(function: Function, left: Array, right: Array, signs: Array) -> Array:
    """Where `signs × function` is greatest within each bracket."""
    rows = np.arange(len(left))
    for _ in range(9 if len(rows) else 0):
        points = left[:, None] + (right - left)[:, None] * _ZOOM
        values = function(points.ravel()).reshape(points.shape) * signs[:, None]
        best = np.nan_to_num(values, nan=-np.inf).argmax(axis=1).clip(1, len(_ZOOM) - 2)
        left, right = points[rows, best - 1], points[rows, best + 1]
    middle: Array = (left + right) / 2
    return middle


def turning_points(function: Function, x: Array, values: Array, noise: Array) -> Array:
    """Steps smaller than `noise` are rounding, and have no direction."""
    steps = np.diff(values)
    moving = np.flatnonzero(np.abs(steps) > np.maximum(noise[1:], noise[:-1]))
    signs = np.sign(steps[moving])
    turns = np.flatnonzero(signs[1:] != signs[:-1])
    return peaks(function, x[moving[turns]], x[moving[turns + 1] + 1], signs[turns])


def roots(function: Function, x: Array, values: Array, levels: Array) -> Array:
    """Where a function that rises through `values` at the nodes `x` takes each level.

    Secants within the cell that holds the root, and halving when they stray or stall.
    """
    cell = np.searchsorted(values, levels).clip(1, len(x) - 1)
    low, high = x[cell - 1], x[cell]
    previous, before, current, gap = low, values[cell - 1] - levels, high, values[cell] - levels
    found, active = np.empty(len(levels)), np.arange(len(levels))
    tolerance = 1e-6 * (high - low)  # a secant step this small leaves an error of its square
    for iteration in range(200):
        with np.errstate(all="ignore"):
            guess = current - gap * ((current - previous) / (gap - before))
        strayed = ~((guess >= low) & (guess <= high)) | (iteration > 8 and iteration % 2 == 1)
        guess = np.where(gap == 0, current, np.where(strayed, low / 2 + high / 2, guess))
        found[active] = guess
        going = (np.abs(guess - current) > np.where(strayed, 1e-9 * tolerance, tolerance)) | (
            (iteration == 0) & (gap != 0)
        )
        if not going.all():
            state = active, guess, current, gap, low, high, levels, tolerance
            active, guess, current, gap, low, high, levels, tolerance = (a[going] for a in state)
        if not len(active):
            break
        previous, before, current, gap = current, gap, guess, function(guess) - levels
        low, high = np.where(gap < 0, current, low), np.where(gap < 0, high, current)
    return found
