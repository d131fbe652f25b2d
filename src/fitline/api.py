"""The functions that make a `Fit`."""

import numbers
from collections.abc import Sequence
from typing import Any

import polars as pl

from fitline.analysis import compare as comparison
from fitline.design.model import Model
from fitline.design.specify import from_formula, from_names
from fitline.errors import ModelError
from fitline.estimate.fitting import Options, estimate_model
from fitline.result import Fit
from fitline.sources.files.options import File
from fitline.sources.inputs import open_arrays
from fitline.sources.opening import open_source
from fitline.sources.source import Source


def fit(
    formula: str | None = None,
    data: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    degree: int = 1,
    intercept: bool = True,
    sigma: float | None = None,
) -> Fit:
    """Fit a linear model, given as a formula, by column names, or as arrays.

    >>> fit(x=[1, 2, 3], y=[3, 5, 7]).coef
    array([1., 2.])

    Args:
        formula: Such as `"y ~ a + log(b) + g"`.
        data: A path or `read(...)`; a pandas, Polars or Arrow table; or a dict of columns.
        y: The response's column or, without `data`, its n values.
        x: The predictors' columns (by default all others) or, without `data`, an n × p array.
        degree: Adds powers of each numeric x, up to this one.
        intercept: Whether the model has one.
        sigma: The errors' SD, if it is known: z and χ² then replace t and F.
    """
    source, x, y, formula = _inputs(formula, data, x, y)
    model = _model(formula, source, x, y, degree, intercept)
    return Fit(*estimate_model(model, source, Options(sigma=sigma)))


def read(
    path: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    missing: Any = (),
    dates: str | None = None,
) -> File:
    """Describe a file where the defaults need help. Nothing is read until a fit does.

    Args:
        path: The file, or `-` for standard input.
        sheet: A workbook's sheet, by name or by its position from 1.
        encoding: Such as `"gbk"` or `"cp1252"`.
        separator: One character, `"tab"`, or `"space"` for runs of spaces.
        decimal: `"."` or `","`.
        header_row: The row with the column names, from 1; 0 if there is none.
        missing: A further missing-value code, or several. Numbers match by value.
        dates: `"dmy"`, `"mdy"` or `"ymd"`, for dates such as 01/02/2024.
    """
    codes = [missing] if isinstance(missing, str | numbers.Number) else missing
    codes = tuple(str(code).strip() for code in (() if codes is None else codes))
    return File(path, sheet, encoding, separator, decimal, header_row, codes, dates)


def compare(*fits: Fit) -> pl.DataFrame:
    """A row for each fit, with the F test against the one before it.

    The test is null unless the two are nested and were fitted to the same rows.
    """
    if not fits or not all(isinstance(one, Fit) for one in fits):
        raise ModelError("compare takes fits: compare(small, large).")
    return comparison.compare([comparison.Candidate(one._estimate, one._rows) for one in fits])


def _inputs(formula: Any, data: Any, x: Any, y: Any) -> tuple[Source, Any, Any, str | None]:
    if data is None and formula is not None and not (isinstance(formula, str) and "~" in formula):
        formula, data = None, formula  # fit(table, y=...) can only mean one thing
    if formula is not None and not isinstance(formula, str):
        raise ModelError('The formula comes first and the data second: fit("y ~ x", data).')
    if data is not None:
        return open_source(data), x, y, formula
    if formula is not None or x is None or y is None or isinstance(y, str):
        raise ModelError('There is no data. Call fit("y ~ x", data), or fit(x=X, y=y) with arrays.')
    return *open_arrays(x, y), None


def _model(
    formula: str | None, source: Source, x: Any, y: Any, degree: int, intercept: bool
) -> Model:
    if formula is None:
        response = _names(y) or [None]
        if len(response) > 1:
            raise ModelError("y must be one column. Fit each response on its own.")
        return from_names(response[0], _names(x), degree, intercept, source)
    if x is not None or y is not None or degree != 1 or not intercept:
        raise ModelError(
            "A formula is the whole model, so it cannot go with y, x, degree or intercept. "
            'Write powers as "y ~ x + x^2", and no intercept as "y ~ 0 + x".'
        )
    return from_formula(formula, source)


def _names(given: Any) -> Any:
    if given is None:
        return None
    names: Sequence[Any] = [given] if isinstance(given, str | int) else list(given)
    if not all(isinstance(name, str | int) for name in names):
        raise ModelError("With data, y and x are names of its columns. Pass arrays without data.")
    return [str(name) for name in names]
