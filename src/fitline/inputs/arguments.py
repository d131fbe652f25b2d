"""The types of the public arguments. pandas, Arrow and Dask are named by what they can do."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import polars as pl
from numpy.typing import ArrayLike

from fitline.files.options import File

PathLike = str | os.PathLike[str]


class ArrowData(Protocol):
    """A pandas, Polars or Arrow table or column."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class PandasData(Protocol):
    @property
    def iloc(self) -> Any: ...


class DaskFrame(Protocol):
    @property
    def npartitions(self) -> int: ...


# A value for each row: numbers, labels or dates.
Vector = ArrayLike | Sequence[object] | ArrowData | PandasData
Paths = PathLike | Sequence[PathLike]
# Whatever names its own columns.
Table = Paths | File | Mapping[str, Vector] | pl.LazyFrame | ArrowData | PandasData | DaskFrame
# Rows to ask about: a table, or bare values in the order of the model's columns.
NewData = Table | Vector
# A column's name or arithmetic on columns; one number for all rows; or a number for each.
PerRow = str | float | Vector
Names = str | int | Sequence[str | int]
# Rows by their numbers, perhaps with a reason for each.
Excluded = int | Iterable[int] | Mapping[int, str]
# A value for each of some predictors.
Point = Mapping[str, object]
