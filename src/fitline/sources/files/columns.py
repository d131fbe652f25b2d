"""One piece's cells as the numbers, dates and labels that a model asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.messages import Message, note, quote, read_option
from fitline.numerics import Array
from fitline.sources.block import Labels, place
from fitline.sources.columns import label_of, to_labels
from fitline.sources.files import cells as text
from fitline.sources.files.conventions import Conventions
from fitline.sources.files.dates import needs_order, to_dates


@dataclass
class Interpreter:
    """Reads the columns of some rows, and says how it did."""

    name: str
    names: Sequence[str]
    conventions: Conventions
    missing: Sequence[str]
    used: Sequence[int]  # the number columns that the model uses
    rows: range | Array
    notes: list[Message] = field(default_factory=list)

    def numbers(self, column: int, cells: pl.Series, stored: pl.Series | None) -> pl.Series:
        """`cells` is null where `stored` has the number."""
        kind = self.conventions.kind(column)
        if kind == "number" and stored is not None and cells.null_count() == len(cells):
            return self.without_codes(stored)
        if kind == "date":
            values = self._dates(column, text.plain_cells(cells), stored)
        elif kind == "flag":
            truths = text.plain_cells(cells).str.to_lowercase()
            values = truths.replace_strict(["false", "true"], [0.0, 1.0], default=None)
        else:
            values = text.to_numbers(cells, self.mark(column, cells))
            values = values if stored is None else values.fill_null(stored)
            self._check_signs(column, cells, values)
            if kind == "integer":
                whole = cells.str.strip_chars().cast(pl.Int64, strict=False)
                values = whole if whole.null_count() == values.null_count() else values
        self._check_all_read(column, cells, values, "date" if kind == "date" else "number")
        return self.without_codes(values)

    def mark(self, column: int, cells: pl.Series) -> str:
        return self.conventions.settled_mark(self.used) or self.conventions.decimal_mark(
            self.used, cells, self._column(column)
        )

    def without_codes(self, values: pl.Series) -> pl.Series:
        if not self.missing or not values.dtype.is_numeric():
            return values
        codes = text.missing_values(self.missing, self.conventions.settled_mark(self.used) or ".")
        return values.set(values.cast(pl.Float64).is_in(codes).fill_null(False), None)

    def labels(self, column: int, cells: pl.Series) -> Labels:
        codes, found = to_labels(cells)
        kind, names = self.conventions.kind(column), [text.tidy_label(label) for label in found]
        if kind == "flag":
            names = [
                name.capitalize() if name.lower() in ("true", "false") else name for name in names
            ]
        absent = [
            self.conventions.is_missing_label(name) or (kind != "label" and text.is_marker(name))
            for name in names
        ]
        if kind == "number":  # 2, 2.0 and 2,0 are one level
            levels = pl.Series(names, dtype=pl.String)
            values = text.to_numbers(levels, self.mark(column, levels))
            coded = self.without_codes(values).is_null() & values.is_not_null()
            absent = [gone or code for gone, code in zip(absent, coded, strict=True)]
            names = [
                name if v is None else label_of(v) for name, v in zip(names, values, strict=True)
            ]
        for code, (name, gone) in enumerate(zip(names, absent, strict=True)):
            if "\ufffd" in name:
                raise DataError(
                    "undecodable",
                    place=self._place(column, int((codes == code).argmax())),
                    cell=quote(name),
                )
            if name and kind == "label" and text.is_marker(name) and name not in self.missing:
                key = "marker_missing" if gone else "marker_label"
                self.notes.append(note(key, column=self.names[column], marker=quote(name)))
        kept = dict.fromkeys(name for name, gone in zip(names, absent, strict=True) if not gone)
        index = {name: code for code, name in enumerate(kept)}
        return Labels(np.array([index.get(name, -1) for name in names] + [-1])[codes], tuple(kept))

    def _dates(self, column: int, cells: pl.Series, stored: pl.Series | None) -> pl.Series:
        if stored is not None:  # a bare number among dates is an error, not a gap
            self._check_all_read(column, stored.cast(pl.String), stored.clear(len(stored)), "date")
        where = self._column(column)
        distinct = cells.drop_nulls().unique()
        order = (
            "dmy"
            if needs_order(distinct).is_empty()
            else self.conventions.date_order(column, where)
        )
        dates = to_dates(distinct, order)
        return cells.replace_strict(distinct, dates, default=None, return_dtype=dates.dtype)

    def _check_all_read(self, column: int, cells: pl.Series, values: pl.Series, what: str) -> None:
        unread = (values.is_null() & cells.is_not_null()).arg_true()
        left = text.plain_cells(cells.gather(unread))
        codes = [text.plain(code) for code in self.missing]
        for index in unread.filter(~text.are_markers(left) & ~left.is_in(codes))[:1]:
            cell = cells[index].strip()
            raise DataError(
                "other_decimal_mark"
                if text.is_number(cell) and what == "number"
                else f"not_a_{what}",
                place=self._place(column, index),
                cell=quote(cell),
                mark=self.conventions.settled_mark(self.used) or ".",
                remedy=read_option(missing=[cell]),
            )

    def _check_signs(self, column: int, cells: pl.Series, values: pl.Series) -> None:
        """5% beside 0.05, or $5 beside €5, are not on one scale."""
        signs = text.signs(cells)
        if not (signs != "").any():
            return
        counted = (values.is_not_null() & (values != 0)).arg_true()
        found = signs.gather(counted)
        percent = found.is_in(["%", "％"])
        if percent.any():
            self.notes.append(note("percent", column=self.names[column]))
            odd = percent != (2 * percent.sum() > len(percent))
        else:
            odd = ~found.is_in(["", *found.filter(found != "").head(1)])
        for index in counted.filter(odd)[:1]:
            raise DataError(
                "mixed_units",
                place=self._place(column, index),
                cell=quote(cells[index] or values[index]),
            )

    def _place(self, column: int, index: int) -> Message:
        return Message(
            "place.column",
            within=place(self.name, self.rows[index]),
            column=quote(self.names[column]),
        )

    def _column(self, column: int) -> Message:
        return Message("place.column", within=self.name, column=quote(self.names[column]))
