"""The restricted likelihood of rho under AR(1) errors, from one pass over the rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.estimate.estimate import Estimate
from fitline.estimate.whitened import Whitened
from fitline.numerics import Array
from fitline.numerics.moments import dense_gram
from fitline.numerics.windows import Windows
from fitline.sources.block import as_array

_GRID_POINTS = 41
_MOST_ITERATIONS = 100
_FLAT_VARIANCE = 1 / 3  # of a rho that could lie anywhere from −1 to 1


@dataclass(frozen=True)
class _Pairs:
    """Cross-products of each observation's step from the one before, stacked on that one.

    Steps keep their digits as rho nears 1, where the observations' own products would cancel.
    """

    gram: Array
    count: int

    @classmethod
    def of(cls, rows: Array, chosen: Array | slice = slice(None)) -> "_Pairs":
        before, after = rows[:, :-1][:, chosen], rows[:, 1:][:, chosen]
        stacked = np.empty((2 * len(rows), before.shape[1]))
        np.subtract(after, before, out=stacked[: len(rows)])
        stacked[len(rows) :] = before
        return cls(dense_gram(stacked), before.shape[1])

    def __add__(self, other: "_Pairs") -> "_Pairs":
        return _Pairs(self.gram + other.gram, self.count + other.count)


class _ByGap(dict[int, _Pairs]):
    def __add__(self, other: "_ByGap") -> "_ByGap":
        both = {gap: self[gap] + other[gap] for gap in self.keys() & other.keys()}
        return _ByGap(self | other | both)


def _pairs_by_gap(rows: Array) -> _ByGap:
    """The first row holds the positions."""
    gaps = np.diff(rows[0])
    if (gaps == 1).all():
        return _pairs_in_sequence(rows)
    return _ByGap({int(gap): _Pairs.of(rows[1:], gaps == gap) for gap in np.unique(gaps)})


def _pairs_in_sequence(rows: Array) -> _ByGap:
    return _ByGap({1: _Pairs.of(rows[1:])} if rows.shape[1] > 1 else {})


def neighbours(ols: Estimate, block: Whitened, *, with_gaps: bool) -> Windows:
    """A block's share of all that the likelihood needs. Neighbouring blocks' shares add."""
    residuals = block.residuals(ols.solution.theta) / math.sqrt(ols.solution.rss)
    rows = np.vstack([as_array(block.positions), block.z, residuals])
    return Windows.of(rows, 1, _pairs_by_gap if with_gaps else _pairs_in_sequence)


class Rho(NamedTuple):
    value: float
    variance: float
    iterations: int
    at_limit: bool


class Sensitivity(NamedTuple):
    """Derivatives by rho of the generalised fit, in the least-squares basis."""

    theta: Array  # in units of sigma
    log_variance: float  # of log s²
    unscaled_cov: Array  # of (ZᵀV⁻¹Z)⁻¹
    deviance: float


class RestrictedLikelihood:
    """The deviance is log|V| + log|ZᵀV⁻¹Z| + (n − p) log RSS, with sigma profiled out."""

    def __init__(self, ols: Estimate, pairs: Windows) -> None:
        size = ols.rank + 1
        self._df = ols.df_residual
        self._limit = 1 - 0.01 / ols.n  # nearer to 1, no series this long could tell a difference
        self._gaps = np.array(sorted(pairs.total))
        self._counts = np.array([pairs.total[gap].count for gap in self._gaps])
        self._first = dense_gram(pairs.head[1:])
        grams = np.array([pairs.total[gap].gram for gap in self._gaps])
        mixed = grams[:, :size, size:]
        self._products = np.concatenate(
            [grams[:, :size, :size], mixed + mixed.swapaxes(1, 2), grams[:, size:, size:]]
        ).reshape(-1, size * size)

    def _combined(self, *multipliers: Array) -> Array:
        """One multiplier for each gap's step × step, step × before and before × before."""
        combined: Array = np.concatenate(multipliers) @ self._products
        return combined.reshape(self._first.shape)

    def _gram(self, rho: float) -> Array:
        """[Z e]ᵀV⁻¹[Z e]. With q = 1 − rho^gap, a row whitens to (step + q before) / √(2q − q²)."""
        q = 1 - rho**self._gaps
        return self._first + self._combined(1 / (q * (2 - q)), 1 / (2 - q), q / (2 - q))

    def _deviance(self, rho: float) -> float:
        gram = self._gram(rho)
        with_residuals, without = np.linalg.slogdet(gram)[1], np.linalg.slogdet(gram[:-1, :-1])[1]
        log_det = self._counts @ np.log1p(-(rho ** (2 * self._gaps)))
        return float(log_det + without + self._df * (with_residuals - without))

    def sensitivity(self, rho: float) -> Sensitivity:
        q, q_slope = 1 - rho**self._gaps, -self._gaps * rho ** (self._gaps - 1)
        variances = q * (2 - q)
        log_variance_slopes = 2 * (1 - q) * q_slope / variances
        shared = q_slope / (2 - q) ** 2
        gram = self._gram(rho)
        gram_slope = self._combined(-log_variance_slopes / variances, shared, 2 * shared)

        inverse = np.linalg.inv(gram[:-1, :-1])
        residual = np.append(-inverse @ gram[:-1, -1], 1)
        rss = abs(float(residual @ gram @ residual))
        log_rss_slope = float(residual @ gram_slope @ residual) / rss
        relative = inverse @ gram_slope[:-1, :-1]
        return Sensitivity(
            theta=inverse @ (gram_slope @ residual)[:-1] / math.sqrt(rss / self._df),
            log_variance=log_rss_slope,
            unscaled_cov=-relative @ inverse,
            deviance=float(
                self._counts @ log_variance_slopes + relative.trace() + self._df * log_rss_slope
            ),
        )

    def maximum(self) -> Rho:
        """A short series can have two peaks, so a grid chooses where to look."""
        if self._df < 2:  # one residual fits every rho equally well
            return Rho(0.0, _FLAT_VARIANCE, 0, at_limit=False)
        grid = self._limit * np.sin(np.linspace(-np.pi / 2, np.pi / 2, _GRID_POINTS))
        best = int(np.argmin([self._deviance(rho) for rho in grid]))
        downhill = best + (1 if self.sensitivity(grid[best]).deviance < 0 else -1)
        at_limit = not 0 <= downhill < len(grid)
        rho, iterations = (grid[best], 0) if at_limit else self._root(grid[best], grid[downhill])
        return Rho(float(rho), self._variance(rho), iterations, at_limit)

    def _root(self, old: float, new: float) -> tuple[float, int]:
        """Where the deviance is level, by false position with the Illinois rule."""
        old_slope, new_slope = (self.sensitivity(rho).deviance for rho in (old, new))
        iterations = 0
        while (
            old_slope * new_slope < 0 and abs(new - old) > 1e-12 and iterations < _MOST_ITERATIONS
        ):
            rho = new - new_slope * (new - old) / (new_slope - old_slope)
            slope = self.sensitivity(rho).deviance
            old, old_slope = (new, new_slope) if slope * new_slope < 0 else (old, old_slope / 2)
            new, new_slope, iterations = rho, slope, iterations + 1
        return (new if abs(new_slope) <= abs(old_slope) or iterations else old), iterations

    def _variance(self, rho: float) -> float:
        """The inverse of the observed information."""
        step = 0.01 * (1 - abs(rho))
        rise = self.sensitivity(rho + step).deviance - self.sensitivity(rho - step).deviance
        return 1 / max(rise / (4 * step), 1 / _FLAT_VARIANCE)
