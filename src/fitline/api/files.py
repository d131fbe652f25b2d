"""Reading and writing."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from fitline.api.fit import Fit
from fitline.render import export as tables
from fitline.sources.arguments import PathLike, Paths
from fitline.sources.files.options import File
from fitline.storage import model_file


def read(
    path: Paths,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    missing: str | float | Iterable[str | float] | None = (),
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
    given = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else missing
    codes = tuple(str(code).strip() for code in given if code is not None)
    return File(
        path,
        on_cluster,
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header_row=header_row,
        missing=codes,
        dates=dates,
    )


def load(path: PathLike) -> Fit:
    """Open a model that `Fit.save` wrote. Nothing in the file is executed."""
    return Fit(model_file.load(Path(path), try_out=lambda model: Fit(model).summary()))


def export(table: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike) -> None:
    """Write a result table, or blocks of one, in the format that the name ends with."""
    tables.export([table] if isinstance(table, pl.DataFrame) else table, path)
