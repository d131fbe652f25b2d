"""Opening models and writing tables."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from fitline.api.fit import Fit
from fitline.inputs.arguments import PathLike
from fitline.render import export as tables
from fitline.storage import model_file


def load(path: PathLike) -> Fit:
    """Open a model that `Fit.save` wrote. Nothing in the file is executed."""
    return Fit(model_file.load(Path(path), try_out=lambda model: Fit(model).summary()))


def export(table: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike) -> None:
    """Write a result table, or blocks of one, in the format that the name ends with."""
    tables.export([table] if isinstance(table, pl.DataFrame) else table, path)
