"""Sheets of xlsx, xls and ods workbooks."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.messages import Message, listing, note, quote
from fitline.numerics import Array
from fitline.sources.files import xlsx
from fitline.sources.files.cells import is_value
from fitline.sources.files.grid import WholeGrid


class Sheet(WholeGrid):
    separator: str | None = None

    def __init__(self, book: fastexcel.ExcelReader, path: Path, title: str, name: str) -> None:
        self._book, self._title, self._name = book, title, name
        self._merges: list[xlsx.Merge] = []
        # The reader gives a column as text or as numbers, and parses the sheet anew for each.
        with _reading(name), ThreadPoolExecutor(1) as pool:
            numbers = pool.submit(lambda: self._load(_open_book(path), "float"))
            sheet = self._load(book, "string")
            text = pl.DataFrame(list(map(_with_durations, _as_frame(sheet))))
            if zipfile.is_zipfile(path) and any(cells.has_nulls() for cells in text):
                markup, left = xlsx.markup(path, title), sheet.selected_columns[0].absolute_index
                text = _with_errors(text, xlsx.error_cells(markup, left))
                self._merges = list(xlsx.merged_down(markup, left))
            self._numbers = _as_frame(numbers.result())
        super().__init__(text)
        self.visible = sheet.visible == "visible"
        several = len(book.sheet_names) > 1
        self.notes: tuple[Message, ...] = (note("sheet", sheet=title),) * several
        self.hint = Message(
            "hint.sheets" if several else "hint.sheet", sheets=listing(map(quote, book.sheet_names))
        )

    def cells(self, width: int) -> pl.DataFrame:
        return pl.DataFrame([self._as_seen(cells, i) for i, cells in enumerate(self._text)])

    def stored_numbers(self, column: int, mark: str) -> pl.Series:
        """As text they would have only nine decimals."""
        numbers = self._numbers.to_series(column).clone()
        not_numbers = self._text.to_series(column).is_in(["true", "false"]).fill_null(False)
        if mark == ",":  # the text "1.234" is then a thousand, but the reader makes it a number
            not_numbers |= self._truths.to_series(column).is_null()
        return self._as_seen(numbers.set(not_numbers, None), column)

    def repeats(self, columns: Sequence[int]) -> Sequence[int]:
        if not (self._merges and columns):
            return ()
        own = np.arange(self.first - 1, len(self._text))
        return np.flatnonzero(np.all([self._tops(c) != own for c in columns], axis=0)).tolist()

    def _as_seen(self, cells: pl.Series, column: int) -> pl.Series:
        """Below the header, with a merged cell's value in each of its rows."""
        return cells.gather(self._tops(column)) if self._merges else cells[self.first - 1 :]

    def _tops(self, column: int) -> Array:
        """The row that holds each row's value."""
        rows = np.arange(len(self._text))
        for merged, top, bottom in self._merges:
            if merged == column and top >= self.first - 1:
                rows[top : bottom + 1] = top
        return rows[self.first - 1 :]

    @cached_property
    def _truths(self) -> pl.DataFrame:
        with _reading(self._name):
            return _as_frame(self._load(self._book, "boolean"))

    def _load(
        self, book: fastexcel.ExcelReader, dtype: Literal["string", "float", "boolean"]
    ) -> fastexcel.ExcelSheet:
        return book.load_sheet(self._title, header_row=None, skip_rows=0, dtypes=dtype)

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


def _open_book(path: Path) -> fastexcel.ExcelReader:
    return fastexcel.read_excel(path.read_bytes())  # as bytes, so that the name does not matter


def _as_frame(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    return sheet.to_polars() if sheet.width else pl.DataFrame()


def _with_errors(text: pl.DataFrame, errors: Iterable[tuple[int, int, str]]) -> pl.DataFrame:
    """The reader empties a cell such as #DIV/0!, which would pass for a missing value."""
    found = pl.DataFrame(list(errors), {"row": int, "column": int, "text": str}, orient="row")
    own = (found.filter(pl.col("row") < len(text), column=index) for index in range(text.width))
    return pl.DataFrame([c.scatter(e["row"], e["text"]) for c, e in zip(text, own, strict=True)])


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
            xlsx.check_size(path, name)
        book = _open_book(path)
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
                return Sheet(book, path, titles[spellings.index(str(key))], name)
        raise DataError(
            "unknown_sheet", file=name, sheet=quote(wanted), sheets=listing(map(quote, titles))
        )
    best = None
    for title in titles:
        sheet = Sheet(book, path, title, name)
        if sheet.visible and sheet.merit[0]:
            return sheet
        if best is None or (sheet.visible, sheet.merit) > (best.visible, best.merit):
            best = sheet
    if best is None or not best.head:
        raise DataError("empty_file", file=name)
    return best


@contextmanager
def _reading(name: str) -> Iterator[None]:
    damage = zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError
    try:
        yield
    except (fastexcel.FastExcelError, *damage):
        raise DataError("damaged_workbook", file=name) from None
