"""Robust, ridge, weighted and autoregressive fits, with the coefficient table."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import HuberRegressor, RidgeCV

import fitline as fl
from benchmarks import data
from benchmarks.timing import best, faster, race, within


def ours(x, y, **options):
    return lambda: fl.fit(x=x, y=y, **options).coefficients()


def with_outliers(y):
    rng = np.random.default_rng(1)
    return y + (rng.random(len(y)) < 0.05) * rng.normal(30, 10, len(y))


def lmrob_seconds(x, y):
    with tempfile.TemporaryDirectory() as folder:
        np.c_[y, x].T.tofile(path := Path(folder, "data"))
        script = f"""values <- readBin("{path}", "double", {y.size + x.size})
        d <- as.data.frame(matrix(values, {len(y)}))
        cat(min(replicate(3, system.time(summary(robustbase::lmrob(V1 ~ ., d)))[["elapsed"]])))"""
        return float(subprocess.check_output(["Rscript", "-e", script]))


def robust():
    x, y = data.regression(1_000_000, 10)
    y = with_outliers(y)
    standard = (x - x.mean(axis=0)) / x.std(axis=0)  # where its optimiser is quickest
    modified, huber, sklearn, statsmodels = best(
        ours(standard, y, method="modified"),
        ours(standard, y, method="huber"),
        lambda: HuberRegressor().fit(standard, y),
        lambda: data.statsmodels_table(sm.RLM(y, sm.add_constant(standard)).fit()),
    )
    yield faster("Modified, 1,000,000 × 10, 5% outliers", modified, "`HuberRegressor`", sklearn, 5)
    yield faster("Huber, the same", huber, "`HuberRegressor`", sklearn, 3)
    yield faster("Huber, the same", huber, "statsmodels `RLM`", statsmodels, 25)
    if shutil.which("Rscript"):
        x, y = x[:100_000], y[:100_000]
        (mm,) = best(ours(x, y, method="mm"))
        yield faster("MM, 100,000 × 10", mm, "R `lmrob`", lmrob_seconds(x, y), 4)


def linear():
    x, y = data.regression(1_000_000, 10)
    yield race(
        "Ridge with the penalty chosen, 1,000,000 × 10",
        ours(x, y, method="ridge"),
        "`RidgeCV`, 50 penalties",
        lambda: RidgeCV(np.geomspace(1e-3, 1e6, 50)).fit(x, y),
        30,
    )
    frame = data.frame(x, y)
    yield race(
        "HC3, the same",
        lambda: fl.fit(data=frame, y="y", se="hc3").coefficients(),
        "polars-ds",
        lambda: frame.select(data.polars_ds_report(10, std_err="hc3")),
        1.5,
    )
    weights = np.random.default_rng(2).uniform(1, 5, len(y))
    yield race("Weighted, the same", ours(x, y, weights=weights), "our OLS", ours(x, y), 2, within)
    ar1 = ours(x, y, error_cov=fl.AR1(0.5))
    yield race("AR(1) with rho given, the same", ar1, "our OLS", ours(x, y), 2, within)


def rows():
    yield from robust()
    yield from linear()
