"""Correct digits on NIST's Statistical Reference Datasets for linear regression."""

import re
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fitline as fl

NAMES = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NAMES += [f"Wampler{k}" for k in range(1, 6)]


class Case(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    degree: int
    intercept: bool
    coef: np.ndarray
    std_error: np.ndarray

    @property
    def columns(self):
        return np.hstack([self.x**k for k in range(1, self.degree + 1)])


def load(folder, name):
    lines = (Path(folder) / f"{name}.dat").read_text().splitlines()
    certified = [line.split() for line in lines if re.match(r"\s+B\d+\s+\S+\s+\S+\s*$", line)]
    data = np.loadtxt(lines[60:])
    intercept = certified[0][0] == "B0"
    degree = (len(certified) - intercept) // (data.shape[1] - 1)
    values = np.array([line[1:] for line in certified], dtype=float)
    return Case(data[:, 1:], data[:, 0], degree, intercept, *values.T)


def digits(values, certified):
    """NIST's log relative error, for the worst value; absolute where the certified one is 0."""
    errors = np.abs(np.asarray(values) - certified) / np.where(certified == 0, 1, np.abs(certified))
    return float(np.clip(-np.log10(np.nan_to_num(errors, nan=1).max() + 1e-300), 0, 15)) + 0.0


def with_fitline(case):
    fit = fl.fit(x=case.x, y=case.y, degree=case.degree, intercept=case.intercept)
    return fit.coef, fit.std_error


def with_statsmodels(case):
    import statsmodels.api as sm

    fit = sm.OLS(case.y, sm.add_constant(case.columns) if case.intercept else case.columns).fit()
    return fit.params, fit.bse


def with_sklearn(case):
    from sklearn.linear_model import LinearRegression

    fit = LinearRegression(fit_intercept=case.intercept).fit(case.columns, case.y)
    return [fit.intercept_] * case.intercept + list(fit.coef_), None


def with_polars_ds(case):
    import polars as pl
    import polars_ds as pds

    frame = pl.DataFrame(case.columns)
    report = pds.lin_reg_report(*frame.columns, target="y", add_bias=case.intercept)
    table = frame.with_columns(y=case.y).select(report).to_series().struct.unnest()
    return [np.roll(table[name].to_numpy(), int(case.intercept)) for name in ("beta", "std_err")]


def with_r(case):
    script = f"""d <- read.table("stdin"); f <- lm(V1 ~ . {"" if case.intercept else "- 1"}, d)
    cat(sprintf("%.17g", c(coef(f), sqrt(diag(vcov(f))))))"""
    rows = "\n".join(" ".join(map(repr, line)) for line in np.c_[case.y, case.columns].tolist())
    out = subprocess.run(["Rscript", "-e", script], input=rows, capture_output=True, text=True)
    return np.array(out.stdout.replace("NA", "nan").split(), dtype=float).reshape(2, -1)


def table(folder):
    tools = {
        "fitline": with_fitline,
        "statsmodels": with_statsmodels,
        "scikit-learn": with_sklearn,
        "polars-ds": with_polars_ds,
    } | ({"R `lm`": with_r} if shutil.which("Rscript") else {})
    yield "| Set | " + " | ".join(tools) + " |"
    yield "|---" * (len(tools) + 1) + "|"
    for name in NAMES:
        case, cells = load(folder, name), []
        for tool in tools.values():
            with warnings.catch_warnings(action="ignore"):
                coef, errors = tool(case)
            second = "–" if errors is None else f"{digits(errors, case.std_error):.1f}"
            cells.append(f"{digits(coef, case.coef):.1f} / {second}")
        yield f"| {name} | " + " | ".join(cells) + " |"
