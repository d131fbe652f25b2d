"""A curve's confidence or prediction band, and where its edges cross given levels of y.

`base` says what a band is. `line` finds crossings in closed form, and `searched` numerically.
"""

from fitline.analysis.inverse.band.base import Band, Edge, Intervals, Share, share_of
from fitline.analysis.inverse.band.line import LineBand, line_band
from fitline.analysis.inverse.band.searched import SearchedBand
from fitline.analysis.inverse.curve import Curve

__all__ = [
    "Band",
    "Edge",
    "Intervals",
    "LineBand",
    "SearchedBand",
    "Share",
    "band_of",
    "line_band",
    "share_of",
]


def band_of(curve: Curve, critical: float, share: float) -> Band:
    return line_band(curve, critical, share) or SearchedBand(curve, critical, share)
