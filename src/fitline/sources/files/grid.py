"""What text files and workbooks have in common: rows of cells, in pieces."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import polars as pl

from fitline.messages import Message
from fitline.numerics import Array

HEAD_ROWS = 1_000
MOST_FILE_COLUMNS = 20_000


class Piece(Protocol):
    """Consecutive rows."""

    first: int  # the first row's number, from 1
    last: bool

    @property
    def spans_lines(self) -> bool:
        """Whether a line break in the file lies inside a cell."""

    @property
    def widths(self) -> Array | None:
        """How many cells each row has, where rows can differ."""

    def cells(self, width: int) -> pl.DataFrame:
        """Every column as text, and at least `width` of them."""

    def stored_numbers(self, column: int, mark: str) -> pl.Series | None:
        """The cells that the file holds as numbers and not as text."""

    def repeats(self, columns: Sequence[int]) -> Sequence[int]:
        """The rows in which all these columns only continue merged cells from above."""

    def typed(
        self, width: int, types: Mapping[int, type[pl.DataType]], mark: str, markers: Sequence[str]
    ) -> dict[int, pl.Series] | None:
        """Some columns at full speed, or None if anything in the piece needs a closer look."""


class Grid(Protocol):
    head: list[list[str]]  # the first rows, each cell stripped
    separator: str | None
    notes: tuple[Message, ...]
    hint: Message  # what to try when a column is not found

    def pieces(self, skip: int) -> Iterator[Piece]:
        """The rows after the first `skip`, in one piece or more."""

    def names_in(self, row: int, width: int) -> list[str] | None:
        """A row of the head split into `width` names, where it can be split more than one way."""


class WholeGrid:
    """A grid of text that is small enough to be its own one piece."""

    widths: Array | None = None
    first, last, spans_lines = 1, True, False

    def __init__(self, text: pl.DataFrame) -> None:
        self._text = text
        self.head = [[(cell or "").strip() for cell in row] for row in text[:HEAD_ROWS].rows()]

    def pieces(self, skip: int) -> Iterator[Piece]:
        self.first = skip + 1
        yield self

    def names_in(self, row: int, width: int) -> None:
        return None

    def cells(self, width: int) -> pl.DataFrame:
        return self._text[self.first - 1 :]

    def stored_numbers(self, column: int, mark: str) -> pl.Series | None:
        return None

    def repeats(self, columns: Sequence[int]) -> Sequence[int]:
        return ()

    def typed(
        self, width: int, types: Mapping[int, type[pl.DataType]], mark: str, markers: Sequence[str]
    ) -> None:
        return None
