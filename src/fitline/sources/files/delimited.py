"""Text files, read a few megabytes at a time."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from fitline.errors import DataError
from fitline.messages import Message, note
from fitline.numerics import Array
from fitline.sources.files.dialect import (
    SPACES,
    WIDE_SPACES,
    find_separator,
    split_names,
    split_rows,
)
from fitline.sources.files.grid import HEAD_ROWS, MOST_FILE_COLUMNS, Piece
from fitline.sources.files.options import WIDE_COMMA, File
from fitline.sources.files.records import Records, take_records
from fitline.sources.files.stream import FIRST_BYTES, detect_encoding, text_chunks

MOST_LINE_BYTES = 2**22
_TAIL_BYTES = 2**15  # kept for the last piece, so that it has any footnotes whole
_SNIFFED_BYTES, _FEWEST_LINES = 2**14, 20
_ENCODING_NAMES = {"cp1252": "Windows-1252", "gb18030": "GBK (GB18030)", "big5hkscs": "Big5"}


@dataclass
class TextPiece:
    records: Records
    first: int
    last: bool
    name: str

    @property
    def widths(self) -> Array:
        return self.records.widths

    @property
    def spans_lines(self) -> bool:
        return (
            self.records.outside is not None and self.records.data.count(b"\n") > self.records.count
        )

    def cells(self, width: int) -> pl.DataFrame:
        width = max(width, self.widths.max(initial=1))
        if width > MOST_FILE_COLUMNS:
            raise DataError(
                "row_too_wide",
                file=self.name,
                row=self.first + self.widths.argmax(),
                most=MOST_FILE_COLUMNS,
            )
        # Polars takes the number of columns from the first row, so one is put in front.
        ruler = self.records.separator.encode() * (width - 1) + b"x\n"
        return self._parse(ruler + self.records.data, [pl.String] * width)[1:]

    def stored_numbers(self, column: int, mark: str) -> None:
        return None

    def repeats(self, columns: Sequence[int]) -> Sequence[int]:
        return ()

    def typed(
        self, width: int, types: Mapping[int, type[pl.DataType]], mark: str, markers: Sequence[str]
    ) -> dict[int, pl.Series] | None:
        data = self.records.data
        if self.records.cell_count != width * self.records.count or self.spans_lines:
            return None
        if b"#" in data and (data.startswith(b"#") or b"\n#" in data):
            return None
        if mark == "," and b"." in data:  # Polars would still read a point as a decimal mark
            return None
        wanted = sorted({*types, width - 1})
        try:
            frame = self._parse(
                data,
                [types.get(column, pl.String) for column in range(width)],
                columns=wanted if len(wanted) < width else None,
                decimal_comma=mark == ",",
                null_values=list(markers) or None,
            )
        except pl.exceptions.PolarsError:
            return None
        # With the right number of cells in all, a long row means a short one: a null at its end.
        if frame.to_series(-1).has_nulls() and (self.widths != width).any():
            return None
        return {int(series.name): series for series in frame if int(series.name) in types}

    def _parse(self, data: bytes, types: list[type[pl.DataType]], **options: Any) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            separator=self.records.separator,
            schema={str(column): dtype for column, dtype in enumerate(types)},
            encoding="utf8-lossy",
            **options,
        )


class TextGrid:
    def __init__(self, path: Path, name: str, options: File) -> None:
        self._path, self._name = path, name
        self._encoding = options.encoding or detect_encoding(path, name)
        shown = _ENCODING_NAMES.get(self._encoding, self._encoding)
        guessed = not (options.encoding or self._encoding.startswith("utf"))
        self.notes: tuple[Message, ...] = (note("encoding", encoding=shown),) * guessed
        self.hint = Message("hint.text", encoding=shown)
        self._lines, whole = self._first_lines()
        declared = re.fullmatch(r'"?sep=([ -~\t])"?\W*', self._lines[0], re.IGNORECASE)
        with self._splitting():
            separator = options.separator or (
                declared[1] if declared else find_separator(self._sniffed(options.header_row))
            )
            self._wide = separator == WIDE_COMMA
            if self._wide:
                self._lines = [line.replace(WIDE_COMMA, ",") for line in self._lines]
                separator = ","
            self.separator: str | None = separator
            rows = list(islice(split_rows(self._lines, separator), HEAD_ROWS + 1))
        self.head = [[cell.strip() for cell in row] for row in (rows if whole else rows[:-1])]
        if declared:
            self.head[0] = []

    def names_in(self, row: int, width: int) -> list[str] | None:
        aligned = self.separator in (SPACES, WIDE_SPACES)
        return split_names(self._lines[row], width) if aligned else None

    def pieces(self, skip: int) -> Iterator[Piece]:
        first = 1
        for records, last in self._records():
            skipped = min(max(skip + 1 - first, 0), records.count)
            records = records.after(skipped)
            first += skipped
            if last or records.count:
                yield TextPiece(records, first, last, self._name)
            first += records.count

    def _records(self) -> Iterator[tuple[Records, bool]]:
        assert self.separator is not None
        rest, count = b"", 0
        chunks = chain(text_chunks(self._path, self._name, self._encoding), [b""])
        with self._splitting():
            for chunk, following in pairwise(chunks):
                rest += chunk
                if self._wide:
                    rest = rest.replace(WIDE_COMMA.encode(), b",")
                if len(rest) >= FIRST_BYTES:
                    stop = len(rest) - max(_TAIL_BYTES - len(following), 0)
                    records, taken = take_records(rest, self.separator, stop)
                    rest, count = rest[taken:], count + records.count
                    if len(rest) > MOST_LINE_BYTES + _TAIL_BYTES:
                        raise self._too_long(count + 1)
                    yield records, False
            rest += b"" if rest.endswith(b"\n") else b"\n"
            records, taken = take_records(rest, self.separator, len(rest))
        if taken < len(rest):
            raise DataError("quote_never_closed", file=self._name, row=count + records.count + 1)
        yield records, True

    def _first_lines(self) -> tuple[list[str], bool]:
        """And whether they are all the lines."""
        data, whole = b"", True
        for chunk in text_chunks(self._path, self._name, self._encoding):
            if data.count(b"\n") >= _FEWEST_LINES:
                whole = False
                break
            data += chunk
            if max(map(len, data.split(b"\n"))) > MOST_LINE_BYTES:
                raise self._too_long(data.count(b"\n") + 1)
        if not data.strip():
            raise DataError("empty_file", file=self._name)
        if b"\0" in data[: data.find(b"\n")]:
            raise DataError("binary_or_encoding", file=self._name, encoding=self._encoding)
        return [line.decode(errors="replace") for line in data.splitlines(keepends=True)], whole

    def _sniffed(self, header_row: int | None) -> list[str]:
        """Lines from the head, and from further down in case the head is all titles."""
        lines = self._lines[max((header_row or 1) - 1, 0) : HEAD_ROWS] or self._lines
        count = max(5, len(lines) * _SNIFFED_BYTES // sum(map(len, lines)))
        return [line[: _SNIFFED_BYTES * 8] for line in lines[:count] + lines[count:][-count // 2 :]]

    def _too_long(self, row: int) -> DataError:
        return DataError("line_too_long", file=self._name, row=row, megabytes=MOST_LINE_BYTES >> 20)

    @contextmanager
    def _splitting(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise DataError("cannot_split", file=self._name, reason=error) from None
