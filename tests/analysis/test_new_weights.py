"""Every question takes a new observation's weight by the same rule."""

import numpy as np
import pytest

import fitline as fl
from fitline.errors import ModelError

X = np.arange(1.0, 13)
DATA = {"x": X, "y": 2 * X + np.random.default_rng(0).normal(0, 0.2, len(X))}


@pytest.mark.parametrize("fitted", [None, "1/x"])
@pytest.mark.parametrize("given", [None, 4, "2 * 2", "1/x^2"])
def test_calibration_and_control_invert_the_prediction_interval(fitted, given):
    fit = fl.fit("y ~ x", DATA, weights=fitted)
    low, high = (
        fit.predict([3.0], weights=given)["lower"][0],
        fit.predict([9.0], weights=given)["upper"][0],
    )
    assert fit.calibrate(low, weights=given)["upper"][0] == pytest.approx(3)
    window = fit.control(low, high, weights=given)
    assert (window["lower"][0], window["upper"][0]) == pytest.approx((3, 9))


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.predict([3.0], weights="scale(x)"),
        lambda fit: fit.control(5, 15, weights="scale(x)"),
        lambda fit: fit.calibrate(5.0, weights="scale(x)"),
        lambda fit: fit.calibrate(5.0, weights="scale(y)"),
    ],
)
def test_a_new_weight_cannot_learn_from_the_new_rows(ask):
    with pytest.raises(ModelError, match="Write the numbers in"):
        ask(fl.fit("y ~ x", DATA))


def test_weighted_readings_that_are_all_missing_have_no_answer_on_a_curve():
    fit = fl.fit("y ~ x + x^2", DATA, weights="1/y^2")
    assert fit.calibrate([np.nan, np.nan])["status"].to_list() == [None, None]
