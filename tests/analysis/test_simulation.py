"""Simulated errors have the distribution that was asked for."""

import numpy as np
import pytest
from support import near

import fitline as fl

X = np.linspace(0, 1, 8)
ESTIMATOR = np.linalg.pinv(np.c_[X**0, X])  # the coefficients are this times y
RISING = (1 + 4 * X) ** 2 / np.mean((1 + 4 * X) ** 2)


def simulated(**options):
    settings = {"x": X, "coef": [1, 2], "sigma": 3, "methods": "ols", "replications": 600}
    return fl.simulate(**settings | options)


@pytest.mark.parametrize(
    ("options", "covariance"),
    [
        ({"errors": "unequal"}, np.diag(RISING)),
        ({"rho": 0.8}, 0.8 ** np.abs(np.subtract.outer(range(8), range(8)))),
        ({"outlier_share": 0.2, "outlier_size": 5}, np.eye(8) * (1 + 0.2 * 25)),
    ],
)
def test_the_variance_is_that_of_the_errors_covariance(options, covariance):
    found = simulated(**options)
    variances = 9 * np.diag(ESTIMATOR @ covariance @ ESTIMATOR.T)
    assert found["variance"].to_numpy() == near(variances, 0.18)  # three times √(2 / 600)
    assert (found["bias"].abs() < 3.5 * found["bias_error"]).all()


def test_a_shifted_row_biases_the_fit_by_its_share_of_the_estimator():
    clean, shifted = (simulated(outlier=outlier, replications=20) for outlier in (None, (2, 30)))
    assert (shifted["bias"] - clean["bias"]).to_numpy() == near(30 * ESTIMATOR[:, 1])


def test_the_figures_obey_their_definitions():
    count = 40
    for found in simulated(replications=count, level=0.5).iter_rows(named=True):
        variance, covered = found["variance"], found["coverage"]
        assert found["mse"] == near(found["bias"] ** 2 + variance * (count - 1) / count)
        assert found["bias_error"] == near((variance / count) ** 0.5)
        assert found["coverage_error"] == near((covered * (1 - covered) / (count - 1)) ** 0.5)
        assert covered == near(0.5, abs=0.25) and found["replications"] == count
