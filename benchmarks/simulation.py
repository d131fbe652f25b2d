"""Many small fits."""

import numpy as np
import statsmodels.api as sm

import fitline as fl
from benchmarks.timing import race

X = np.linspace(0.05, 1, 20)


def statsmodels_loop():
    rng, design = np.random.default_rng(0), sm.add_constant(X)
    for _ in range(2000):
        y = 1 + 2 * X + rng.normal(size=len(X))
        for model in sm.OLS, sm.RLM:
            model(y, design).fit().conf_int()


def rows():
    yield race(
        "2,000 replications of OLS and Huber, n = 20",
        lambda: fl.simulate(x=X, coef=[1, 2], replications=2000),
        "statsmodels loop",
        statsmodels_loop,
        5,
    )
