"""Tables in memory, read in place: pandas, Polars, Arrow, dicts and NumPy."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.messages import listing, quote
from fitline.numerics import Array
from fitline.sources.block import Block, Kind, Request
from fitline.sources.columns import Sliceable, fill, kind_of, label_of
from fitline.sources.source import SAMPLE_ROWS, Source

_SHARED_TYPES = frozenset([pl.Float64, pl.Float32, pl.Int64, pl.Int32])  # NumPy needs no copy


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


class MemorySource(Source):
    """Columns are looked at only when a model uses them."""

    def __init__(self, table: Any, grid: Array | None = None, first_row: int = 1) -> None:
        """`grid` is the matrix whose columns are the table's first, if there is one."""
        self._table, self._grid, self._first_row = table, grid, first_row
        self._keys = list(table if isinstance(table, Mapping) else table.columns)
        self.columns = tuple(map(str, self._keys))
        self._key_of = dict(zip(self.columns, self._keys, strict=True))
        self._converted: dict[str, Sliceable] = {}
        self._kinds: dict[str, Kind] = {}

    def as_dict(self) -> dict[str, Any]:
        return {name: self._table[self._key_of[self.resolve(name)]] for name in self.columns}

    def kind(self, column: str) -> Kind:
        if column not in self._kinds:
            values = self._column(column)
            kind = kind_of(values[:0], column)
            self._kinds[column] = kind
        return self._kinds[column]

    def check_category(self, column: str) -> None:
        _refuse_mistyped_numbers(self._column(column)[:SAMPLE_ROWS], column)

    def level_order(self, column: str) -> tuple[str, ...] | None:
        dtype = self._column(column)[:0].dtype
        return tuple(dtype.categories) if isinstance(dtype, pl.Enum) else None

    def blocks(self, request: Request) -> Iterator[Block]:
        length = self._length(request)
        for start in range(0, max(length, 1), request.rows):
            yield self._block(request, range(start, min(start + request.rows, length)))

    def sample(self, request: Request) -> tuple[Block, bool]:
        length = self._length(request)
        step = max(1, -(-length // SAMPLE_ROWS)) | 1  # odd, so as not to fall in with a pattern
        return self._block(request, range(0, length, step)), step == 1

    def _block(self, request: Request, positions: range) -> Block:
        part = slice(positions.start, positions.stop, positions.step)
        parts = {name: self._converted[name][part] for name in request.numbers + request.labels}
        rows = range(
            positions.start + self._first_row, positions.stop + self._first_row, positions.step
        )
        block = Block(positions, rows)
        grid = self._grid
        if grid is not None and request.numbers[: grid.shape[1]] == self.columns[: grid.shape[1]]:
            block.grid = grid[part]
        if request.carry:
            block.carried = pl.DataFrame({name: self._column(name)[part] for name in self.columns})
        return fill(block, request, parts)

    def _column(self, name: str) -> Sliceable:
        if name not in self._converted:
            self._converted[name] = as_column(self._table[self._key_of[name]], name)
        return self._converted[name]

    def _length(self, request: Request) -> int:
        names = request.numbers + request.labels or self.columns[:1]
        lengths = {name: len(self._column(name)) for name in names}
        if len(set(lengths.values())) > 1:
            counts = listing(f"{quote(name)}: {length}" for name, length in lengths.items())
            raise DataError("column_lengths", lengths=counts)
        if isinstance(self._table, Mapping):
            check_indexes({name: self._table[self._key_of[name]] for name in names})
        return next(iter(lengths.values()), 0)


def check_indexes(values: Mapping[str, Any]) -> None:
    """Rows are paired by position, which is only safe where pandas would pair them so too."""
    if "pandas" not in sys.modules:
        return
    indexed = [(name, value.index) for name, value in values.items() if is_pandas(value)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise DataError("indexes_disagree", first=quote(indexed[0][0]), second=quote(name))


def as_column(values: Any, name: str) -> Sliceable:
    """A view of any vector, copied only if it holds Python objects."""
    if type(values) is not np.ndarray:
        if isinstance(values, pl.Series):
            plain = values.dtype in _SHARED_TYPES and values.n_chunks() == 1
            return values.to_numpy() if plain and not values.has_nulls() else values
        if is_pandas(values) and values.ndim == 1:
            return _from_pandas(values, name)
        if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
            return pl.Series(values)
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(object), np.nan)
        elif isinstance(values, list | tuple):
            values = _from_sequence(values)
    array = np.atleast_1d(np.asarray(values))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind in "cV":
        raise DataError("not_a_vector", name=quote(name), shape=array.shape, type=array.dtype)
    if array.dtype.kind in "fiu":
        return array
    if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] not in ("ms", "us", "ns"):
        array = array.astype(f"{array.dtype.kind}8[ms]")
    return pl.Series(array) if array.dtype.kind in "bmM" else _from_objects(array.tolist(), name)


def _from_sequence(values: list[Any] | tuple[Any, ...]) -> Array:
    objects = np.array(values, dtype=object)
    return np.array(values) if set(map(type, values)) <= {int, float} else objects


def _from_pandas(series: Any, name: str) -> Sliceable:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return as_column(series.values, name)
    if dtype.name == "category":
        levels = [label_of(level) for level in dtype.categories]
        codes = pl.Series(series.cat.codes.to_numpy()).replace(-1, None)
        return pl.Series(levels, dtype=pl.Enum(list(dict.fromkeys(levels)))).gather(codes)
    if hasattr(series.array, "__arrow_array__") and "pyarrow" in sys.modules:
        return pl.Series(series.array.__arrow_array__())
    if dtype.kind == "M":
        return as_column(series.dt.tz_convert(None).values, name)
    if dtype.kind == "f":
        return series.to_numpy(dtype=float, na_value=np.nan)  # type: ignore[no-any-return]
    return _from_objects(series.to_numpy(dtype=object, na_value=None).tolist(), name)


def _from_objects(values: list[Any], name: str) -> pl.Series:
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    values = [None if isinstance(value, float) and value != value else value for value in values]
    types = set(map(type, values)) - {type(None)}
    if str in types and len(types) > 1:
        values = [None if value is None else label_of(value) for value in values]
    try:
        if len(types) > 1 and str not in types and all(hasattr(t, "__float__") for t in types):
            values = [None if value is None else float(value) for value in values]
        series = pl.Series(values)
        return series.cast(pl.Float64) if series.dtype == pl.Int128 else series
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        raise DataError(
            "mixed_types", column=quote(name), types=listing(t.__name__ for t in types)
        ) from None


def _refuse_mistyped_numbers(cells: pl.Series, column: str) -> None:
    """One typo makes other readers load a number column as text; it is no category."""
    if not isinstance(cells, pl.Series) or cells.dtype != pl.String:
        return
    filled = cells.is_not_null()
    numeric = cells.str.strip_chars().cast(pl.Float64, strict=False).is_not_null()
    if filled.sum() / 2 < numeric.sum() < filled.sum():
        index = (filled & ~numeric).arg_true()[0]
        raise DataError(
            "mistyped_number", row=index + 1, column=quote(column), cell=quote(cells[index])
        )
