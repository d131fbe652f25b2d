"""An estimated rho, and the correction to Newey and West's covariance."""

import json

import numpy as np
import pytest
from scipy import optimize, signal, stats
from support import REFERENCE, near, needs_reference, notes, said

import fitline as fl
from benchmarks import coverage_serial
from fitline.estimate import newey_west


def series(n, rho=0.6, seed=0):
    rng = np.random.default_rng(seed)
    x = np.c_[np.arange(n) / n, rng.normal(size=n)]
    return x, x.sum(axis=1) + signal.lfilter([1], [1, -rho], rng.normal(size=n))


def correlation(rho, positions):
    return rho ** np.abs(np.subtract.outer(positions, positions))


def dense_gls(design, y, positions, rho):
    """The restricted deviance, the coefficients and their covariance, by the definitions."""
    inverse = np.linalg.inv(correlation(rho, positions))
    gram, df = design.T @ inverse @ design, len(y) - design.shape[1]
    coef = np.linalg.solve(gram, design.T @ inverse @ y)
    rss = (y - design @ coef) @ inverse @ (y - design @ coef)
    deviance = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(inverse)[1] + df * np.log(rss)
    return deviance, coef, np.linalg.inv(gram) * rss / df


@needs_reference
def test_rho_coefficients_and_sigma_are_those_of_nlme():
    case = json.loads((REFERENCE / "models" / "expected.json").read_text())["ar1_reml"]
    data = REFERENCE / "models" / case["data"]
    fit = fl.fit(case["model"], data, error_cov=fl.AR1())
    assert [fit.details.rho, *fit.coef, fit.statistics.sigma] == near(
        [case["rho"], *case["coef"], case["sigma"]], case["tolerance"]
    )
    as_if_known = fl.fit(case["model"], data, error_cov=fl.AR1(fit.details.rho))
    assert as_if_known.std_error == near(case["se"], case["tolerance"])


@pytest.mark.parametrize("true_rho", [-0.6, 0.6])
@pytest.mark.parametrize("missing", [[], [0, 7, 20, 21, 22, 40]])
def test_estimated_rho_against_dense_matrices(true_rho, missing):
    x, y = series(60, true_rho)
    y[missing] = np.nan
    fit = fl.fit(x=x, y=y, error_cov=fl.AR1())
    used = np.flatnonzero(np.isfinite(y))

    def at(rho):
        return dense_gls(np.c_[np.ones(60), x][used], y[used], used, rho)

    rho = optimize.minimize_scalar(
        lambda rho: at(rho)[0], bounds=(-0.99, 0.99), options={"xatol": 1e-9}
    ).x
    step = 1e-4
    below, (deviance, coef, cov), above = at(rho - step), at(rho), at(rho + step)
    assert [fit.details.rho, *fit.coef] == near([rho, *coef], 1e-5)

    variance = 2 * step**2 / (below[0] - 2 * deviance + above[0])
    coef_slope = (above[1] - below[1]) / (2 * step)
    log_slope = np.log(above[2].diagonal() / below[2].diagonal()) / (2 * step)
    errors = np.sqrt(cov.diagonal() + 2 * variance * coef_slope**2)
    df = 2 / (2 / (len(used) - 3) + variance * log_slope**2)
    half = fit.coefficients()["upper"].to_numpy() - fit.coef
    assert half == near(stats.t.isf(0.025, df) * errors, 1e-4)


def test_rho_at_its_limit_is_noted():
    x = np.arange(30.0)
    fit = fl.fit(x=x, y=(x - 10) ** 2, error_cov=fl.AR1())
    assert fit.details.rho == near(1, 1e-3)
    assert "stationary" in notes(fit)
    assert np.isfinite(fit.std_error).all()


def test_one_residual_says_nothing_of_rho():
    fit = fl.fit(x=[1, 2, 3], y=[1, 3, 2.5], error_cov=fl.AR1())
    half = fit.coefficients()["upper"].to_numpy() - fit.coef
    assert fit.details.rho == 0
    assert half == near(stats.t.isf(0.025, 1) * fit.std_error)


def test_known_sigma_stays_known_with_an_estimated_rho():
    x, y = series(40)
    table = fl.fit(x=x, y=y, error_cov=fl.AR1(), sigma=1.5).coefficients()
    half = (table["upper"] - table["estimate"]) / table["std_error"]
    assert half.to_list() == near([stats.norm.isf(0.025)] * 3)


@pytest.mark.parametrize("options", [{"error_cov": fl.AR1()}, {"se": fl.HAC()}])
def test_f_of_one_slope_is_its_t(options):
    x, y = series(25)
    fit = fl.fit(x=x[:, 0], y=y, **options)
    assert fit.statistics.p_value == near(fit.coefficients()["p_value"][1])


@pytest.mark.parametrize("rho", [-0.5, 0, 0.8])
def test_expected_meat_against_dense_matrices(rho):
    n, lags = 40, 3
    z = np.linalg.qr(np.c_[np.ones(n), series(n)[0]])[0]
    errors, annihilator = correlation(rho, np.arange(n)), np.eye(n) - z @ z.T
    bartlett = np.maximum(1 - np.abs(np.subtract.outer(range(n), range(n))) / (lags + 1), 0)
    true, expected = newey_west._short_moments(z.T, rho, lags)
    assert true == near(z.T @ errors @ z, abs=1e-12)
    assert expected == near(z.T @ (bartlett * (annihilator @ errors @ annihilator)) @ z, abs=1e-12)


def test_a_long_series_gets_its_true_standard_errors():
    """The long-run SD is 1/(1 − rho) for a trend, and the marginal SD for an independent x."""
    n, rho = 200_000, 0.9
    x, y = series(n, rho)
    true = np.array([1 / (1 - rho), (1 - rho**2) ** -0.5]) / (x.std(axis=0) * n**0.5)
    fit = fl.fit(x=x, y=y, se="hac")
    assert fit.std_error[1:] == near(true, 0.05)
    assert fl.fit(x=x, y=y, se=fl.HAC(fit.details.lags)).std_error[1] < 0.85 * true[0]


@pytest.mark.parametrize(
    ("options", "in_summary", "in_solution"),
    [
        ({"se": "hac"}, "small-sample correction", "scaled to be unbiased"),
        ({"error_cov": fl.AR1()}, "by REML", "restricted maximum likelihood"),
    ],
)
def test_the_method_is_named(options, in_summary, in_solution):
    x, y = series(30)
    fit = fl.fit(x=x, y=y, **options)
    assert in_summary in said(fit)
    assert in_solution in said(fit.explain())
    for textbook in {"se": fl.HAC(3)}, {"error_cov": fl.AR1(0.5)}:
        assert in_summary not in said(fl.fit(x=x, y=y, **textbook))


@pytest.mark.parametrize(
    ("options", "n", "rho"), [({"error_cov": fl.AR1()}, 20, 0.8), ({"se": fl.HAC()}, 30, 0.5)]
)
def test_the_interval_for_a_trend_covers(options, n, rho):
    slope, _ = coverage_serial.coverage(options, "trending", n, rho, 400)
    assert slope == near(0.95, abs=0.04)
