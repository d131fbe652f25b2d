"""Ridge's interval for a new observation, its chosen penalty, and its `vif`."""

import numpy as np
import pytest
from support import BASE, ROOT, near, row

import fitline as fl
from benchmarks import coverage_robust


def collinear(n, count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 1)) + rng.normal(size=(n, count)) / 3
    return x, x[:, 0] + rng.normal(size=n)


@pytest.mark.parametrize("count", [3, 30])
def test_the_sd_pools_the_errors_of_refitting_without_each_row(count):
    x, y = collinear(15, count)
    columns, penalty = np.c_[np.ones(15), x], np.diag([0] + [2] * count)
    squares = total = 0
    for i in range(15):
        others = np.delete(columns, i, axis=0)
        pulls = columns[i] @ np.linalg.solve(others.T @ others + penalty, others.T)
        error, variance = y[i] - pulls @ np.delete(y, i), 1 + pulls @ pulls
        leverage = columns[i] @ np.linalg.solve(columns.T @ columns + penalty, columns[i])
        weight = variance * (1 - leverage) ** 2
        squares, total = squares + weight * error**2 / variance, total + weight
    fit = fl.fit(x=x, y=y, method=fl.Ridge(2, standardize=False))
    assert fit.details.prediction_sd**2 == near(squares / total, 1e-10)


@pytest.mark.parametrize("approximate", [False, True])
def test_with_no_penalty_the_interval_is_that_of_least_squares(approximate):
    ridge, ols = (
        fl.fit("y ~ x", BASE, weights="1/x^2", method=method).predict(9, approximate=approximate)
        for method in (fl.Ridge(0), "ols")
    )
    assert row(ridge, "lower", "upper") == near(row(ols, "lower", "upper"), 1e-10)


@pytest.mark.parametrize(("design", "count"), [("skewed", 3), ("even", 40)])
def test_a_new_observation_is_covered(design, count):
    assert coverage_robust.ridge_coverage(design, 20, count, 400) == near(0.95, 0, 0.035)


def test_the_interval_survives_saving(tmp_path):
    x, y = collinear(20, 3)
    fit = fl.fit(x=x, y=y, method="ridge")
    fit.save(tmp_path / "m.json")
    found = fl.load(tmp_path / "m.json").predict(x)
    assert found.equals(fit.predict(x)) and not found["lower"].null_count()


def test_a_model_of_format_1_says_why_it_has_no_interval():
    old = fl.load(ROOT / "tests" / "reference" / "format_1" / "ridge.json")
    with pytest.warns(fl.FitlineWarning, match="leave-one-out.*Fit it and save it again"):
        found = old.predict({"a": 2, "b": 1, "g": "q"})
    assert row(found, "lower", "upper") == [None, None]


@pytest.mark.parametrize("shape", [(30, 4), (20_000, 4), (12, 40)])
def test_rounding_does_not_move_the_chosen_penalty(shape):
    x, y = collinear(*shape)
    forwards, backwards = (fl.fit(x=x[::way], y=y[::way], method="ridge") for way in (1, -1))
    assert backwards.details.penalty == near(forwards.details.penalty, 1e-10)


def test_vif_says_that_it_is_of_least_squares():
    x, y = collinear(20, 3)
    with pytest.warns(fl.FitlineWarning, match="of least squares"):
        found = fl.fit(x=x, y=y, method="ridge").vif()
    assert found["vif"].to_numpy() == near(np.linalg.inv(np.corrcoef(x.T)).diagonal())
