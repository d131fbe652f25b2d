"""When a table is searched for summaries, and what the search is shown of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.files.cells import Look, plain_cells, to_numbers
from fitline.files.grid import HEAD_ROWS, TAIL_ROWS, Piece, Rows
from fitline.files.summaries import Figures, Verdicts, find_summaries, may_end_in_a_sum
from fitline.files.summary_signs import ANY_LABEL, HINT, STATISTIC
from fitline.messages import option, quote
from fitline.numerics import Array
from fitline.sources.block import place

if TYPE_CHECKING:
    from fitline.files.table import SavedTable

_MOST_COLUMNS_SUMMED = 30
_WORDED = r"^[^0-9]*[\p{L}∑]|\p{L}{3}"


class SummarySearch:
    """The search takes a pass, so a long table is searched only if something hints at a summary."""

    def __init__(self, table: "SavedTable") -> None:
        self._table, region = table, table.region
        texts = [column for column in region.names if column not in region.number_columns]
        leading = [j for j in texts if j < min(region.number_columns, default=0)]
        # Where a summary's label would be: the first column, and the first columns of text.
        self.label_columns = sorted({region.columns[0], *texts[:1], *leading[:3]})

    def without_summaries(self, rows: Rows) -> Rows:
        options = self._table.options
        if options.summaries == "keep" or not self._may_hold_any(rows):
            return rows
        proved, doubtful, kept = self._verdicts
        if doubtful and options.summaries is None:
            first = next(iter(doubtful.values()))
            raise DataError(
                "maybe_summary_too" if proved else "maybe_summary",
                place=place(self._table.name, first.row),
                label=quote(first.text),
                skip=options.advise(summaries="skip"),
                keep=options.advise(summaries="keep"),
                exclude=option(exclude=list(proved)),
            )
        rows = rows.without(proved | doubtful)
        remarked = [kept[row] for row in rows.numbers[np.isin(rows.numbers, list(kept))]]
        return rows.only(np.ones(len(rows), dtype=bool), remarked)

    def _may_hold_any(self, rows: Rows) -> bool:
        table = self._table
        if "_verdicts" in vars(self) or table.is_short or table.grid.markup.formulas:
            return True
        texts = (self._unless_level(j, table.words_in(rows, j)) for j in self.label_columns)
        if any(cells.str.contains(HINT).any() for cells in texts):
            return True
        if not (rows.last or rows.left_out):
            return False
        tail = self._figures(rows.only(np.arange(len(rows)) >= len(rows) - HEAD_ROWS))
        return bool(tail.labels[-TAIL_ROWS:].str.contains(STATISTIC).any()) or may_end_in_a_sum(
            tail.values
        )

    @cached_property
    def _verdicts(self) -> Verdicts:
        table = self._table
        parts = map(self._figures, table.whole().bodies(self._quickly))
        return find_summaries(parts, table.grid.markup.formulas, table.is_short)

    def _quickly(self, piece: Piece) -> Rows | None:
        types = dict.fromkeys(self.label_columns, pl.String)
        return self._table.typed(piece, types | dict.fromkeys(self._summed, pl.Float64), self._mark)

    @cached_property
    def _summed(self) -> list[int]:
        times = self._table.counts[:, Look.DATE : Look.STOPWATCH + 1].sum(axis=1)
        return [j for j in self._table.region.number_columns if not times[j]][:_MOST_COLUMNS_SUMMED]

    @cached_property
    def _mark(self) -> str:
        """That which most cells prove, since an unused column must raise no question."""
        counts = self._table.counts[self._summed].sum(axis=0)
        return self._table.options.decimal or (
            "," if counts[Look.COMMA] > counts[Look.POINT] else "."
        )

    def _figures(self, rows: Rows) -> Figures:
        cells = pl.concat([rows[j] for j in self._summed] or [pl.Series(dtype=pl.Float64)])
        values = (
            to_numbers(cells, self._mark)[0] if cells.dtype == pl.String else cells
        ).to_numpy()
        by_row = values.reshape(len(self._summed), len(rows)).T
        return Figures(rows.numbers, *self._labels(rows), by_row, tuple(self._summed))

    def _labels(self, rows: Rows) -> tuple[pl.Series, Array]:
        """Each row's label, and whether it stands in a number column."""
        labels, displaces = pl.repeat("", len(rows), eager=True), np.zeros(len(rows), dtype=bool)
        for column, cells in self._worded_columns(rows):
            better = cells.str.contains(_WORDED) & ~labels.str.contains(HINT)
            better &= (labels == "") | cells.str.contains(ANY_LABEL)
            labels = cells.zip_with(better, labels)
            displaces[better.to_numpy()] = column in self._table.region.number_columns
        return labels, displaces

    def _worded_columns(self, rows: Rows) -> Iterator[tuple[int, pl.Series]]:
        for column in self.label_columns:
            if rows[column].dtype == pl.String and rows[column].str.contains(_WORDED).any():
                yield column, plain_cells(self._unless_level(column, rows[column])).fill_null("")

    def _unless_level(self, column: int, cells: pl.Series) -> pl.Series:
        levels = self._levels[column]
        return cells.set(cells.is_in(levels), None) if levels else cells

    @cached_property
    def _levels(self) -> dict[int, list[str]]:
        """In a long table's first rows, labels that come too close together to sum anything up."""
        found: dict[int, list[str]] = {column: [] for column in self.label_columns}
        for column in () if self._table.is_short else self.label_columns:
            cells = self._table.sample[column]
            is_close = (cells == cells.shift(1)) | (cells == cells.shift(2))
            close = cells.filter(is_close).unique()
            found[column] = close.filter(close.str.contains(ANY_LABEL)).to_list()
        return found
