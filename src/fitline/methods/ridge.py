"""Ridge regression. It needs only the least-squares solution, so no further pass."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitline.errors import require
from fitline.estimate.estimate import Estimate
from fitline.estimate.method import Method, Worksheet, register
from fitline.estimate.rows import FittedRows
from fitline.messages import note, wanted
from fitline.numerics import Array
from fitline.settings import is_between, setting

_TRACE_POINTS = 50
_MOST_DF_SHARE = 0.9  # of the rows, where least squares would pass through every one


@register
@dataclass(frozen=True)
class Ridge(Method):
    """Minimises RSS + penalty × Σ(sⱼβⱼ)². With no penalty, generalised cross-validation picks one.

    sⱼ is the column's SD, or 1 with `standardize=False`.
    """

    penalty: float | None = setting(float, "Ridge's; chosen if not given.", "X")
    standardize: bool = setting(bool, "Whether ridge scales columns.", default=True)

    name = "ridge"
    finds = ("penalty", "effective_df", "trace")  # the last is a table of the fit at 50 penalties
    allows_for = {"collinearity": "has_ridge"}  # noqa: RUF012
    plots = ("ridge",)
    has_tests = has_leverage = needs_spare_rows = False
    has_r_squared = True

    def __post_init__(self) -> None:
        valid = self.penalty in (None, 0) or is_between(self.penalty, 0)
        require(valid, "penalty", self.penalty, wanted("not_negative"))

    def estimate(self, ols: Estimate, rows: FittedRows) -> Estimate:
        return _shrunk(ols, self, float(rows.summary.gram[0, 0]))

    @classmethod
    def explain(cls, sheet: Worksheet, estimate: Estimate, rows: FittedRows) -> None:
        sheet.use(penalty=estimate.details.penalty)
        sheet.text("ridge_why")
        sheet.maths(r"Q_{\lambda}", r"Q + \lambda \sum (s_{j} \beta_{j})^{2}")
        sheet.maths(
            r"b_{\lambda}",
            r"(X^{T} W X + \lambda D)^{-1} X^{T} W y, \quad D",
            r"\text{diag}(s_{j}^{2})",
        )
        sheet.maths(r"\lambda", "@penalty")
        sheet.text("ridge_df", df=estimate.details.effective_df)


@dataclass(frozen=True)
class _Path:
    """The fit at any penalty, from the squared singular values and y's coordinates on them."""

    squares: Array
    coordinates: Array
    ols: Estimate

    def rss(self, penalties: Array) -> Array:
        lost = penalties[:, None] / (self.squares + penalties[:, None]) * self.coordinates
        rss: Array = self.ols.solution.rss + (lost**2).sum(axis=1)
        return rss

    def df_residual(self, penalties: Array) -> Array:
        lost = penalties[:, None] / (self.squares + penalties[:, None])
        df: Array = self.ols.df_residual + lost.sum(axis=1)
        return df

    def gcv(self, penalties: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            score: Array = self.ols.n * self.rss(penalties) / self.df_residual(penalties) ** 2
        return score

    def best(self) -> float:
        """The whole range on a grid, then finer grids around the best point."""
        if not len(self.squares):
            return 0.0
        grid = np.geomspace(self.squares.min() * 1e-10, self.squares.max() * 1e6, 1000)
        floor = (
            0
            if self.ols.df_residual
            else min((1 - _MOST_DF_SHARE) * self.ols.n + 1, len(self.squares) / 2)
        )
        for _ in range(6):
            at = int(np.where(self.df_residual(grid) >= floor, self.gcv(grid), np.inf).argmin())
            penalty = float(grid[at])
            grid = np.geomspace(grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)], 21)
        return penalty


def _shrunk(ols: Estimate, method: Ridge, total_weight: float) -> Estimate:
    design, theta = ols.design, ols.solution.theta
    count, free = len(design.names), int(() in design.model.terms)
    if not free and ols.constant is not None:  # with no intercept, y's centre is shrunk too
        theta = ols.uncentred(theta)
        design = replace(design, centres=np.append(design.centres[:-1], 0))
    to_raw, to_working = design.to_raw, design.to_working
    working = ols.coordinates
    columns = (working @ to_working)[free:, free:]  # the raw columns, less their means, in Z
    if method.standardize:
        sds = np.linalg.norm(columns, axis=0) / math.sqrt(total_weight)
        sds[sds <= 1e-15 * ols.raw_norms[free:]] = np.inf  # a constant gets no coefficient
    else:
        sds = np.ldexp(1.0, -design.exponents[free:])
    left, values, right = np.linalg.svd(columns / sds, full_matrices=False)
    path = _Path(np.maximum(values**2, 1e-300), left.T @ theta[free:], ols)
    penalty = path.best() if method.penalty is None else float(method.penalty)

    def response(at: float, along: Array) -> tuple[Array, Array]:
        """How the working and the raw coefficients follow columns of theta."""
        slopes = (
            right.T
            @ ((values / (path.squares + at))[:, None] * (left.T @ along[free:]))
            / sds[:, None]
        )
        basis = to_working[free:, free:] @ slopes
        if not free:
            return basis, slopes
        basis = np.vstack([(along[0] - working[0, 1:] @ basis) / working[0, 0], basis])
        return basis, np.vstack([to_raw[0] @ basis, slopes])

    def coefficients(at: float) -> Array:
        coef = response(at, theta[:, None])[1][:, 0]
        coef[0] += free * design.centres[-1]
        return coef

    basis, factor = response(penalty, np.eye(ols.rank))
    rss, df = (float(of(np.array([penalty]))[0]) for of in (path.rss, path.df_residual))
    nothing = np.zeros((count, 0))
    solution = replace(
        ols.solution,
        kept=np.ones(count, dtype=bool),
        basis=basis,
        theta=theta,
        coef=coefficients(penalty),
        factor=factor,
        aliases=nothing,
        raw_aliases=nothing,
        rss=rss,
        exact=False,
    )
    total = ols.total_ss if free else float(theta @ theta) + ols.solution.rss
    estimate = ols.departing(
        total,
        ols.constant if free else None,
        design=design,
        solution=solution,
        df_residual=df,
        df_tests=math.nan,
        sigma=math.sqrt(rss / df) if df else math.nan,
    )
    span = np.append(path.squares, penalty or path.squares[:1]) if len(values) else np.ones(1)
    penalties = np.geomspace(span.min() / 100, span.max() * 100, _TRACE_POINTS)
    trace = pl.DataFrame(
        {
            "penalty": penalties.repeat(count),
            "effective_df": ols.n - path.df_residual(penalties).repeat(count),
            "gcv": path.gcv(penalties).repeat(count),
            "term": design.names * _TRACE_POINTS,
            "estimate": np.concatenate(
                [estimate.to_user_units(coefficients(at)) for at in penalties]
            ),
        }
    )
    return estimate.noting(note("ridge_bias")).detailing(
        penalty=penalty, effective_df=ols.n - df, trace=trace
    )
