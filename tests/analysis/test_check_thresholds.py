"""Each check warns just past its documented threshold, and its advice fits the fault."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.stats.diagnostic import het_breuschpagan
from support import BASE, X, checks, near, said, warned, with_p_value

import fitline as fl


def sample(n):
    """An even x, and normal errors that have no outliers and no trend in size."""
    quantiles = stats.norm.ppf((np.arange(n) + 0.5) / n)
    return np.linspace(1, 9, n), np.random.default_rng(3).permutation(quantiles)


def ols(y, *columns):
    return sm.OLS(y, np.column_stack([np.ones(len(y)), *columns])).fit()


def curvature(x, y):
    line, parabola = ols(y, x), ols(y, x, x**2)
    return parabola.compare_f_test(line)[1], 1 - parabola.ssr / line.ssr


def uneven_scatter(x, y):
    line = ols(y, x)
    variances = ols(line.resid**2, x).fittedvalues
    return het_breuschpagan(line.resid, line.model.exog)[1], variances.std() / variances.mean()


def correlation(x, y):
    e = ols(y, x).resid
    before = np.r_[0, e[:-1]]
    return stats.chi2.sf(len(e) * ols(e, x, before).rsquared, 1), abs(e @ before) / (e @ e)


def skewness(x, y):
    w, p = stats.shapiro(ols(y, x).get_influence().resid_studentized_internal)
    return p, 1 - w


# The errors with a fault of strength k; its p-value and size; the size that matters.
FAULTS = {
    "linearity": (lambda x, e, k: e + k * (x - 5) ** 2 / 4, curvature, 0.05),
    "equal_variance": (lambda x, e, k: e * x**k, uneven_scatter, 0.22),
    "independence": (lambda x, e, k: e - k * np.roll(e, 1), correlation, 0.1),
    "normality": (lambda x, e, k: e + k * np.abs(e), skewness, 0.02),
}


def planted(check, n, figure, target):
    """Data whose fault has this p-value (figure 0) or this size (figure 1)."""
    (fault, measure, _), (x, e) = FAULTS[check], sample(n)
    k = optimize.brentq(lambda k: measure(x, fault(x, e, k))[figure] - target, 0, 1, xtol=1e-6)
    return {"x": x, "y": x + fault(x, e, k)}


@pytest.mark.parametrize("check", FAULTS)
@pytest.mark.parametrize(("p", "status"), [(0.009, "warning"), (0.011, "ok")])
def test_a_large_fault_must_be_significant(check, p, status):
    found = checks(fl.fit("y ~ x", planted(check, 70, 0, p)))[check]
    assert (found["p_value"], found["status"]) == (near(p, 1e-3), status)
    assert "too small" not in found["advice"]


@pytest.mark.parametrize("check", FAULTS)
@pytest.mark.parametrize(("times", "status"), [(1.05, "warning"), (0.95, "ok")])
def test_a_significant_fault_must_be_large(check, times, status):
    found = checks(fl.fit("y ~ x", planted(check, 1000, 1, times * FAULTS[check][2])))[check]
    assert found["p_value"] < 0.01 and found["status"] == status
    assert ("too small" in found["advice"]) == (status == "ok")


@pytest.mark.parametrize(("p", "status"), [(0.001, "ok"), (0.049, "ok"), (0.051, "warning")])
def test_the_relation_is_judged_at_five_percent(p, status):
    found = checks(fl.fit("y ~ x", with_p_value(p)))["relation"]
    assert found["status"] == status and "too small" not in found["advice"]
    assert ("no curve and no drift" in found["advice"]) == (status == "warning")


@pytest.mark.parametrize(("vif", "status"), [(9.9, "ok"), (10.1, "warning")])
def test_collinearity_is_a_vif_over_ten(vif, status):
    a, b, c, y = np.linalg.qr(np.vander(np.arange(12), 5, increasing=True))[0].T[1:]
    data = {"a": a + 3, "b": a * (vif - 1) ** 0.5 + b, "c": c, "y": y}
    found = checks(fl.fit("y ~ a + b + c", data))["collinearity"]
    assert (found["statistic"], found["status"]) == (near(vif), status)
    assert ("a, b." in found["advice"]) == ("ridge" in found["advice"]) == (status == "warning")


def test_dependent_terms_are_named():
    found = warned(fl.fit("y ~ x + z + w", BASE | {"w": 2 * X}))["collinearity"]
    assert "exactly dependent: x, w." in found


@pytest.mark.parametrize(("p", "status"), [(0.009, "warning"), (0.011, "ok")])
def test_an_outlier_is_judged_by_bonferroni_s_test(p, status):
    x, e = sample(20)
    others = ols(np.delete(e, 6), np.delete(x, 6)).get_prediction([1, x[6]])
    e[6] = others.predicted[0] - stats.t.isf(p / 2 / 20, 17) * others.se_obs[0]
    found = checks(fl.fit(x=x, y=5 * x + e))["outliers"]
    assert (found["p_value"], found["status"]) == (near(p), status)
    assert ("Row 7" in found["advice"] and "same conclusions" in found["advice"]) == (p < 0.01)


@pytest.mark.parametrize(("cook", "status"), [(0.95, "ok"), (1.05, "warning")])
def test_a_far_row_is_influential_above_a_cook_s_distance_of_one(cook, status):
    x, e = sample(20)
    x[0], first = 25, np.eye(20)[0]

    def distance(shift):
        return ols(e + shift * first, x).get_influence().cooks_distance[0][0]

    on_the_line = -ols(e, x).get_influence().resid_press[0]
    shift = optimize.brentq(lambda shift: distance(shift) - cook, on_the_line, 50)
    found = checks(fl.fit(x=x, y=x + e + shift * first))["influence"]
    assert (found["statistic"], found["status"]) == (near(cook), status)
    assert "common with so few rows" not in found["advice"]


def test_the_end_of_a_short_even_series_is_not_blamed():
    y = X + np.array([0.1, -0.1, 0.1, 0, -0.2, 0.5])
    assert ols(y, X).get_influence().cooks_distance[0].max() > 1
    found = checks(fl.fit(x=X, y=y))["influence"]
    assert found["status"] == "ok" and "common with so few rows" in found["advice"]


def test_the_best_of_several_curves_has_bonferroni_s_p_value():
    x, e = sample(40)
    z = np.random.default_rng(0).normal(size=40)
    y = x + z + z**2 / 2 + e
    plane = ols(y, x, z)
    curves = x**2, z**2, (plane.fittedvalues - y.mean()) ** 2
    f, p, _ = max(ols(y, x, z, curve).compare_f_test(plane) for curve in curves)
    found = checks(fl.fit(x=np.c_[x, z], y=y))["linearity"]
    assert [found["statistic"], found["p_value"]] == near([f, 3 * p])


@pytest.mark.parametrize(
    ("formula", "mean", "advice"),
    [
        ("y ~ x + x^2", lambda x, z: (x - 5) ** 3, r"\+ x\^3"),
        ("y ~ x + z", lambda x, z: x + 5 * z**2, r"\+ z\^2"),
        ("y ~ log(x)", lambda x, z: 9 * np.log(x) ** 2, r"\+ log\(x\)\^2"),
        ("y ~ x + z", lambda x, z: (x + 2 * z) ** 2, "interaction"),
    ],
)
def test_the_advice_names_the_term_that_is_missing(formula, mean, advice):
    x, e = sample(80)
    z = np.random.default_rng(0).uniform(-2, 2, 80)
    found = warned(fl.fit(formula, {"x": x, "z": z, "y": mean(x, z) + e}))
    assert re.search(advice, found["linearity"])


@pytest.mark.parametrize(
    ("start", "power", "advice"),
    [(0, 0.5, '"1/x"'), (0, 1, '"1/x^2"'), (0, -1, "hc3"), (5, 1, "*x)^2")],
)
def test_the_advice_on_weights_follows_the_scatter(start, power, advice):
    x, e = sample(600)
    found = warned(fl.fit("y ~ x", {"x": x - start, "y": x + e * x**power}))
    assert advice in found["equal_variance"]


@pytest.mark.parametrize(
    ("check", "options", "status"),
    [
        ("equal_variance", {"se": "hc3"}, "ok"),
        ("independence", {"se": "hc3"}, "warning"),
        ("independence", {"se": fl.HAC()}, "ok"),
        ("linearity", {"se": fl.HAC()}, "warning"),
    ],
)
def test_a_fault_that_the_fit_allows_for_is_no_warning(check, options, status):
    x, e = sample(200)
    found = checks(fl.fit(x=x, y=x + FAULTS[check][0](x, e, 1), **options))[check]
    assert found["status"] == status and ("already allow" in found["advice"]) == (status == "ok")


def test_a_symptom_is_traced_to_its_cause():
    x, e = sample(60)
    found = checks(fl.fit(x=x, y=x**2 + e))["independence"]
    assert found["status"] == "ok" and "when the shape is mended" in found["advice"]
    assert "AR1" in warned(fl.fit(x=x, y=x + e + np.roll(e, 1)))["independence"]
    found = warned(fit := fl.fit(x=x, y=x + e + 200 * (x == x[30])))
    assert (
        "normality" not in found and "outliers are set aside" in checks(fit)["normality"]["advice"]
    )
    assert "Outliers may be hiding" in found["relation"]


@pytest.mark.parametrize(
    ("value", "count", "is_code"),
    [
        (-99, 2, True),
        (-200, 2, True),
        (99.9, 2, True),
        (-1e4 - 0.5, 2, True),
        (-999, 1, False),
        (-50, 2, False),
        (-150.5, 2, False),
        (120, 2, False),
    ],
)
def test_a_code_for_missing_repeats_and_looks_like_one(value, count, is_code):
    x, e = sample(15)
    y = 20 + x + e
    y[4 : 4 + count] = value
    found = warned(fl.fit(x=x, y=y))["outliers"]
    assert (f"{value} repeats in y" in found) == is_code


def test_a_repeated_end_that_is_among_the_other_values_is_no_code():
    x, e = sample(30)
    assert "outliers" not in warned(fl.fit(x=np.minimum(92 + x, 99), y=np.minimum(x, 7) + e))


def test_the_checks_end_in_a_verdict():
    x, e = sample(60)
    assert "nothing wrong" in said(fl.fit(x=x, y=x + e).check_summary())
    assert "nothing wrong" in said(fl.fit(x=x, y=e).check_summary())
    assert "could not be checked" in said(fl.fit(x=x, y=2 * x).check_summary())
    text = said(fl.fit("y ~ x", planted("linearity", 70, 0, 0.009)).check_summary())
    assert "warn of the shape" in text and "nothing wrong" not in text
    assert f"(F = {stats.f.isf(0.009, 1, 67):.3g}, p = 0.009)" in text and "= –" not in text


def test_a_negative_code_among_values_that_are_never_negative():
    x, e = sample(40)
    y = np.where(np.arange(40) % 20 == 5, -99, 100 * x + 9 * e)
    assert "-99 repeats in y" in warned(fl.fit(x=x, y=y))["outliers"]
    assert "-99 repeats in y" in warned(fl.fit(x=x, y=y, method="mm"))["outliers"]


def test_a_robust_fit_is_checked_without_its_outliers():
    x, e = sample(60)
    y, kept = x + e + 30 * (x == x[30]), x != x[30]
    found = checks(fl.fit(x=x, y=y, method="huber"))
    assert found["linearity"]["p_value"] == near(curvature(x[kept], y[kept])[0])
    assert found["equal_variance"]["p_value"] == near(uneven_scatter(x[kept], y[kept])[0])
    assert found["normality"]["p_value"] == near(skewness(x[kept], y[kept])[0])


def test_only_mm_excuses_a_row_that_is_far_out_in_x():
    x, e = sample(30)
    data = {"x": np.r_[30, x[1:]], "y": x + e}
    assert "influence" in warned(fl.fit("y ~ x", data, method="huber"))
    assert "influence" not in warned(fl.fit("y ~ x", data, method="mm"))


def test_frequencies_are_checked_as_repeated_rows():
    x, e = sample(24)
    data, counts = {"x": np.rint(x), "y": x + e}, 1 + np.arange(24) % 3
    counted = checks(fl.fit("y ~ x", data, frequencies=counts))
    repeated = checks(fl.fit("y ~ x", {name: v.repeat(counts) for name, v in data.items()}))
    for check in ("linearity", "equal_variance", "normality"):
        assert counted[check]["p_value"] == near(repeated[check]["p_value"])


def test_a_check_that_passes_suggests_no_remedy():
    x, e = sample(60)
    for found in checks(fl.fit(x=x, y=x + e, se=fl.HAC())).values():
        assert not re.search("[Tt]ry |already", found["advice"])
