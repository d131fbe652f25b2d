import numpy as np
import pytest

import fitline as fl


@pytest.mark.parametrize(
    ("formula", "sole_predictor", "slope_column", "intercept_and_slope", "linear_in_x"),
    [
        ("y ~ x", "x", 1, True, True),
        ("y ~ 0 + x", "x", 0, False, True),
        ("log(y) ~ scale(x)", "x", 1, True, True),
        ("y ~ log(x)", "x", 1, True, False),
        ("y ~ center(log(x))", "x", 1, True, False),
        ("y ~ x + x^2", "x", None, False, False),
        ("y ~ x:center(x)", "x", 1, True, False),
        ("y ~ x:z", None, 1, True, True),
        ("y ~ x * z + z^2", None, None, False, True),
        ("y ~ x * g", None, None, False, True),
        ("y ~ g", None, None, False, True),
    ],
)
def test_the_senses_of_a_line(
    formula, sole_predictor, slope_column, intercept_and_slope, linear_in_x
):
    x, y, z = np.random.default_rng(0).uniform(1, 2, (3, 12))
    fit = fl.fit(formula, {"x": x, "y": y, "z": z, "g": ["a", "b"] * 6})
    shape = fit._estimate.design.shape
    assert shape.sole_predictor == sole_predictor
    assert shape.slope_column == slope_column
    assert shape.is_intercept_and_slope == intercept_and_slope
    assert shape.is_linear_in("x") == linear_in_x
