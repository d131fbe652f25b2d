"""AR(1) errors, by Prais and Winsten's transform. A row left out widens the gap it leaves."""

import math
import operator
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.values import Values
from fitline.errors import DataError
from fitline.estimate.estimate import Estimate
from fitline.estimate.reml import RestrictedLikelihood, Rho, Sensitivity, neighbours
from fitline.estimate.rows import FittedRows
from fitline.estimate.satterthwaite import Satterthwaite
from fitline.estimate.whitening import Sums
from fitline.messages import note
from fitline.numerics import Array
from fitline.numerics.moments import Matrix, dense_gram
from fitline.numerics.windows import Windows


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


def restricted_likelihood(ols: Estimate, rows: FittedRows) -> RestrictedLikelihood | None:
    """None if the fit leaves no residuals to learn rho from."""
    if ols.solution.exact or not ols.df_residual:
        return None
    pairs = rows.fold_whitened(lambda block: neighbours(ols, block, with_gaps=True), operator.add)
    if 1 not in pairs.total:
        raise DataError("rho_needs_neighbours")
    return RestrictedLikelihood(ols, pairs)


def allowing_for_rho(gls: Estimate, ols: Estimate, rho: Rho, slopes: Sensitivity) -> Estimate:
    """Widen the covariance and lower the df, by the delta method, because rho is an estimate."""
    if rho.at_limit:
        gls = gls.noting(note("rho_at_limit", limit=round(rho.value)))
    to_gls, identity = gls.coordinates @ ols.solution.basis, np.eye(gls.rank)
    sd = math.sqrt(rho.variance)

    # Theta moves with rho. That counts twice, as in Kenward and Roger's correction: once for the
    # variance that it adds, and once because the plug-in variance is too small by about as much.
    shift = to_gls @ slopes.theta * (sd * math.sqrt(gls.solution.rss / gls.df_residual) / gls.sigma)
    gls = replace(gls, cov_factor=np.linalg.cholesky(identity + 2 * np.outer(shift, shift)))
    if gls.sigma_known:
        return gls

    # Theta's covariance, s² I, varies with s² at a given rho, and with rho.
    from_scale = math.sqrt(2 / gls.df_residual)
    most = math.sqrt(2 - 2 / gls.df_residual)  # which leaves one degree of freedom
    slope = slopes.log_variance * identity + to_gls @ slopes.unscaled_cov @ to_gls.T
    values, vectors = np.linalg.eigh(sd * slope)
    from_rho = vectors * np.clip(values, -most, most) @ vectors.T
    moments = Satterthwaite(identity, np.array([from_scale * identity, from_rho]))

    # A new observation's interval rests on s² and on the mean level, whose df are fewer.
    df_of_variance = 2 / (from_scale**2 + min(abs(sd * slopes.log_variance), most) ** 2)
    df_of_mean = df_of_variance if gls.constant is None else moments.df(gls.constant[None])[0]
    df_tests = 2 / (1 / df_of_variance + 1 / float(df_of_mean))
    return replace(gls, satterthwaite=moments, df_tests=df_tests)
