"""Calibration and control against closed formulas, and against the band that `predict` gives."""

import re
import warnings

import numpy as np
import pytest
from scipy import stats
from support import BASE, X, Y, near, row

import fitline as fl

SLOPE, INTERCEPT = np.polyfit(X, Y, 1)
S = np.sqrt(np.sum((Y - INTERCEPT - SLOPE * X) ** 2) / 4)


def sd_of_x(x, replicates=1):
    """The SD of an x that is read back from the line, by the delta method."""
    return S / SLOPE * np.sqrt(1 / replicates + 1 / 6 + (x - 3.5) ** 2 / 17.5)


@pytest.mark.parametrize("unit", [1, -1, 0.1])
def test_detection_limits_and_their_signals(unit):
    table = fl.fit(x=X, y=unit * Y).detection_limits(replicates=2, k=2)
    found, t = {(c, limit): x for c, limit, x, _ in table.rows()}, stats.t(4).isf
    assert found["ich", "detection"] == near(3.3 * S / SLOPE)
    assert found["ich", "quantification"] == near(10 * S / SLOPE)
    assert found["din32645", "decision"] == near(t(0.01) * sd_of_x(0, 2))
    quantified = found["din32645", "quantification"]
    assert quantified == near(2 * t(0.005) * sd_of_x(quantified, 2))
    assert table["y"].to_numpy() == near(unit * (INTERCEPT + SLOPE * table["x"].to_numpy()))


@pytest.mark.parametrize("options", [{"alpha": 0.95}, {"beta": 0.95}, {"k": 0}, {"replicates": 0}])
def test_detection_limits_refuse_a_level_in_place_of_a_risk(options):
    with pytest.raises(fl.FitlineError, match=next(iter(options))):
        fl.fit("y ~ x", BASE).detection_limits(**options)


def test_standards_need_one_predictor():
    with pytest.raises(fl.FitlineError, match="one numeric predictor"):
        fl.fit("y ~ x + z", BASE).standards()


def test_standards_of_a_transformed_response_are_in_its_own_units():
    slope, intercept = np.polyfit(X, np.log(Y), 1)
    table = fl.fit("log(y) ~ x", BASE).standards()
    expected = np.c_[X, Y, (np.log(Y) - intercept) / slope]
    assert table["x", "y", "x_calculated"].to_numpy() == near(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_line_s_intervals_rising_or_falling(sign):
    fit, x, t = fl.fit(x=X, y=sign * Y), (9 - INTERCEPT) / SLOPE, stats.t.isf(0.025, 4)
    wald = row(fit.calibrate(sign * 9, interval="wald"), "lower", "upper")
    assert wald == near([x - t * sd_of_x(x), x + t * sd_of_x(x)])
    lower, upper = row(fit.calibrate(sign * 9), "lower", "upper")
    assert [lower + t * sd_of_x(lower), upper - t * sd_of_x(upper)] == near([x, x])


def test_wald_s_interval_on_a_curve_uses_its_slope_there():
    fit = fl.fit("y ~ log(x)", BASE)
    x, lower, upper = row(fit.calibrate(7, interval="wald"), "x", "lower", "upper")
    half = (fit.predict(x)["upper"][0] - 7) / (np.polyfit(np.log(X), Y, 1)[0] / x)
    assert [lower, upper] == near([x - half, x + half])


def test_the_end_standards_are_not_extrapolated():
    readings = INTERCEPT + SLOPE * np.array([0.999, 1, 6, 6.001])
    statuses = fl.fit("y ~ x", BASE).calibrate(readings)["status"].to_list()
    assert statuses == ["extrapolated", "ok", "ok", "extrapolated"]


@pytest.mark.parametrize(
    ("low", "high", "extrapolated"), [(4, 10, False), (0, 10, True), (4, 14, True)]
)
def test_a_window_is_extrapolated_if_either_end_is(low, high, extrapolated):
    assert fl.fit("y ~ x", BASE).control(low, high)["extrapolated"].to_list() == [extrapolated]


@pytest.mark.parametrize(
    ("y", "z", "status"), [(7, 1, "ok"), (7, 3.1, "extrapolated"), (13, 3, "extrapolated")]
)
def test_either_predictor_can_be_out_of_range(y, z, status):
    assert fl.fit("y ~ x + z", BASE).calibrate(y, at={"z": z})["status"].to_list() == [status]


def test_each_unknown_has_its_own_other_predictors_replicates_and_weight():
    fit = fl.fit("y ~ x + z", BASE)
    table = {"y": [5, 7, 9], "z": [2, 1, 2], "w": [1, 4, 0.25]}
    found = fit.calibrate(table, replicates=[1, 2, 3], weights="w")
    weights = np.array(table["w"]) * [1, 2, 3]
    for end, edge in ("x", "fitted"), ("lower", "upper"), ("upper", "lower"):
        band = fit.predict({"x": found[end], "z": table["z"]}, weights=weights)
        assert band[edge].to_list() == near(table["y"])


def test_readings_with_weights_of_their_own_are_averaged_by_them():
    fit = fl.fit("y ~ x", BASE)
    found = fit.calibrate(
        {"signal": [7, 7.2], "s": ["a", "a"]}, column="signal", sample="s", weights=[1, 3]
    )
    assert row(found, "y", "replicates") == near([7.15, 2])
    assert fit.predict(found["lower"], weights=4)["upper"][0] == near(7.15)


@pytest.mark.parametrize(("p", "warns"), [(0.0009, True), (0.0011, False)])
def test_replicates_are_called_discordant_by_an_f_test(p, warns):
    step = S * np.sqrt(stats.f.isf(p, 2, 4))
    with warnings.catch_warnings(record=True, action="always") as caught:
        fl.fit("y ~ x", BASE).calibrate({"y": [7 - step, 7, 7 + step], "s": [1] * 3}, sample="s")
    assert any("differ" in str(warning.message) for warning in caught) == warns


def test_a_limit_that_the_response_cannot_pass_is_no_limit():
    fit = fl.fit("log(y) ~ x", BASE)
    lower, upper, _ = fit.control(-1, 9).row(0)
    assert lower == -np.inf and fit.predict(upper)["upper"][0] == near(9)


def test_the_nearest_miss_is_at_the_centre_of_limits_that_are_too_close():
    centre, sd = Y.mean(), S * np.sqrt(1 + 1 / 6)
    with pytest.warns(fl.FitlineWarning) as caught:
        fl.fit("y ~ x", BASE).control(centre - 2 * sd, centre + 2 * sd)
    half, text = stats.t.isf(0.025, 4) * sd, str(caught[0].message)
    level = np.floor(1000 * (1 - 2 * stats.t.sf(2, 4))) / 10
    figures = [float(figure) for figure in re.findall(r"\d+\.?\d*", text)]
    assert figures == near([95, 3.5, centre - half, centre + half, 2 * half, level], 2e-4)


def test_limits_beyond_a_curve_s_peak_cannot_be_kept_at_any_level():
    fit = fl.fit(x=X, y=Y - (X - 3) ** 2, degree=2)
    with pytest.warns(fl.FitlineWarning, match="at any level"):
        assert fit.control(50, 60).is_empty()


def test_a_transform_that_reverses_the_response_keeps_each_limit_on_its_side():
    fit = fl.fit("I(1/y) ~ x", {"x": X, "y": 1 / Y})
    window = row(fl.fit(x=X, y=Y).control(4, 10), "lower", "upper")
    assert row(fit.control(1 / 10, 1 / 4), "lower", "upper") == near(window)
    assert row(fit.predict(window[0]), "upper") == near([1 / 4])


def test_a_standard_on_an_arch_is_read_back_on_its_own_side():
    x = np.array([1.0, 2, 3, 7, 8, 9])
    found = fl.fit(x=x, y=x * (10 - x) + (Y - 2 * X) / 9, degree=2).standards()
    assert found["x_calculated"].to_numpy() == near(x, abs=0.01)


def test_a_column_of_the_unknowns_is_not_overwritten_by_the_answer():
    found = fl.fit("y ~ x", BASE).calibrate({"y": [7], "status": ["urgent"]})
    assert row(found, "status_input", "status") == ["urgent", "ok"]
