"""AR(1) errors, by Prais and Winsten's transform. A row left out widens the gap it leaves."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from fitline.design.values import Values
from fitline.errors import DataError
from fitline.estimate.estimate import Estimate
from fitline.estimate.rows import FittedRows
from fitline.estimate.whitened import Whitened
from fitline.estimate.whitening import Sums
from fitline.numerics import Array
from fitline.numerics.moments import Matrix, dense_gram
from fitline.numerics.windows import Windows
from fitline.sources.block import as_array

_MOST_ITERATIONS = 10_000


@dataclass(frozen=True)
class _Chain:
    """Each observation but the first is whitened by the one before it."""

    windows: Windows

    @property
    def gram(self) -> Array:
        gram: Array = self.windows.total.gram + dense_gram(self.windows.head[1:])
        return gram

    @property
    def log_det(self) -> float:
        return float(self.windows.total.log_det)

    def __add__(self, later: "_Chain") -> "_Chain":
        return _Chain(self.windows + later.windows)


@dataclass(frozen=True)
class PraisWinsten:
    rho: float

    def __call__(self, matrix: Matrix, values: Values) -> _Chain:
        columns, positions = matrix.full(), values.block.positions
        if values.index is None and len(values) > 1:  # no gaps, so no copy with the positions
            ends = np.vstack([[positions[0], positions[-1]], columns[:, [0, -1]]])
            return _Chain(Windows(self._measure, 1, self._even(columns), ends[:, :1], ends[:, 1:]))
        return _Chain(Windows.of(np.vstack([values.pick(positions), columns]), 1, self._measure))

    def _even(self, columns: Array) -> Sums:
        before = np.empty(columns.shape[1] - 1)
        for row in columns:  # one at a time, so that it stays in cache
            np.subtract(row[1:], np.multiply(row[:-1], self.rho, out=before), out=row[1:])
        variance = (1 - self.rho) * (1 + self.rho)
        columns[:, 0] = 0
        return Sums(dense_gram(columns) / variance, -len(before) * math.log(variance))

    def _measure(self, rows: Array) -> Sums:
        """The first row holds the positions."""
        carried = self.rho ** np.diff(rows[0])
        variances = (1 - carried) * (1 + carried)
        whitened = (rows[1:, 1:] - carried * rows[1:, :-1]) / np.sqrt(variances)
        return Sums(dense_gram(whitened), -float(np.log(variances).sum()))


class _ByGap(dict[int, Array]):
    """Cross-products of each observation stacked on the one before, for each gap between them."""

    def __add__(self, other: "_ByGap") -> "_ByGap":
        return _ByGap({gap: self.get(gap, 0) + other.get(gap, 0) for gap in {*self, *other}})


def _pairs(rows: Array) -> _ByGap:
    gaps, stacked = np.diff(rows[0]), np.vstack([rows[1:, 1:], rows[1:, :-1]])
    distinct = np.unique(gaps)
    return _ByGap(
        {
            int(gap): dense_gram(stacked[:, gaps == gap] if len(distinct) > 1 else stacked)
            for gap in distinct
        }
    )


def estimate_rho(ols: Estimate, rows: FittedRows) -> tuple[float, int]:
    """Alternate between the residuals' slope on their predecessors and the GLS fit.

    One pass gives all that the iterations need. Returns rho and how many it took.
    """
    if ols.solution.exact or not ols.df_residual:
        return 0.0, 0

    def summarise(block: Whitened) -> Windows:
        residuals = block.residuals(ols.solution.theta) / math.sqrt(ols.solution.rss)
        return Windows.of(np.vstack([as_array(block.positions), block.z, residuals]), 1, _pairs)

    windows = rows.fold_whitened(summarise, operator.add)
    if 1 not in windows.total:
        raise DataError("rho_needs_neighbours")
    size = ols.rank + 1
    parts = {
        gap: pairs.reshape(2, size, 2, size).swapaxes(1, 2) for gap, pairs in windows.total.items()
    }
    rho, residual = 0.0, np.eye(size)[-1]
    for iteration in range(1, _MOST_ITERATIONS):
        products = parts[1] @ residual @ residual
        previous, rho = rho, float(products[0, 1] / products[1, 1])
        if not abs(rho) < 1:
            raise DataError("not_stationary", rho=rho)
        if abs(rho - previous) < 1e-13:
            return rho, iteration
        gram = dense_gram(windows.head[1:])
        for gap, part in parts.items():
            mix = np.array([1, -(rho**gap)])
            gram += np.einsum("i,j,ijkl", mix, mix, part) / (1 - rho ** (2 * gap))
        residual = np.append(-np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]), 1)
    raise DataError("rho_not_converged")
