"""Tests of the residuals: linearity, equal variance, independence and normality."""

import math
from typing import Any

import numpy as np

from fitline.analysis.checks.diagnostics import Diagnostics, SubsetFit
from fitline.analysis.checks.finding import SIGNIFICANCE, Finding, outcome, skipped
from fitline.estimate.whitened import Whitened
from fitline.formula.syntax import Node, power
from fitline.messages import option, quote
from fitline.numerics import Array
from fitline.numerics.distributions import f_p_value
from fitline.numerics.summaries import add_each
from fitline.numerics.windows import Windows

# The sizes that a fault must reach, as well as being significant.
CURVE_SHARE = 0.05  # of the residual sum of squares
VARIANCE_SPREAD = 0.22  # what an SD that grows 1.5-fold over an even range gives
CORRELATION = 0.1
SHAPIRO_W = 0.98
_MOST_CURVES, _SHAPIRO_ROWS = 30, 5000


def _lag_products(rows: Array) -> Array:
    """The last row, one step back, with each row and with itself."""
    before = rows[-1, :-1]
    return np.append(rows[:, 1:] @ before, before @ before)


def _explained(gram: Array) -> tuple[float, int]:
    """The last column's sum of squares along the others, and their rank."""
    norms = np.sqrt(gram.diagonal()[:-1]) + 1e-300
    values, vectors = np.linalg.eigh(gram[:-1, :-1] / norms / norms[:, None])
    kept = values > 1e-11
    return float(np.sum((gram[-1, :-1] / norms @ vectors[:, kept]) ** 2 / values[kept])), int(
        kept.sum()
    )


class Assumptions:
    """One pass gives what all four tests need, with the outliers or without them."""

    def __init__(self, diagnostics: Diagnostics, without_outliers: bool) -> None:
        self.ols = ols = diagnostics.ols
        whole = SubsetFit(
            ols.solution.theta,
            np.eye(ols.rank),
            math.sqrt(ols.solution.rss / ols.df_residual),
            ols.df_residual,
        )
        self.line = diagnostics.cleaned if without_outliers else whole
        self.n = self.line.df + ols.rank
        self.sample = (
            diagnostics.without_outliers(diagnostics.sample)
            if without_outliers
            else diagnostics.sample
        )
        highest: dict[int, int] = {}
        for piece in ols.design.structure.coding.pieces:
            highest |= {v: max(k, highest.get(v, 0)) for v, k in piece.monomial}
        self.next_powers = [(v, k + 1) for v, k in highest.items()][:_MOST_CURVES]

        def summarise(block: Whitened) -> tuple[Any, ...]:
            block = diagnostics.without_outliers(block) if without_outliers else block
            errors = self._errors(block)
            return (
                block.gram(np.vstack([block.z, self._curves(block), errors])),
                block.gram(
                    np.vstack([np.ones(len(errors)), block.unweighted(block.z), errors * errors])
                ),
                Windows.of(np.vstack([block.z, errors]), 1, _lag_products),
            )

        if self.line.sigma > 0:
            self.with_curves, self.with_squares, self.lagged = diagnostics.rows.fold_whitened(
                summarise, add_each, True
            )

    def findings(self) -> list[Finding]:
        if not self.line.sigma > 1e-13 * self.ols.sigma or self.line.df < 3:
            reason = "exact" if self.line.df >= 3 else "few"
            return [skipped(check, reason) for check in NAMES]
        return [self.linearity(), self.equal_variance(), self.independence(), self.normality()]

    def _errors(self, block: Whitened) -> Array:
        return block.residuals(self.line.theta) / self.line.sigma

    def _curves(self, block: Whitened) -> Array:
        """Each variable's next power and, with several, the square of the fitted values."""
        assert block.variables is not None
        ols, curves = self.ols, []
        for v, k in self.next_powers:
            half = (ols.high[v] - ols.low[v]) / 2 or 1
            unit = (block.variables[v] - (ols.low[v] + half)) / half
            curves.append(unit * unit if k == 2 else unit**k)
        if len(curves) > 1:
            curves.append(
                (block.unweighted(self.line.theta @ block.z) / (ols.high[-1] - ols.low[-1])) ** 2
            )
        return np.reshape(curves, (len(curves), len(block.y))) * (
            1 if block.roots is None else block.roots
        )

    def linearity(self) -> Finding:
        rank, gram = self.ols.rank, self.with_curves
        cross = gram[rank:-1, :rank]
        left = gram.diagonal()[rank:-1] - np.einsum("ij,ij->i", cross @ self.line.inverse, cross)
        testable = left > 1e-10 * gram.diagonal()[rank:-1]
        shares = np.where(
            testable, gram[rank:-1, -1] ** 2 / np.where(testable, left, 1) / gram[-1, -1], 0
        )
        test = self._lack_of_fit()
        if test is None:
            if not testable.any():
                return skipped("linearity", "no_curve")
            share, df = min(shares.max(), 1 - 1e-16), self.line.df - 1
            f = share / (1 - share) * df
            test = f, min(f_p_value(f, 1, df) * testable.sum(), 1), share, "curvature"
        f, p_value, share, kind = test
        finding = outcome("linearity", p_value < SIGNIFICANCE and share > CURVE_SHARE, f, p_value)
        finding = finding.adding(kind)
        if not finding.warns:
            return finding
        best = int(shares.argmax()) if testable.any() else len(self.next_powers)
        if best == len(self.next_powers):
            return finding.adding(
                "try_transform", response=self.ols.design.model.response.text(True)
            )
        variable, exponent = self.next_powers[best]
        base = self.ols.design.model.variables[variable]
        term = power(
            base if base.op in ("column", "call") else Node("call", (base,), "I"), exponent
        )
        return finding.adding(
            "try_power", formula=quote(f"{self.ols.design.model.formula} + {term.text(True)}", 1000)
        )

    def _lack_of_fit(self) -> tuple[float, float, float, str] | None:
        """Against the scatter among replicates, where there are enough of them."""
        block, model = self.sample, self.ols.design.model
        assert block.variables is not None
        inputs = np.vstack(
            [block.variables[: len(model.predictors)], block.variables[len(model.variables) :]]
        )
        if not len(inputs) or len(np.unique(inputs[0])) > 0.75 * block.total():
            return None
        group = np.unique(inputs, axis=1, return_inverse=True)[1].ravel()
        df_fit, df_pure = group.max() + 1 - self.ols.rank, block.total() - group.max() - 1
        if df_fit < 1 or df_pure < max(2, block.total() / 4):
            return None
        errors, roots = (
            self._errors(block),
            np.ones(len(group)) if block.roots is None else block.roots,
        )
        counts = 1 if block.frequencies is None else block.frequencies
        means = np.bincount(group, counts * roots * errors) / np.bincount(group, counts * roots**2)
        pure, total = block.total((errors - roots * means[group]) ** 2), block.total(errors**2)
        if pure < 1e-20 * total:
            return None
        f = max(total - pure, 0) / df_fit / (pure / df_pure)
        return (
            f,
            f_p_value(f, df_fit, df_pure),
            (total - pure * (1 + df_fit / df_pure)) / total,
            "lack_of_fit",
        )

    def equal_variance(self) -> Finding:
        """Koenker's studentised form of the Breusch–Pagan test."""
        gram = self.with_squares
        explained, rank = _explained(gram)
        level = gram[0, -1] ** 2 / self.n
        if rank < 2 or gram[-1, -1] - level < 1e-10 * level:
            return skipped("equal_variance", "no_predictor")
        statistic = max(self.n * (explained - level) / (gram[-1, -1] - level), 0)
        p_value = f_p_value(statistic, rank - 1, math.inf)
        large = explained - level > VARIANCE_SPREAD**2 * level
        finding = outcome("equal_variance", p_value < SIGNIFICANCE and large, statistic, p_value)
        if not finding.warns:
            return finding
        weights = self._weights_to_try()
        return (
            finding.adding("try_weights", weights=option(weights=weights))
            if weights
            else finding.adding("try_hc3")
        )

    def _weights_to_try(self) -> str | None:
        """From the slope of log |residual| on log x."""
        ols, model = self.ols, self.ols.design.model
        if len(model.inputs) != 1 or not model.predictors or ols.low[0] <= 0 or ols.spec.weights:
            return None
        assert self.sample.variables is not None
        sizes = np.log(np.abs(self._errors(self.sample)) + 1e-3)
        exponent = 2 * np.polyfit(np.log(self.sample.variables[0] / ols.low[0]), sizes, 1)[0]
        return (
            None
            if exponent < 0.4
            else "1/" + power(model.variables[0], 1 + int(exponent > 1.4)).text(True)
        )

    def independence(self) -> Finding:
        """Durbin and Watson's statistic, with the p-value of the Breusch–Godfrey test."""
        if self.sample.frequencies is not None:
            return skipped("independence", "frequencies")
        products, rss = self.lagged.total, self.with_curves[-1, -1]
        with_z, lag, before = products[:-2], products[-2], products[-1]
        durbin_watson = (rss - self.lagged.head[-1, 0] ** 2 + before - 2 * lag) / rss
        share = lag**2 / max(before - with_z @ self.line.inverse @ with_z, 1e-300) / rss
        p_value, rho = f_p_value(self.n * share, 1, math.inf), float(lag / rss)
        warns = p_value < SIGNIFICANCE and abs(rho) > CORRELATION
        finding = outcome("independence", warns, durbin_watson, p_value, rho=rho)
        return finding.adding("try_ar1") if warns else finding

    def normality(self) -> Finding:
        from scipy.stats import shapiro

        block = (
            self.sample.sampled(0.9 * _SHAPIRO_ROWS / len(self.sample.y), seed=3)
            if len(self.sample.y) > _SHAPIRO_ROWS
            else self.sample
        )
        one_minus_h = 1 - np.einsum("ij,ij->j", self.line.inverse @ block.z, block.z)
        errors = self._errors(block) / np.sqrt(np.where(one_minus_h > 1e-10, one_minus_h, np.nan))
        if block.frequencies is not None:
            errors = errors.repeat(
                np.rint(block.frequencies * min(1, 0.9 * _SHAPIRO_ROWS / block.total())).astype(int)
            )
        errors = errors[np.isfinite(errors)][:_SHAPIRO_ROWS]
        if len(errors) < 5 or not np.ptp(errors):
            return skipped("normality", "few")
        w, p_value = map(float, shapiro(errors))
        finding = outcome("normality", p_value < SIGNIFICANCE and w < SHAPIRO_W, w, p_value)
        return finding.adding("try_normal") if finding.warns else finding


NAMES = ("linearity", "equal_variance", "independence", "normality")
