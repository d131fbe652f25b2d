"""Cells that cannot be read, kept until it is known whether their rows are used."""

from collections.abc import Callable

import numpy as np

from fitline.files.grid import Rows
from fitline.messages import Message, quote
from fitline.numerics import Array
from fitline.sources.block import place


class Faults:
    """Those of one column, in one piece."""

    def __init__(self, file: str, column: str, rows: Rows) -> None:
        self._file, self._column, self._numbers = file, column, rows.numbers
        self.by_row: Array | None = None

    def add(self, indices: Array, message: Callable[[int], Message]) -> None:
        """`message` takes an index among the rows, and is called only if the fault matters."""

        def explain(row: int) -> Message:
            found = message(int(np.searchsorted(self._numbers, row)))
            where = Message(
                "place.column", within=place(self._file, row), column=quote(self._column)
            )
            return Message(found.key, place=where, **found.values)

        if len(indices):
            self.by_row = np.full(len(self._numbers), None) if self.by_row is None else self.by_row
            self.by_row[indices[~self.by_row[indices].astype(bool)]] = explain
