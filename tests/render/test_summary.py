"""The printed summary says what the numbers say."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import BASE, X, Y, near, said, with_p_value

import fitline as fl


def figures_after(label, text, count=1):
    """The numbers that are printed after a label."""
    words = text.split(f" {label} ", 1)[1].split()[:count]
    return [float(word.rstrip(",;).")) for word in words]


@pytest.mark.parametrize(
    ("p", "options", "alpha", "significant"),
    [
        (0.049, {}, "5%", True),
        (0.051, {}, "5%", False),
        (0.9, {}, "5%", False),
        (0.02, {"level": 0.99}, "1%", False),
        (0.08, {"level": 0.9}, "10%", True),
    ],
)
def test_the_verdict_follows_the_p_value_and_the_level(p, options, alpha, significant):
    fit = fl.fit("y ~ x", with_p_value(p))
    text = said(fit.summary(**options))
    assert f"significant at the {alpha} level" in text and f"p = {p})" in text
    assert ("not significant" not in text) == significant
    assert ("不显著" not in fit.summary(**options, lang="zh")) == significant
    assert ("not rejected" not in said(fit.explain(**options))) == significant


@pytest.mark.parametrize(
    ("formula", "data", "options", "words"),
    [
        ("y ~ x", {"x": X, "y": 0 * X + 3}, {}, "does not vary"),
        ("y ~ 1", BASE, {}, "only the mean"),
        ("y ~ x", {"x": X, "y": 2 * X}, {}, "fits exactly"),
        ("y ~ x", BASE, {"method": "ridge"}, "among the fitted rows"),
        ("y ~ x + z", BASE, {"se": fl.Cluster("g")}, "too few clusters"),
    ],
)
def test_a_fit_with_no_test_claims_no_significance(formula, data, options, words):
    text = said(fl.fit(formula, data, **options))
    assert words in text and "significant" not in text


def test_every_printed_figure_is_under_its_own_name():
    data = pd.DataFrame(with_p_value(0.003))
    text, reference = said(fl.fit("y ~ x", data)), smf.ols("y ~ x", data).fit()
    f, p = reference.fvalue, reference.f_pvalue
    expected = {
        "s =": [reference.scale**0.5],
        "variance =": [reference.scale],
        "r =": [np.corrcoef(data.x, data.y)[0, 1]],
        "R² =": [reference.rsquared],
        "adjusted R² =": [reference.rsquared_adj],
        "log-likelihood =": [reference.llf],
        "(F =": [f],
        "Regression": [1, reference.ess, reference.ess, f, p, stats.f.isf(0.05, 1, 10)],
        "Residual": [10, reference.ssr, reference.scale],
        "Total": [11, reference.centered_tss],
    }
    for label, values in expected.items():
        assert figures_after(label, text, len(values)) == near(values, 5e-5), label
    slope = [reference.params.x, reference.bse.x, f**0.5, p, *reference.conf_int().loc["x"]]
    assert figures_after("x", text.split("Intercept")[1], 6) == near(slope, 5e-5)
    assert f"explains {reference.rsquared:.1%}" in text
    assert "Std. error t p Lower 95% Upper 95%" in text and "F at 5%" in text and "n = 12" in text


def test_a_known_sigma_prints_z_and_chi_squared():
    text = said(fl.fit("y ~ x", BASE, sigma=2).summary(level=0.9))
    assert "Std. error z p Lower 90%" in text and "χ² at 10%" in text and "σ (known) = 2" in text
    assert figures_after("level (χ² =", text) == near(
        [np.polyfit(X, Y, 1)[0] ** 2 * 17.5 / 4], 5e-5
    )


def test_without_a_constant_r_squared_is_called_uncentred_and_explains_nothing():
    text = said(fl.fit("y ~ 0 + x", BASE))
    assert figures_after("uncentred R² =", text) == near([(X @ Y) ** 2 / (X @ X) / (Y @ Y)])
    assert "explains" not in text and "uncentred" not in said(fl.fit("y ~ x", BASE))


@pytest.mark.parametrize(
    ("coef", "equation"),
    [
        ([-3, 2, -0.5], "y = -3 + 2 x - 0.5 z"),
        ([0.25, -0.75, 0.5], "y = 0.25 - 0.75 x + 0.5 z"),
        ([-0.25, 2, 1.5], "y = -0.25 + 2 x + 1.5 z"),
    ],
)
def test_the_equation_keeps_its_signs(coef, equation):
    y = coef[0] + coef[1] * X + coef[2] * BASE["z"]
    assert str(fl.fit("y ~ x + z", BASE | {"y": y})).splitlines()[0] == equation


def test_an_equation_that_is_cut_short_says_so():
    x = np.random.default_rng(0).normal(size=(60, 31))
    assert "+ …" in str(fl.fit(x=x[:, 1:], y=x[:, 0]))
    assert "…" not in str(fl.fit(x=x[:, 1:9], y=x[:, 0]))


def test_a_close_fit_never_reads_as_a_perfect_one():
    y = X + np.array([1, -1, 0, 0, -1, 1]) / 10_000
    text, unexplained = said(fl.fit(x=X, y=y)), 4e-8 / 17.5
    assert 1 - figures_after("R² =", text)[0] == near(unexplained, 0.05)
    assert 1 - float(re.search(r"explains (\S+)%", text)[1]) / 100 == near(unexplained, 0.5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "1/x"}, "weights 1/x"),
        ({"weights": X}, "; weighted;"),
        ({"error_cov": fl.AR1(0.3)}, "rho = 0.3"),
        ({"error_cov": fl.AR1()}, "rho estimated"),
        ({"se": "hc3"}, "HC3"),
        ({"method": fl.Ridge(2)}, "penalty 2 "),
    ],
)
def test_the_summary_names_the_method(options, words):
    assert words in said(fl.fit("y ~ x", BASE, **options))


def test_a_robust_fit_is_printed_beside_least_squares():
    y = Y + 9 * (X == 3)
    fit = fl.fit("y ~ x", {"x": X, "y": y}, method="huber")
    text = said(fit)
    assert "Estimate OLS Std. error" in text and "Sum of sq." not in text
    expected = [fit.coef[0], np.polyfit(X, y, 1)[1], fit.std_error[0]]
    assert figures_after("Intercept", text, 3) == near(expected, 1e-5)


@pytest.mark.parametrize(("level", "words"), [(0.95, "slopes differ"), (0.99, "do not differ")])
def test_the_verdict_on_groups_follows_the_test_of_their_slopes(level, words):
    """The groups mirror each other, so the t of their difference is √2 times that of each."""
    one = with_p_value(0.12)
    data = {"g": ["a"] * 12 + ["b"] * 12, "x": [*one["x"]] * 2, "y": [*one["y"], *-one["y"]]}
    f = 2 * stats.f.isf(0.12, 1, 10)
    assert 0.01 < stats.f.sf(f, 1, 20) < 0.05
    text = said(fl.fit_groups("y ~ x", data, by="g").summary(level))
    assert words in text and figures_after("(F =", text) == near([f], 5e-5)


def test_the_anova_by_term_is_printed_when_asked_for():
    reference = smf.ols("y ~ x + z", pd.DataFrame(BASE)).fit()
    text = said(fl.fit("y ~ x + z", BASE).summary(anova=2)).split("Sum of sq.")[1]
    assert figures_after("z", text, 2) == near([1, reference.tvalues.z**2 * reference.scale], 1e-5)
    assert "Residual 3" in text and "Regression" not in text and "Notes" not in text


def test_a_p_value_too_small_to_hold_is_given_as_a_bound():
    x = np.arange(300.0)
    assert "p < 1e-300" in said(fl.fit(x=x, y=x + np.sin(x)))
