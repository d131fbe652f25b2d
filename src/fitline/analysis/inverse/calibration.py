"""Which x gave this y?"""

from typing import Any, NamedTuple

import numpy as np

from fitline.analysis.fitted import FittedModel
from fitline.analysis.inverse.band import (
    FITTED,
    LOWER,
    UPPER,
    Band,
    Intervals,
    SearchedBand,
    band_of,
    line_band,
)
from fitline.analysis.inverse.curve import Curve
from fitline.numerics import Array

STATUSES = ("no_solution", "unbounded", "ambiguous", "extrapolated", "ok")


class Answers(NamedTuple):
    """A row for each piece of each reading's answer."""

    owner: Array
    x: Array
    lower: Array
    upper: Array
    status: Array  # an index into STATUSES


def gathered(parts: list[tuple[Array, Answers]]) -> Answers:
    """Answers for subsets of the readings, in the order of the readings."""
    columns = [(subset[part.owner], *part[1:]) for subset, part in parts]
    joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
    order = np.argsort(joined[0], kind="stable")
    return Answers(*(column[order] for column in joined))


def calibrate(
    curve: Curve, fitted_model: FittedModel, y: Array, share: Any, critical: float, wald: bool
) -> Answers:
    """`y` is on the model's scale. With no critical value, there are no intervals."""
    inverting = critical > 0 and not wald
    band = line_band(curve, critical if inverting else 0, share)
    if band is not None:
        x = band.crossing(FITTED, y).x[0]
        owner = np.arange(len(y))
        if inverting:
            lower, upper = (
                band.crossing(e if band.gradient > 0 else -e, y).x[0] for e in (UPPER, LOWER)
            )
        else:
            lower, upper = _wald(band, critical, owner, x)
        return Answers(owner, x, lower, upper, 4 - curve.is_extrapolated(x, fitted_model))
    if np.ndim(share):
        subsets = [np.flatnonzero(share == value) for value in np.unique(share)]
        return gathered(
            [
                (s, calibrate(curve, fitted_model, y[s], share[s[0]], critical, wald))
                for s in subsets
            ]
        )
    return _on_a_curve(
        SearchedBand(curve, critical if inverting else 0, share), fitted_model, y, critical
    )


def solutions(band: Band, y: Array) -> Array:
    """A row for each stretch: where the curve meets each y on it, or NaN."""
    x, met, _ = band.crossing(FITTED, y)
    x = np.where(met, x, np.nan)
    if band.curve.transforms:  # a jump across a pole meets nothing
        response = band.curve.estimate
        gap = np.abs(band.curve.at(x.ravel()).fitted.reshape(x.shape) - y)
        x[gap > 1e-3 * (np.abs(y) + response.high[-1] - response.low[-1])] = np.nan
    low, high = band.curve.range
    x[1:][np.abs(x[1:] - x[:-1]) <= 1e-12 * (high - low)] = np.nan  # met where two stretches join
    return x


def _wald(band: Band, critical: float, owner: Array, x: Array) -> tuple[Array, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        half = critical * band.sd(band.curve.at(x), owner) / np.abs(band.slope(x))
    return x - half, x + half


def _on_a_curve(
    band: SearchedBand, fitted_model: FittedModel, y: Array, critical: float
) -> Answers:
    curve = band.curve
    # A weight such as 1/x ends the band at 0, and the curve goes on.
    bare = band_of(curve, 0, 0) if curve.name in curve.weight.columns() else band
    roots = solutions(bare, y)
    inside = curve.within_range(roots)
    near = np.asarray(inside.any(axis=0) & bare.bends)  # then the far branches are left out
    roots[near & ~inside] = np.nan
    count = np.isfinite(roots).sum(axis=0)
    if band.critical:
        pieces = band.between((LOWER, y), (UPPER, y))
        far = (pieces.upper < curve.range[0]) | (pieces.lower > curve.range[1])
        kept = ~(far & near[pieces.owner])
        owner, x, lower, upper = _paired(Intervals(*(part[kept] for part in pieces)), roots, count)
        undefined = (lower == upper) & np.isnan(band.sd(curve.at(x)))
        lower[undefined] = upper[undefined] = np.nan
    else:
        owner, x = np.isfinite(roots).T.nonzero()[0], roots.T[np.isfinite(roots).T]
        lower, upper = _wald(band, critical, owner, x)
    silent = np.flatnonzero(np.bincount(owner, minlength=len(y)) == 0)
    owner = np.concatenate([owner, silent])
    x, lower, upper = (np.append(part, np.full(len(silent), np.nan)) for part in (x, lower, upper))

    def for_any_piece(holds: Array) -> Array:
        return np.bincount(owner, holds, len(y)) > 0

    unbounded = for_any_piece(np.isinf(lower) | np.isinf(upper))
    everywhere = (count == 0) & (band.edge(FITTED, np.array(curve.range))[:, None] == y).all(axis=0)
    outside = for_any_piece(np.isfinite(x) & curve.is_extrapolated(x, fitted_model))
    cases = [(count == 0) & ~everywhere, unbounded | everywhere, inside.sum(axis=0) > 1, outside]
    status = np.select(cases, range(4), 4)
    order = np.lexsort((x, lower, owner)) if (np.diff(owner) < 1).any() else slice(None)
    return Answers(owner[order], x[order], lower[order], upper[order], status[owner[order]])


def _paired(pieces: Intervals, roots: Array, count: Array) -> tuple[Array, Array, Array, Array]:
    """A row for each solution with the interval that holds it, and for each interval with none."""
    candidates = roots[:, pieces.owner]
    holds = (candidates >= pieces.lower) & (candidates <= pieces.upper)
    piece, stretch = holds.T.nonzero()
    bare = np.flatnonzero(~holds.any(axis=0))
    # With a single solution, every piece of the answer is about that one.
    only = np.where(count == 1, np.nansum(roots, axis=0), np.nan)[pieces.owner[bare]]
    housed = np.isnan(roots)
    housed[stretch, pieces.owner[piece]] = True
    housed[:, pieces.owner[bare][np.isfinite(only)]] = True
    # A band with no width, as an exact fit has, can miss its own solution by a rounding.
    homeless, lone = (~housed).T.nonzero()[0], roots.T[~housed.T]
    rows = np.concatenate([piece, bare])
    return (
        np.concatenate([pieces.owner[rows], homeless]),
        np.concatenate([candidates[stretch, piece], only, lone]),
        np.concatenate([pieces.lower[rows], lone]),
        np.concatenate([pieces.upper[rows], lone]),
    )
