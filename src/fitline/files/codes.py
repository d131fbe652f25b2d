"""Numbers that instruments and surveys write for a missing value."""

import re
from collections.abc import Iterable

import numpy as np

from fitline.numerics import Array

_CUSTOMARY = r"-?99+(\.9+)?|-9\.99*|-?999+[78]|-(200|888+|777+|999\.25|3276[78])"
_CUSTOMARY += r"|32767|65535|-?(9\.9+\d*e\+3[67]|1e\+(20|30))"  # the limits of instruments


def is_customary(value: float) -> bool:
    return re.fullmatch(_CUSTOMARY, f"{value:.10g}") is not None


def at_the_ends(values: Array) -> list[float]:
    """The customary codes that are the least or the greatest values, or would be but for others."""
    found: list[float] = []
    while len(values):
        ends = {
            float(v) for v in (np.fmin.reduce(values), np.fmax.reduce(values)) if is_customary(v)
        }
        if not ends:
            break
        found, values = found + sorted(ends), values[~np.isin(values, list(ends))]
    return found


def is_far(code: float, parts: Iterable[Array], are_all: bool) -> bool:
    """From the column's other values. If these are not all of them, whether it still could be."""
    low, high, count = np.inf, -np.inf, 0
    for values in parts:
        values = values[np.isfinite(values)].astype(float)
        values = values[~np.isin(values, at_the_ends(values))]
        low, high, count = values.min(initial=low), values.max(initial=high), count + len(values)
    if not low < high or (0 < code < 100 and count < 5):
        return not are_all
    gap, spread = max(low - code, code - high), high - low
    if code < 0 <= low and (count > 30 or not are_all):  # the only negative value among many
        return bool(gap > spread / 20)
    return bool(gap > spread if code < 0 else gap > 3 * spread and code > 2 * high)
