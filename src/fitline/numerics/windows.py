"""Sums over windows of neighbouring observations, in a form that merges across blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.numerics import Array


@dataclass(frozen=True)
class Windows:
    """`total` is `measure` of every run of `lags + 1` observations, which are the columns."""

    measure: Callable[[Array], Any]
    lags: int
    total: Any
    head: Array
    tail: Array

    @classmethod
    def of(cls, rows: Array, lags: int, measure: Callable[[Array], Any]) -> "Windows":
        return cls(measure, lags, measure(rows), *_ends(rows, rows, lags))

    def __add__(self, later: "Windows") -> "Windows":
        across = self.measure(np.hstack([self.tail, later.head]))
        ends = _ends(
            np.hstack([self.head, later.head]), np.hstack([self.tail, later.tail]), self.lags
        )
        return Windows(self.measure, self.lags, self.total + across + later.total, *ends)

    def padded(self) -> Any:
        """The total, with zeros before the first observation and after the last."""
        zeros = Windows.of(np.zeros((len(self.head), self.lags)), self.lags, self.measure)
        return (zeros + self + zeros).total


def _ends(start: Array, end: Array, lags: int) -> tuple[Array, Array]:
    return start[:, :lags].copy(), end[:, max(end.shape[1] - lags, 0) :].copy()
