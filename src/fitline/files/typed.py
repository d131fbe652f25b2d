"""Parquet and Arrow files, whose columns have types of their own."""

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from fitline.errors import DataError
from fitline.files.options import File
from fitline.sources.lazy import LazySource, reading
from fitline.sources.vectors import from_arrow

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(paths: Sequence[Path]) -> list[dict[str, pl.Series]]:
    """For each file, what folders such as `year=2024` say. A column has one type in them all."""
    found = list(map(_folder_values, paths))
    columns: list[dict[str, pl.Series]] = [{} for _ in paths]
    for name in dict.fromkeys(name for own in found for name in own):
        text = pl.Series(name, [own.get(name) for own in found], pl.String).replace(_NO_VALUE, None)
        typed = [text.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64)]
        typed.append(text.str.to_date("%Y-%m-%d", strict=False))
        # As numbers, sites 007 and 7 would be one.
        same = (
            c
            for c in typed
            if (c.null_count(), c.n_unique()) == (text.null_count(), text.n_unique())
        )
        values = next(same, text)
        for index, own in enumerate(found):
            columns[index] |= {name: values[index : index + 1]} if name in own else {}
    return columns


def _folder_values(path: Path) -> dict[str, str]:
    parts = takewhile(lambda part: "=" in part, reversed(path.absolute().parent.parts))
    pairs = (part.split("=", 1) for part in reversed(list(parts)))
    return {unquote(name): unquote(value) for name, value in pairs}


class TypedFile(LazySource):
    """Polars streams it. PyArrow, where it is installed, tells what Polars drops or cannot read."""

    def __init__(
        self,
        path: Path,
        name: str,
        options: File,
        is_parquet: bool,
        folders: Mapping[str, pl.Series],
    ) -> None:
        kinds = dict(options.kinds or {})
        if options.range or options.transpose or not set(kinds.values()) <= {"text", "number"}:
            raise DataError("typed_file", file=name)
        self._path, self._is_parquet = path, is_parquet
        with reading(name):
            fields = self._arrow_fields()
            self._dictionaries = {f.name: f.type for f in fields if hasattr(f.type, "ordered")}
            frame = self._scanned(fields).cast(
                pl.Schema(
                    {
                        own: pl.String
                        for own, kind in self._dictionaries.items()
                        if "string" not in str(kind.value_type)
                    }
                )
            )
            own = frame.collect_schema() if folders else ()
        named = (pl.lit(values).first() for column, values in folders.items() if column not in own)
        super().__init__(frame.with_columns(named), name, options.missing, kinds)
        self._orders: dict[str, tuple[str, ...] | None] = {}

    def level_order(self, column: str) -> tuple[str, ...] | None:
        declared = super().level_order(column)
        if declared or not getattr(self._dictionaries.get(column), "ordered", False):
            return declared
        if column not in self._orders:
            with reading(self.title):
                dtype = from_arrow(self._arrow_table([column]).column(0)).dtype
            self._orders[column] = tuple(dtype.categories) if isinstance(dtype, pl.Enum) else None
        return self._orders[column]

    def _arrow_fields(self) -> list[Any]:
        if find_spec("pyarrow") is None:
            return []
        saved = (
            pl.read_parquet_metadata(self._path).get("ARROW:schema") if self._is_parquet else None
        )
        if self._is_parquet and not saved:
            return []
        import pyarrow

        if saved:
            return list(pyarrow.ipc.read_schema(pyarrow.py_buffer(base64.b64decode(saved))))
        with pyarrow.ipc.open_file(self._path) as file:
            return list(file.schema)

    def _scanned(self, fields: list[Any]) -> pl.LazyFrame:
        names = Counter(field.name for field in fields)
        is_foreign = any(re.search("tz=[-+]|decimal256", str(field.type)) for field in fields)
        # Nor can it read the gaps that pandas leaves in an Arrow file's categories.
        is_foreign |= not self._is_parquet and any(
            hasattr(f.type, "ordered") and not f.metadata for f in fields
        )
        if is_foreign or len(names) < len(fields):  # it is then held in memory
            table = self._arrow_table(None)
            own = (f.name if names[f.name] == 1 else f"column_{j}" for j, f in enumerate(fields, 1))
            return pl.LazyFrame(dict(zip(own, map(from_arrow, table.columns), strict=True)))
        scan = pl.scan_parquet if self._is_parquet else pl.scan_ipc
        return scan(self._path, glob=False, hive_partitioning=False)

    def _arrow_table(self, columns: list[str] | None) -> Any:
        from pyarrow import feather, parquet

        if self._is_parquet:
            return parquet.ParquetFile(self._path).read(columns)
        return feather.read_table(self._path, columns)
