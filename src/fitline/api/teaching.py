"""Fits without data, and data with a known truth."""

import numbers
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fitline.analysis import simulation
from fitline.analysis.fitted import FittedModel
from fitline.api.fit import Fit
from fitline.api.fitting import fit
from fitline.errors import DataError, ModelError
from fitline.estimate.options import Options
from fitline.estimate.summaries import from_figures


def from_summary(*, sigma: float | None = None, x: str = "x", y: str = "y", **known: float) -> Fit:
    """A line from summary figures. What does not follow from them is null, or an error.

    >>> from_summary(n=10, x_mean=0, y_mean=1, sxx=4, sxy=8, syy=20).coef
    array([1., 2.])

    Args:
        sigma: The errors' SD, if it is known.
        x: The predictor's name.
        y: The response's name.
        known: `n`, and enough of `sum_x, sum_y, sum_xx, sum_xy, sum_yy`; `x_mean, y_mean, sxx,
            sxy, syy`; `total_ss, regression_ss, rss, residual_variance, r, intercept, slope`.
    """
    if x == y:
        raise ModelError("same_names")
    given = {name: value for name, value in known.items() if value is not None}
    return Fit(FittedModel(from_figures(given, Options(sigma=sigma).sigma, str(x), str(y)), None))


def simulate(
    like: Fit | None = None,
    *,
    x: Any = None,
    coef: Sequence[float] | None = None,
    sigma: float | None = None,
    errors: str | None = None,
    rho: float | None = None,
    outlier: tuple[int, float] | None = None,
    outlier_share: float = 0.0,
    outlier_size: float = 10.0,
    methods: Any = ("ols", "huber"),
    replications: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Each method's bias, variance, mean squared error and coverage, with Monte Carlo errors.

    Args:
        like: A fit, whose rows, coefficients, sigma and weights are taken as the truth.
        x: Otherwise, the predictors' values, as for `fit`.
        coef: The true coefficients, the intercept first if there is one more than x has columns.
        sigma: The errors' SD; 1 without a fit.
        errors: `"normal"`; `"heavy"` (t on 3 df); `"unequal"` (the SD rises fivefold with the
            mean); or `"ar1"`. By default, AR(1) if there is a rho and otherwise normal.
        rho: The correlation of neighbouring `"ar1"` errors; by default the fit's, or 0.5.
        outlier: A row, numbered as the fit's input numbers it, and the amount to shift it by.
        outlier_share: The share of rows, drawn anew each time, to shift up or down.
        outlier_size: By how many SDs.
        methods: Any `method` of `fit`; `"gls"` or `"wls"`, which know the errors' covariance or
            variances; `"ar1"`; or a kind of standard errors, such as `"hc3"`.
        replications: How many data sets to draw.
        level: Of the intervals.
        seed: The same seed gives the same table.
    """
    if (
        not all(isinstance(v, numbers.Integral) for v in (replications, seed))
        or replications < 2
        or seed < 0
    ):
        raise ModelError("replications")
    truth = _truth(like, x, coef, Options(sigma=sigma).sigma)
    rho = like.details.rho if rho is None and like is not None else rho
    errors = errors or ("normal" if rho is None else "ar1")
    if rho is not None and errors != "ar1":
        raise ModelError("rho_and_errors", errors=errors)
    sds = truth.sds
    if errors == "unequal":
        rise = 1 + 4 * (truth.means - truth.means.min()) / (np.ptp(truth.means) or 1)
        sds = sds * rise / np.sqrt(np.mean(rise**2))
    if outlier is not None:
        if np.shape(outlier) != (2,) or outlier[0] not in truth.rows:
            raise ModelError("outlier_form", first=truth.rows[0], last=truth.rows[-1])
        outlier = int(np.argmax(truth.rows == outlier[0])), float(outlier[1])
    noise = simulation.Noise(
        sds, errors, 0.5 if rho is None else rho, outlier, outlier_share, outlier_size
    )
    methods = list(methods) if isinstance(methods, list | tuple) else [methods]
    return simulation.simulate(truth, noise, methods, _rounds(replications), level, seed)


def _truth(
    like: Fit | None, x: Any, coef: Sequence[float] | None, sigma: float | None
) -> simulation.Truth:
    if (
        (like is None) == (x is None)
        or (like is None and coef is None)
        or not isinstance(like, Fit | None)
    ):
        raise ModelError("simulate_what")
    given = None if coef is None else np.asarray(coef, dtype=float)
    if like is None:
        length = len(next(iter(x.values())) if isinstance(x, dict) else x)
        like, sigma = fit(x=x, y=np.zeros(length)), 1.0 if sigma is None else sigma
        if given is not None and given.shape == (len(like.terms) - 1,):
            like = fit(x=x, y=np.zeros(length), intercept=False)
    if given is not None and (given.shape != (len(like.terms),) or not np.isfinite(given).all()):
        raise DataError("coef_length", number=len(like.terms), terms=", ".join(like.terms))
    estimate = like._estimate if sigma is None else replace(like._estimate, sigma=sigma)
    if estimate.error_model == "matrix":
        raise ModelError("simulate_matrix")
    if sigma is None and (estimate.solution.exact or not estimate.sigma > 0):
        raise ModelError("simulate_exact")
    return simulation.truth_of(estimate, like._model.checked_rows("simulate"), given)


def _rounds(count: int) -> Iterable[int]:
    if not (sys.stderr and sys.stderr.isatty()):
        return range(count)
    from rich.console import Console
    from rich.progress import track

    return track(range(count), "Simulating", console=Console(stderr=True), transient=True)
