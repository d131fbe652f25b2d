"""Cross-products and their solution in whole numbers, which do not round."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from fitline.numerics import Array
from fitline.numerics.extended import Pair, exact_bits, row_exponents
from fitline.numerics.triangle import Triangle

_SLICES = 5
_ORDINALS = np.arange(1, _SLICES + 1, dtype=np.int32)[:, None, None]
# Row k picks the pairs of slices (a, b) with a + b = k, which share one power of two.
_SAME_WEIGHT = np.equal.outer(
    np.arange(2 * _SLICES - 1), np.add.outer(np.arange(_SLICES), np.arange(_SLICES)).ravel()
).astype(np.int64)
# Pivots reach down to 2⁻⁹³ and must keep 53 bits; the rest is margin.
_WORKING_BITS = 224


class Fixed(NamedTuple):
    """The numbers `whole / 2**bits`, where `whole` is an array of Python integers."""

    whole: Array
    bits: int

    @classmethod
    def of(cls, values: Array) -> "Fixed":
        fractions, exponents = np.frexp(values)
        lowest = int(exponents.min(initial=53))
        whole = np.ldexp(fractions, 53).astype(np.int64).astype(object)
        return cls(whole << (exponents - lowest).astype(object), 53 - lowest)

    def rounded(self) -> Array:
        values: Array = (self.whole / (1 << self.bits)).astype(float)
        return values


class Shift(NamedTuple):
    """raw coefficients = (I + entries, placed in `rows`) @ working coefficients."""

    rows: Array
    entries: Fixed

    def apply(self, working: Array) -> Array:
        raw = working.copy()
        raw[self.rows] += self.entries.rounded() @ working
        return raw

    def exact_rows(self, working: Fixed) -> Array:
        """The `rows` of the result, rounded only at the end."""
        whole, bits = self.entries
        total = (working.whole[self.rows] << bits) + np.dot(whole, working.whole)
        return Fixed(total, bits + working.bits).rounded()


def exact_gram(rows: Pair) -> Fixed:
    """`rows @ rows.T`, exact for the leading 100 bits of each row.

    Each row is cut into slices of whole numbers so short that BLAS multiplies and adds them
    without rounding (the Ozaki scheme).
    """
    width, length = rows.high.shape
    bits, exponents = exact_bits(length), row_exponents(rows.high)
    leading = np.array(rows)[:, None] * np.ldexp(1.0, bits * _ORDINALS - exponents)
    np.rint(leading, out=leading)
    leading[:, 1:] -= leading[:, :-1] * 2.0**bits
    slices = (leading[0] + leading[1]).reshape(-1, length)
    products = np.dot(slices, slices.T).reshape(_SLICES, width, _SLICES, width)
    by_pair = products.transpose(0, 2, 1, 3).astype(np.int64, order="C").reshape(_SLICES**2, -1)
    sums = np.dot(_SAME_WEIGHT, by_pair).T.tolist()
    powers = exponents.ravel().tolist()
    lowest = min(0, *powers)
    whole = np.empty((width, width), dtype=object)
    for i in range(width):
        for j in range(i + 1):
            total = 0
            for part in sums[i * width + j]:
                total = (total << bits) + part
            whole[i, j] = whole[j, i] = total << (powers[i] + powers[j] - 2 * lowest)
    return Fixed(whole, 2 * (_SLICES * bits - lowest))


class ExactTriangle(NamedTuple):
    triangle: Triangle
    combinations: Fixed
    products: Array  # of each column after the regressors with each residual
    dependent: Array


def orthogonalise_exactly(gram: Fixed, regressors: int, limits: list[float]) -> ExactTriangle:
    """A column is dependent if its residual's norm is within Σ |its combination| × limits."""
    lower = gram.whole.tolist()
    width, unit = len(lower), 1 << gram.bits
    lengths = [line[j].bit_length() for j, line in enumerate(lower) if line[j]] or [0]
    bits = _WORKING_BITS + (max(lengths) - min(lengths)) // 2
    one = 1 << bits
    combinations = [[0] * j + [one] + [0] * (width - j - 1) for j in range(width)]
    rounded, rss, dependent = [], [], []
    for k, combination in enumerate(combinations):
        pivot = lower[k][k]
        rounded.append([value / one for value in combination])
        rss.append(max(pivot, 0) / unit)
        dependent.append(math.sqrt(rss[k]) <= sum(map(mul, map(abs, rounded[k]), limits)))
        for j in range(k + 1, width) if k < regressors and not dependent[k] else ():
            line, later = lower[j], combinations[j]
            slope = (line[k] << bits) // pivot
            for i in range(k + 1):
                later[i] -= slope * combination[i] >> bits
            for i in range(k + 1, j + 1):
                line[i] -= slope * lower[i][k] >> bits
    pivots = [k < regressors and not dependent[k] for k in range(width)]
    return ExactTriangle(
        Triangle(np.array(rounded).T, np.array(rss), np.array(pivots)),
        Fixed(np.array(combinations, dtype=object).T, bits),
        np.array([[value / unit for value in line] for line in lower[regressors:]]),
        np.array(dependent),
    )
