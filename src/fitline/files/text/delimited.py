"""Text files, read a few megabytes at a time."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.files.cells import is_value
from fitline.files.grid import HEAD_ROWS, MOST_FILE_COLUMNS, Grid, Piece, Rows, Types
from fitline.files.options import WIDE_COMMA, File
from fitline.files.text.dialect import find_separator
from fitline.files.text.records import Records, take_records
from fitline.files.text.stream import (
    END_OF_FILE,
    FIRST_BYTES,
    MOST_CHUNK_BYTES,
    detect_encoding,
    text_chunks,
)
from fitline.messages import note, quote

MOST_LINE_BYTES = 2**22
_TAIL_BYTES = 2**15  # kept for the last piece, so that it has any footnotes whole
_SNIFFED_BYTES, _FEWEST_LINES = 2**14, 20
_ENCODING_NAMES = {"cp1252": "Windows-1252", "gb18030": "GBK (GB18030)", "big5hkscs": "Big5"}
_MARKUP = {"XML": r"<\?xml", "HTML": r"<(?:!doctype|html|table|meta|head|body|div|style)\b"}


class TextPiece(NamedTuple):
    records: Records
    numbers: range
    last: bool
    name: str

    def rows(self, width: int) -> Rows:
        widths = self.records.widths
        width = max(width, int(widths.max(initial=1)))
        if width > MOST_FILE_COLUMNS:
            row = self.numbers[widths.argmax()]
            raise DataError("row_too_wide", file=self.name, row=row, most=MOST_FILE_COLUMNS)
        cells = self._parse([pl.String] * width)
        rows = Rows(np.arange(self.numbers.start, self.numbers.stop), cells, widths, self.last)
        if self.records.spans_lines:
            self._check_quotes(rows)
        return rows

    def typed(self, width: int, types: Types, mark: str, markers: Sequence[str]) -> Rows | None:
        records, data = self.records, self.records.data
        if (
            records.cell_count != width * records.count
            or records.spans_lines
            or max(types) >= width
        ):
            return None
        if mark == "," and b"." in data:  # Polars would still read a point as a decimal mark
            return None
        dtypes = [types.get(column, pl.String) for column in range(width)]
        wanted = sorted({*types, width - 1})
        try:
            cells = self._parse(
                dtypes, wanted, decimal_comma=mark == ",", null_values=list(markers) or None
            )
        except pl.exceptions.PolarsError:
            return None
        # With the right number of cells in all, a long row means a short one: a null at its end.
        if cells.to_series(-1).has_nulls() and (records.widths != width).any():
            return None
        texts = [
            j for j, dtype in types.items() if dtype == pl.String and cells[str(j)].has_nulls()
        ]
        if markers and texts:  # in these, NA may be a label
            cells = cells.with_columns(self._parse([pl.String] * width, sorted(texts)))
        return Rows(np.arange(self.numbers.start, self.numbers.stop), cells, None, self.last)

    def _parse(
        self, types: list[type[pl.DataType]], columns: list[int] | None = None, **options: Any
    ) -> pl.DataFrame:
        # Polars counts the columns in the first row, and unpacks text that starts like an archive.
        data, separator = self.records.data, self.records.separator
        needs_ruler = columns is None or data[:1] in b"x(\x1f"
        ruler = separator.encode() * (len(types) - 1) + b"0\n"
        return pl.read_csv(
            ruler + data if needs_ruler else data,
            has_header=False,
            separator=separator,
            schema={str(column): dtype for column, dtype in enumerate(types)},
            columns=columns if columns and len(columns) < len(types) else None,
            encoding="utf8-lossy",
            **options,
        )[int(needs_ruler) :]

    def _check_quotes(self, rows: Rows) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        usual = int(np.bincount(self.records.widths).argmax())
        for cells in rows.cells:
            for index in cells.str.contains("\n", literal=True).arg_true():
                near = rows.texts(index + 1 if index + 1 < len(rows) else max(index - 1, 0))
                numbers = [j for j, cell in enumerate(near[:usual]) if is_value(cell)]
                for line in cells[index].split("\n"):
                    row = re.split(
                        r"[,;\t|]"
                        if self.records.separator == "\t"
                        else re.escape(self.records.separator),
                        line,
                    )
                    if len(row) == usual > 1 and numbers and all(is_value(row[j]) for j in numbers):
                        raise DataError(
                            "quote_swallows_rows",
                            file=self.name,
                            row=self.numbers[index],
                            text=quote(line, 30),
                        )


class TextGrid(Grid):
    separator: str
    encoding: str

    def __init__(self, path: Path, name: str, options: File, skip: int) -> None:
        """The separator is found below the first `skip` lines."""
        self._path, self._name = path, name
        self.encoding = options.encoding or detect_encoding(path, name)
        if not (options.encoding or self.encoding.startswith("utf")):
            self.notes = (
                note("encoding", encoding=_ENCODING_NAMES.get(self.encoding, self.encoding)),
            )
        self.piece_count = path.stat().st_size // MOST_CHUNK_BYTES + 6
        self._lines = self._first_lines(skip)
        self._declared = re.fullmatch(r'"?sep=([ -~\t])"?\W*', self.line(1), re.IGNORECASE)
        top = max(skip, (options.header_row or 1) - 1)
        with self._splitting():
            declared = options.separator or (self._declared and self._declared[1])
            separator = declared or find_separator(self._sniffed(top, options.area.bottom))
        self._is_wide = separator == WIDE_COMMA
        self.separator = "," if self._is_wide else separator

    def line(self, row: int) -> str:
        return self._lines.get(row, b"").decode(errors="replace")

    def pieces(self, skip: int) -> Iterator[Piece]:
        first, skip = 1, max(skip, bool(self._declared))
        for records, last in self._records():
            skipped = min(max(skip + 1 - first, 0), records.count)
            records = records.after(skipped)
            first += skipped
            if last or records.count:
                yield TextPiece(records, range(first, first + records.count), last, self._name)
            first += records.count

    def _records(self) -> Iterator[tuple[Records, bool]]:
        rest, count = b"", 0
        chunks = chain(text_chunks(self._path, self._name, self.encoding), [b""])
        with self._splitting():
            for chunk, following in pairwise(chunks):
                rest += chunk
                if self._is_wide:
                    rest = rest.replace(WIDE_COMMA.encode(), b",")
                if len(rest) >= FIRST_BYTES:
                    stop = len(rest) - max(_TAIL_BYTES - len(following), 0)
                    records, taken = take_records(rest, self.separator, stop)
                    rest, count = rest[taken:], count + records.count
                    if len(rest) > MOST_LINE_BYTES + _TAIL_BYTES:
                        raise self._too_long(count + 1)
                    yield records, False
            rest = rest.rstrip(END_OF_FILE)
            rest += b"" if rest.endswith(b"\n") or not rest else b"\n"
            records, taken = take_records(rest, self.separator, len(rest))
        if taken < len(rest):
            raise DataError("quote_never_closed", file=self._name, row=count + records.count + 1)
        yield records, True

    def _first_lines(self, skip: int) -> dict[int, bytes]:
        """By their numbers: the very first, and some below `skip`."""
        lines: dict[int, bytes] = {}
        rest, count = b"", 0
        for chunk in chain(text_chunks(self._path, self._name, self.encoding), [b"\n"]):
            *whole, rest = (rest + chunk).split(b"\n", skip + HEAD_ROWS - count)
            lines |= {
                row: line for row, line in enumerate(whole, count + 1) if row > skip or row == 1
            }
            if (count := count + len(whole)) >= skip + _FEWEST_LINES:
                break
            if len(rest) > MOST_LINE_BYTES:
                raise self._too_long(count + 1)
        start = b"".join(lines.values())[:200].decode(errors="replace").strip()
        if not (start or skip):
            raise DataError("empty_file", file=self._name)
        if b"\0" in lines[1]:
            raise DataError("binary_or_encoding", file=self._name, encoding=self.encoding)
        for language, opening in _MARKUP.items():
            if re.match(opening, start, re.IGNORECASE):
                raise DataError("markup_file", file=self._name, language=language)
        return lines

    def _sniffed(self, top: int, bottom: int | None) -> list[str]:
        """Lines from the head, and from further down in case the head is all titles."""
        rows = [row for row in self._lines if top < row <= (bottom or row)] or [1]
        count = max(5, len(rows) * _SNIFFED_BYTES // sum(len(self._lines[row]) + 1 for row in rows))
        return [
            self.line(row)[: _SNIFFED_BYTES * 7] + "\n"
            for row in rows[:count] + rows[count:][-count // 2 :]
        ]

    def _too_long(self, row: int) -> DataError:
        return DataError("line_too_long", file=self._name, row=row, megabytes=MOST_LINE_BYTES >> 20)

    @contextmanager
    def _splitting(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise DataError("cannot_split", file=self._name, reason=error) from None
