"""A table typed across the page, as textbooks print one: a name, then its values."""

from itertools import dropwhile

import polars as pl

from fitline.messages import note
from fitline.sources.files.cells import is_marker, is_value
from fitline.sources.files.grid import HEAD_ROWS, Grid, Piece, WholeGrid
from fitline.sources.files.header import Header, is_blank


def turned(grid: Grid, header: Header) -> Grid | None:
    """Rows with no header above, each named once, and longer than there are rows."""
    if header.row is not None:
        return None
    body = dropwhile(lambda own: len(own[1]) == 2, enumerate(grid.head[header.start :]))  # Table 1
    rows = {index: row for index, row in body if not is_blank(row)}
    used = [column for column, name in enumerate(header.names) if name]
    whole = all(len(row) == len(header.names) for row in rows.values())
    if not whole or not 1 < len(rows) < len(used) - 1 < HEAD_ROWS:
        return None
    names = {row[used[0]] for row in rows.values()}
    if len(names) < len(rows) or any(is_value(name) or is_marker(name) for name in names):
        return None
    piece = next(grid.pieces(header.start))
    return Across(grid, piece, list(rows), used) if piece.last else None


class Across(WholeGrid):
    def __init__(self, grid: Grid, piece: Piece, rows: list[int], columns: list[int]) -> None:
        self.separator, self.hint = grid.separator, grid.hint
        self.notes = (*grid.notes, note("across"))
        self._piece, self._rows, self._columns = piece, rows, columns
        super().__init__(piece.cells(columns[-1] + 1)[rows, columns].transpose())

    def stored_numbers(self, column: int, mark: str) -> pl.Series | None:
        stored = [self._piece.stored_numbers(own, mark) for own in self._columns]
        numbers = [cells[self._rows[column]] for cells in stored if cells is not None]
        return pl.Series(numbers, dtype=pl.Float64)[self.first - 1 :] if numbers else None
