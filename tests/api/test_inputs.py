"""Every way in gives the same fit, and every bad input a message."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import BASE, X, Y, Z, near, notes

import fitline as fl


def late_level(n=70_000):
    rng = np.random.default_rng(0)
    g = rng.choice(["m", "n"], n).tolist()
    g[-5:], g[7] = ["a"] * 5, None
    x = rng.normal(size=n).tolist()
    x[11] = None
    return pl.DataFrame({"x": x, "k": rng.integers(0, 9, n), "g": g, "y": rng.normal(size=n)})


def saved(writer):
    def save(frame, path):
        getattr(frame, writer)(path)
        return path

    return save


CONTAINERS = {
    "lazy": lambda frame, _: frame.lazy(),
    "chunked": lambda frame, _: pl.concat([frame[:9], frame[9:]], rechunk=False),
    "categorical": lambda frame, _: frame.cast({"g": pl.Categorical}),
    "pandas": lambda frame, _: frame.to_pandas(),
    "pandas objects": lambda frame, _: frame.to_pandas().astype(object),
    "pandas nullable": lambda frame, _: frame.to_pandas().convert_dtypes(),
    "pandas category": lambda frame, _: frame.to_pandas().astype({"g": "category"}),
    "arrow": lambda frame, _: frame.to_arrow(),
    "dict": lambda frame, _: frame.to_dict(as_series=False),
    "csv": saved("write_csv"),
    "parquet": saved("write_parquet"),
    "ipc": saved("write_ipc"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container, tmp_path):
    frame = late_level()
    used = frame.drop_nulls()
    x, k, g, y = (series.to_numpy() for series in used)
    design = np.c_[np.ones(len(x)), x - x.mean(), k, g == "m", g == "n"]
    fit = fl.fit("y ~ center(x) + k + g", CONTAINERS[container](frame, tmp_path / "table"))
    assert fit.terms == ["Intercept", "center(x)", "k", "g[m]", "g[n]"]
    assert fit.coef == near(np.linalg.lstsq(design, y)[0], 1e-9)
    assert "2 rows with a missing value (in g, x)" in notes(fit)


@pytest.mark.parametrize(
    "x",
    [
        np.c_[X, Z],
        np.asfortranarray(np.c_[X, Z], dtype=np.float32),
        np.c_[X, Z].astype(np.int8).tolist(),
        pd.DataFrame(np.c_[X, Z]),
        pa.table({"x1": X, "x2": [decimal.Decimal(v) for v in Z]}),
    ],
)
def test_arrays(x):
    fit = fl.fit(x=x, y=Y)
    assert fit.terms == ["Intercept", "x1", "x2"]
    assert fit.predict([[7, 1]])["fitted"][0] == fit.predict([7, 1])["fitted"][0] == near(13.858190)


def test_masked_values_are_missing():
    assert fl.fit(x=np.ma.masked_equal(X, 3), y=Y).statistics.n == 5


def test_declared_level_order_sets_the_reference():
    frame = pd.DataFrame(BASE).astype({"g": pd.CategoricalDtype(["unused", "b", "a"])})
    assert fl.fit("y ~ g", frame).terms == ["Intercept", "g[a]"]
    assert fl.fit("y ~ C(k)", BASE | {"k": [10, 10, 9, 9, 2.0, 2]}).terms[1:] == ["k[9]", "k[10]"]


def test_dot_and_names():
    assert fl.fit("log(y) ~ . - z", BASE).terms == ["Intercept", "x", "g[b]"]
    fit = fl.fit(data=BASE, y="Y ", x=["x", "g"], degree=2, intercept=False)
    assert fit.terms == ["x", "x^2", "g[a]", "g[b]"]


def test_pandas_is_answered_with_pandas():
    new = pd.DataFrame({"x": [1, None]}, index=["p", "q"])
    answer = fl.fit("y ~ x", BASE).predict(new)
    assert answer.index.tolist() == ["p", "q"]
    assert answer.fitted.tolist() == near([2.038095, np.nan])
    assert answer.extrapolated.isna().tolist() == [False, True]


@pytest.mark.parametrize("n", [40, 50_000])
def test_rows_off_the_pattern_are_flagged_and_fitted_rows_never(n):
    rng = np.random.default_rng(1)
    a = rng.normal(size=n)
    x = np.c_[a, a + rng.standard_t(3, n) / 100]
    fit = fl.fit(x=x, y=rng.normal(size=n))
    assert not fit.predict(x)["extrapolated"].any()
    assert fit.predict([[1, -1], [1, 1]])["extrapolated"].to_list() == [True, False]


def test_a_fit_does_not_change():
    x = X.copy()
    fit = fl.fit(x=x, y=Y)
    x[:] = 0
    assert fit.predict(3)["fitted"][0] == near(6.020952)
    with pytest.raises(ValueError, match="read-only"):
        fit.coef[0] = 1
    with pytest.raises(AttributeError):
        fit.coef = None


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ xx", 'no column "xx". Did you mean "x"'),
        ("y ~ x +", "should come here"),
        ("y ~ (x", "Close the bracket"),
        ("y ~ x z", "backticks"),
        ("y ~ 2*x", "inside I"),
        ("y ~ y", "both the response and a predictor"),
        ("y ~ 0", "no terms"),
        ("g ~ x", 'Row 1, column "g": "a" is not a number'),
        ("y ~ log(g)", "not a number"),
        ("y ~ x^31", "limited to 30"),
        ("y ~ poly(x, 6)", "Too few rows"),
        ("y ~ C(x)", "If it is an ID"),
        ('y ~ C(g, ref="c")', 'Choose ref from "a", "b"'),
        ('y ~ __import__("os")', "not a function"),
        ("y ~ " + "(" * 500 + "x", "Nesting"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.fit(formula, BASE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.fit(x=X, y=Y[:5]), '"x1": 6, "y": 5'),
        (lambda: fl.fit(x=pd.Series(X), y=pd.Series(Y)[::-1]), "indexes"),
        (lambda: fl.fit("y ~ x", {"x": pd.Series(X), "y": pd.Series(Y)[::-1]}), "indexes"),
        (lambda: fl.fit(x=[], y=[]), "no rows"),
        (lambda: fl.fit(x=[None] * 6, y=Y), 'lacks a value in "x1"'),
        (lambda: fl.fit(x=X, y=np.c_[Y, Y]), "one column"),
        (lambda: fl.fit(x=X * 1j, y=Y), "real numbers"),
        (lambda: fl.fit(x=[100, 110, 120, "13O", 140, 150], y=Y), 'Row 4.*"13O"'),
        (lambda: fl.fit(x=X, y=Y).coefficients(95), "between 0 and 1"),
        (lambda: fl.fit(x=X, y=Y).predict(1, level=0), "between 0 and 1"),
        (lambda: fl.fit(x=X, y=Y).contrast({"w": 1}), "Intercept, x1"),
        (lambda: fl.fit(x=X, y=Y).predict([[1, 2]]), "needs 1 col"),
        (lambda: fl.fit(x=X, y=Y, sigma=-1), "above 0"),
        (lambda: fl.fit(x=X, y=Y, degree=0), "whole number"),
        (lambda: fl.fit(x=X * 1e-200, y=Y, degree=2), "Rescale"),
        (lambda: fl.fit("y ~ x", BASE, degree=2), "whole model"),
        (lambda: fl.fit(data=BASE), "which column"),
        (lambda: fl.fit("y ~ x"), "no data"),
        (lambda: fl.fit("y ~ x", "absent.csv"), "absent.csv"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(fl.FitlineError, match=message):
        call()
