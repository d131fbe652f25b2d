"""Sheets of xlsx, xls and ods workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from fitline.errors import DataError, listing, quote
from fitline.messages import Note, note
from fitline.numerics import Array
from fitline.sources.files.cells import is_value
from fitline.sources.files.grid import HEAD_ROWS, Piece

MOST_UNPACKED_BYTES = 1_000_000_000
MOST_CELLS = 50_000_000


class Sheet:
    """A sheet is small enough to be one piece."""

    separator: str | None = None
    widths: Array | None = None
    first, last, spans_lines = 1, True, False

    def __init__(self, book: fastexcel.ExcelReader, title: str, name: str) -> None:
        self._book, self._title, self._name = book, title, name
        self._text = pl.DataFrame([_with_durations(cells) for cells in self._load("string")])
        self.head = [
            [(cell or "").strip() for cell in row] for row in self._text[:HEAD_ROWS].rows()
        ]
        several = len(book.sheet_names) > 1
        self.notes: tuple[Note, ...] = (note("sheet", sheet=title),) * several
        self.hint = "If they look wrong, pass --header-row" + (
            f", or --sheet with one of {listing(map(quote, book.sheet_names))}." if several else "."
        )

    def pieces(self, skip: int) -> Iterator[Piece]:
        self.first = skip + 1
        yield self

    def names_in(self, row: int, width: int) -> None:
        return None

    def cells(self, width: int) -> pl.DataFrame:
        return self._text[self.first - 1 :]

    def stored_numbers(self, column: int, mark: str) -> pl.Series:
        """As text they would have only nine decimals."""
        numbers = self._numbers.to_series(column).clone()
        not_numbers = self._text.to_series(column).is_in(["true", "false"]).fill_null(False)
        if mark == ",":  # the text "1.234" is then a thousand, but the reader makes it a number
            not_numbers |= self._truths.to_series(column).is_null()
        return numbers.set(not_numbers, None)[self.first - 1 :]

    def typed(
        self, width: int, types: Mapping[int, type[pl.DataType]], mark: str, markers: Sequence[str]
    ) -> None:
        return None

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        return self._load("float")

    @cached_property
    def _truths(self) -> pl.DataFrame:
        return self._load("boolean")

    def _load(self, dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        with _reading(self._name):
            sheet = self._book.load_sheet(self._title, header_row=None, skip_rows=0, dtypes=dtype)
            self.visible = sheet.visible == "visible"
            return sheet.to_polars() if sheet.width else pl.DataFrame()

    @property
    def merit(self) -> tuple[bool, bool, bool, bool]:
        """How much it looks like a table."""
        counts = [sum(map(is_value, row)) for row in self.head[:100]]
        return (
            sum(count > 1 for count in counts) > 1,
            sum(map(bool, counts)) > 2,
            any(counts),
            bool(counts),
        )


def _with_durations(cells: pl.Series) -> pl.Series:
    """The reader spells a time or a duration as a date just after the sheet's day zero."""
    early = cells.str.contains(r"^(?:1899-12-3[01]|1900-0[12]-\d\d) \d\d:").arg_true()
    if early.is_empty():
        return cells
    text = cells.gather(early)
    elapsed = text.str.slice(0, 19).str.to_datetime("%Y-%m-%d %H:%M:%S") - datetime(1899, 12, 31)
    return cells.scatter(
        early, elapsed.dt.total_hours().clip(0).cast(pl.String) + text.str.slice(13)
    )


def open_sheet(path: Path, name: str, wanted: str | int | None) -> Sheet:
    """The sheet asked for, or the first visible one with a table."""
    with _reading(name):
        if zipfile.is_zipfile(path):
            _check_size(path, name)
        book = fastexcel.read_excel(path.read_bytes())
    titles = book.sheet_names
    if wanted is not None:
        folded = [title.strip().casefold() for title in titles]
        numbers = [str(number) for number in range(1, len(titles) + 1)]
        for spellings, key in (
            (titles, wanted),
            (folded, str(wanted).strip().casefold()),
            (numbers, str(wanted)),
        ):
            if key in spellings and (isinstance(wanted, str) or spellings is numbers):
                return Sheet(book, titles[spellings.index(str(key))], name)
        raise DataError(
            f"{name} has no sheet {quote(wanted)}. Its sheets are {listing(map(quote, titles))}."
        )
    best = None
    for title in titles:
        sheet = Sheet(book, title, name)
        if sheet.visible and sheet.merit[0]:
            return sheet
        if best is None or (sheet.visible, sheet.merit) > (best.visible, best.merit):
            best = sheet
    if best is None or not best.head:
        raise DataError(f"{name} is empty. Check that it was saved.")
    return best


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise DataError(
                f"{name} unpacks to more than {MOST_UNPACKED_BYTES // 10**9} GB. Save the sheet "
                "as CSV."
            )
        for member in archive.namelist():
            if not member.startswith("xl/worksheets/sheet"):
                continue
            with archive.open(member) as sheet:
                span = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            columns = (
                sum((code - 64) * 26**k for k, code in enumerate(span[1][::-1])) if span else 0
            )
            if span and columns * int(span[2]) > MOST_CELLS:
                raise DataError(
                    f"{name} has a sheet that reaches cell {(span[1] + span[2]).decode()}, which "
                    "is more than "
                    f"{MOST_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
                )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise DataError(
            f"{name} is truncated, protected by a password, or not a workbook. "
            "Save it again as xlsx or CSV."
        ) from None
