"""Least squares in exact rational arithmetic: the oracle for accuracy."""

import math
from fractions import Fraction
from operator import mul
from typing import NamedTuple


class Exact(NamedTuple):
    coef: list
    inverse: list
    variance: Fraction

    @property
    def std_error(self):
        return [root(self.variance * self.inverse[j][j]) for j in range(len(self.coef))]

    def predict(self, point):
        spread = sum(
            a * sum(map(mul, line, point)) for a, line in zip(point, self.inverse, strict=True)
        )
        return float(sum(map(mul, self.coef, point))), root(self.variance * spread)


def root(value):
    half = (value.numerator.bit_length() - value.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(value / Fraction(4) ** half), half)


def fractions(values):
    return [Fraction(value) for value in values.tolist()]


def least_squares(columns, y, weights=None):
    """`columns` and `y` are lists of Fractions."""
    everything = [_over_one_denominator(column) for column in (*columns, y)]
    whole, common = _over_one_denominator(weights) if weights else ([1] * len(y), 1)
    weighted = [list(map(mul, column, whole)) for column, _ in everything]
    gram = [
        [Fraction(sum(map(mul, a, b)), da * db * common) for b, db in everything]
        for a, (_, da) in zip(weighted, everything, strict=True)
    ]
    count = len(columns)
    for k in range(count):  # the sweep operator
        pivot, line = gram[k][k], gram[k][:]
        for i in range(count + 1):
            factor = gram[i][k] / pivot
            gram[i] = [value - factor * line[j] for j, value in enumerate(gram[i])]
            gram[i][k] = -factor
        gram[k] = [value / pivot for value in line]
        gram[k][k] = 1 / pivot
    return Exact(
        [line[count] for line in gram[:count]],
        [line[:count] for line in gram[:count]],
        gram[count][count] / (len(y) - count),
    )


def _over_one_denominator(values):
    common = math.lcm(*{value.denominator for value in values})
    return [value.numerator * (common // value.denominator) for value in values], common
