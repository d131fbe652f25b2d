"""Seeded data to time on."""

import numpy as np
import polars as pl
import polars_ds as pds


def regression(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) * rng.uniform(1, 10, p) + rng.uniform(-20, 20, p)
    return x, x @ rng.normal(size=p) + 3 * rng.normal(size=n)


def names(p):
    return [f"x{j + 1}" for j in range(p)]


def formula(p):
    return "y ~ " + " + ".join(names(p))


def frame(x, y):
    return pl.DataFrame(dict(zip(names(x.shape[1]), x.T, strict=True)) | {"y": y})


def polars_ds_report(p, **options):
    return pds.lin_reg_report(*names(p), target="y", add_bias=True, **options)


def statsmodels_table(fitted):
    return fitted.params, fitted.bse, fitted.pvalues, fitted.conf_int()
