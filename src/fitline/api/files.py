"""Reading and writing."""

import numbers
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from fitline.api.fit import Fit
from fitline.render import export as tables
from fitline.render.files import PathLike
from fitline.sources.files.options import File
from fitline.storage import model_file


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
    on_cluster: bool = False,
) -> File:
    """Describe a file where the defaults need help. Nothing is read until a fit does.

    Args:
        path: A file, a folder, a glob, a list of them, or `-` for standard input.
        sheet: A workbook's sheet, by name or by its position from 1.
        encoding: Such as `"gbk"` or `"cp1252"`.
        separator: One character, `"tab"`, or `"space"` for runs of spaces.
        decimal: `"."` or `","`.
        header_row: The row with the column names, from 1; 0 if there is none.
        missing: A further missing-value code, or several. Numbers match by value.
        dates: `"dmy"`, `"mdy"` or `"ymd"`, for dates such as 01/02/2024.
        on_cluster: Have the workers of the current Dask client read the files.
    """
    codes = [missing] if isinstance(missing, str | numbers.Number) else missing
    codes = tuple(str(code).strip() for code in (() if codes is None else codes))
    return File(path, sheet, encoding, separator, decimal, header_row, codes, dates, on_cluster)


def load(path: PathLike) -> Fit:
    """Open a model that `Fit.save` wrote. Nothing in the file is executed."""
    return Fit(model_file.load(Path(path)))


def export(table: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike) -> None:
    """Write a result table, or blocks of one, in the format that the name ends with."""
    tables.export([table] if isinstance(table, pl.DataFrame) else table, path)
