"""What holds for a whole file: its columns' kinds, decimal mark, date order and markers.

Each is settled from the head where that proves it, and else by a look at the rest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import polars as pl

from fitline.errors import DataError
from fitline.messages import Message, quote, read_option
from fitline.sources.files import cells as text
from fitline.sources.files.dates import ORDERS, likeliest_orders, needs_order, to_dates
from fitline.sources.files.grid import Grid, Piece
from fitline.sources.files.header import Header, is_blank, is_comment
from fitline.sources.files.options import File
from fitline.sources.source import Kind

_EXAMINED = 200  # filled cells of a column that decide its kind


class Conventions:
    def __init__(self, name: str, grid: Grid, header: Header, options: File) -> None:
        self._name, self._grid, self._header, self._options = name, grid, header, options
        self._body = [r for r in grid.head[header.start :] if not (is_blank(r) or is_comment(r))]
        self._kinds: dict[int, Kind] = {}
        self._marks: dict[tuple[int, ...], str | None] = {}
        self._orders: dict[int, str] = {}

    def head(self, column: int) -> list[str]:
        return [row[column] for row in self._body if column < len(row)]

    def kind(self, column: int) -> Kind:
        if column not in self._kinds:
            self._kinds[column] = self._kind_of(self._filled(column))
        return self._kinds[column]

    def _filled(self, column: int) -> list[str]:
        def keep(cells: Sequence[str]) -> list[str]:
            step = max(1, len(cells) // _EXAMINED) | 1
            chosen = [cell for cell in cells if cell not in ("", *self._options.missing)]
            return [cell for cell in (chosen[::step] or chosen) if not text.is_marker(cell)]

        filled = keep(self.head(column))
        for _, frame in self._scan() if not filled else ():
            cells = frame.to_series(column).drop_nulls()
            if filled := keep(cells.filter(~text.are_markers(cells))[:_EXAMINED].to_list()):
                break
        return filled

    @staticmethod
    def _kind_of(filled: list[str]) -> Kind:
        if filled and all(cell.lower() in ("true", "false") for cell in filled):
            return "flag"
        if 2 * sum(map(text.is_number, filled)) >= len(filled):
            long = [cell for cell in filled if len(cell) > 15]
            return (
                "integer" if long and all(c.lstrip("-").isdecimal() for c in filled) else "number"
            )
        return "date" if 2 * sum(map(text.is_value, filled)) >= len(filled) else "label"

    @cached_property
    def number_columns(self) -> list[int]:
        named = [column for column, name in enumerate(self._header.names) if name]
        return [
            c
            for c in named
            if any(map(text.is_number, self.head(c)[:_EXAMINED]))
            and self.kind(c) in ("number", "integer")
        ]

    def proven_mark(self, used: Sequence[int]) -> str | None:
        """The decimal mark, if the head proves it. The columns in use have the first say."""
        if self._options.decimal or self._grid.separator is None:
            return self._options.decimal
        key = tuple(used)
        if key not in self._marks:
            self._marks[key] = self._vote([self._head_cells(used)]) or self._vote(
                [self._head_cells(self.number_columns)]
            )
        return self._marks[key]

    def decimal_mark(self, used: Sequence[int], cells: pl.Series, place: Message) -> str:
        """The mark by which to read `cells`, which are the text of a column in use."""
        if mark := self.proven_mark(used):
            return mark
        marked = cells.filter(cells.str.contains("[.,．，]"))
        marked = marked.filter(
            text.plain_cells(marked).str.contains(f"{text.NUMBER['.']}|{text.NUMBER[',']}")
        )
        if marked.is_empty():
            return "."
        mark = self._vote(self._unstored(used)) or self._vote(self._unstored(self.number_columns))
        with_comma = marked.filter(marked.str.contains("[,，]"))
        # 1.234 is ordinary, except with semicolons or among whole numbers such as 950.
        separator = self._grid.separator
        suspect = separator == ";" or (
            separator != "," and cells.str.contains(r"^\s*-?[0-9]{3}\s*$").any()
        )
        if mark is None and (len(with_comma) or suspect):
            raise DataError(
                "which_decimal", place=place, cell=quote(with_comma.first() or marked[0])
            )
        self._marks[tuple(used)] = mark or "."
        return mark or "."

    def borrowed_mark(self, used: Sequence[int]) -> tuple[str, str] | None:
        """The mark and a cell, where only other columns show that the cell groups thousands."""
        mark = (
            None
            if self._options.decimal or self._grid.separator is None
            else self.settled_mark(used)
        )
        if mark is None or self._vote([cells := self._head_cells(used)]):
            return None
        grouped = cells.filter(
            cells.str.contains("[0-9],[0-9]" if mark == "." else r"[0-9]\.[0-9]")
        )
        return (mark, grouped[0]) if len(grouped) else None

    def settled_mark(self, used: Sequence[int]) -> str | None:
        return self.proven_mark(used) or self._marks.get(tuple(used))

    def _head_cells(self, columns: Sequence[int]) -> pl.Series:
        return pl.Series(
            [cell for c in columns for cell in self.head(c)[:_EXAMINED]], dtype=pl.String
        )

    def _vote(self, batches: Iterable[pl.Series]) -> str | None:
        for cells in batches:
            proofs = Counter(text.decimal_proofs(cells))
            if (
                self._grid.separator == "," and not proofs.total()
            ):  # such a file's points are decimal
                proofs["."] = int(cells.str.contains(r"^-?[0-9]+\.[0-9]{3}$").sum())
            if proofs.total():
                return proofs.most_common(1)[0][0]
        return None

    def _unstored(self, columns: Sequence[int]) -> Iterator[pl.Series]:
        """Each piece's cells that the file holds as text."""
        for piece, frame in self._scan() if columns else ():
            yield pl.concat(as_text(piece, frame, column, ".") for column in columns)

    def date_order(self, column: int, place: Message) -> str:
        if self._options.dates:
            return self._options.dates
        if column not in self._orders:
            orders, example = list(ORDERS), None
            for _, frame in self._scan():
                cells = needs_order(
                    text.plain_cells(
                        frame.to_series(column).drop_nulls().unique(maintain_order=True)
                    )
                )
                if len(orders := likeliest_orders(cells, orders)) == 1:
                    break
                readings = pl.DataFrame({order: to_dates(cells, order) for order in orders})
                differ = readings.select(pl.max_horizontal(pl.all()) != pl.min_horizontal(pl.all()))
                example = example or cells.filter(differ.to_series()).first()
            if len(orders) > 1 and example:
                raise DataError(
                    "which_date_order",
                    place=place,
                    cell=quote(example),
                    remedies=[read_option(dates=order) for order in orders],
                )
            self._orders[column] = orders[0]
        return self._orders[column]

    @cached_property
    def head_markers(self) -> frozenset[str]:
        cells = {cell for column in self.number_columns for cell in self.head(column)}
        return frozenset(cell for cell in cells if cell and text.is_marker(cell))

    def is_missing_label(self, label: str) -> bool:
        """A marker in a text column is missing only if the number columns use it too."""
        if not label or label in self._options.missing:
            return True
        return text.is_marker(label) and (label in self.head_markers or label in self._all_markers)

    @cached_property
    def _all_markers(self) -> frozenset[str]:
        found: set[str] = set()
        for cells in self._unstored(self.number_columns):
            cells = cells.filter(~cells.str.contains("[0-9]")).unique().str.strip_chars()
            found.update(filter(text.is_marker, cells))
        return frozenset(found)

    def _scan(self) -> Iterator[tuple[Piece, pl.DataFrame]]:
        for piece in self._grid.pieces(self._header.start):
            yield piece, piece.cells(len(self._header.names))


def as_text(piece: Piece, frame: pl.DataFrame, column: int, mark: str) -> pl.Series:
    """A column's cells, null where the file holds a number and not text."""
    cells, stored = frame.to_series(column), piece.stored_numbers(column, mark)
    return cells if stored is None else cells.set(stored.is_not_null(), None)
