"""One text file or sheet: where its table is, and the rows of data in it."""

import copy
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.files import summaries
from fitline.files.body import Body
from fitline.files.cells import Look, Looks, plain_cells, to_numbers
from fitline.files.grid import (
    HEAD_ROWS,
    TAIL_ROWS,
    FrameGrid,
    Grid,
    LeftOut,
    Piece,
    Rows,
    first_rows,
    up_to,
)
from fitline.files.header import Head
from fitline.files.options import File, Range
from fitline.files.region import find_region
from fitline.files.text.dialect import is_aligned
from fitline.messages import listing, note, option, quote
from fitline.numerics import Array
from fitline.sources.block import place
from fitline.sources.source import folded
from fitline.sources.threads import prefetched

_MOST_COLUMNS_SUMMED = 30


def rows_to_skip(options: File) -> int:
    """Those above the range, or far above the header's row."""
    top, header = (options.area.top or 1) - 1, options.header_row or 0
    return header - 1 if header - top > 1000 and not options.transpose else top


class SavedTable:
    def __init__(self, grid: Grid, name: str, options: File, asked: Collection[str]) -> None:
        self.name, self.options, self.grid, self.area = name, options, grid, options.area
        self.ordinal = 0  # among the files of its source
        self.share: tuple[int, float] = (0, math.inf)  # which of the pieces are read
        head = self._head(rows_to_skip(options), asked)
        self.transposed = options.transpose
        if self.transposed is None:
            self.transposed = (
                options.header_row is None and head.rows.last and head.lies_on_its_side()
            )
        if self.transposed:
            self.grid, self.area = self._turned(head), Range()
            head = self._head(0, asked)
        self.head = head
        region = find_region(head, *self._header(head), self.area)
        if region is None:
            raise self._empty()
        self.region = region
        self._positions = {folded(name): column for column, name in region.names.items()}

    def position(self, name: str) -> int | None:
        """The column of a name that another file of the same source has."""
        return self._positions.get(folded(name))

    def whole(self) -> "SavedTable":
        return self if self.share == (0, math.inf) else self.shared(0, 1)

    def shared(self, index: int, count: int) -> "SavedTable":
        part, pieces = copy.copy(self), self.grid.piece_count
        part.share = (
            pieces * index // count,
            math.inf if index + 1 == count else pieces * (index + 1) // count,
        )
        return part

    def is_plainly_data(self, rows: Rows, numbers: list[int]) -> bool:
        """Of rows in which the columns `numbers` were parsed: whether none needs to be judged."""
        parsed = [rows[j] for j in numbers]
        if all(cells.has_nulls() for cells in parsed) and (
            not parsed or pl.select(pl.all_horizontal(c.is_null() for c in parsed).any()).item()
        ):
            return False
        first = self.region.columns[0]
        if rows[first].dtype != pl.String:
            return not rows[first].has_nulls() or len(numbers) > 1
        return not rows[first].str.contains(r"^\s*[#/%*†©]|[:：]\s*(?:\D|$)").any()

    def rows(
        self, quick: Callable[[Piece], Rows | None] | None = None, body: Body | None = None
    ) -> Iterator[Rows]:
        """The data. `quick` parses a piece with nothing odd in it, and only the columns needed."""
        for rows in self._bodies(quick, body or self.body(), self.share):
            if self.options.summaries != "keep" and self._may_hold_summaries(rows):
                rows = self._without_summaries(rows)
            yield self._without_hidden(rows)

    @cached_property
    def sample(self) -> Rows:
        """The first rows of data, for what needs no more. A question must wait for a real pass."""
        rows = self.head.rows.only(self.head.rows.numbers >= self.region.start)
        body = self.body()
        try:
            rows = body.take(replace(self._widened(rows), last=False))
        except DataError:
            rows = self._widened(
                rows.only(rows.numbers < (body.end.number if body.end else math.inf))
            )
        labels, displaces = self._labels(rows)
        return rows.only(
            ~displaces
            | ~labels.str.contains(f"{summaries.ANY_STATISTIC}|(?:{summaries.HINT})").to_numpy()
        )

    @cached_property
    def counts(self) -> Array:
        """For each of the file's columns, how many of the sample's cells have each look."""
        return Looks(self.sample.cells, self.options.missing).counts()

    @cached_property
    def label_columns(self) -> list[int]:
        """Where a summary's label would be: the first column, and the first columns of text."""
        texts = [column for column in self.region.names if column not in self.region.number_columns]
        leading = [j for j in texts if j < min(self.region.number_columns, default=0)]
        return sorted({self.region.columns[0], *texts[:1], *leading[:3]})

    def body(self) -> Body:
        def last_row() -> int:
            return max(piece.numbers.stop for piece in self.grid.pieces(self.region.start - 1)) - 1

        closed = self.area.bottom is not None or bool(self.transposed)
        aligned = is_aligned(self.grid.separator)
        return Body(
            self.name,
            self.region,
            self.options,
            aligned=aligned,
            closed=closed,
            asked=self.head.asked,
            last_row=last_row,
        )

    def _head(self, skip: int, asked: Collection[str]) -> Head:
        rows = first_rows(self.grid.pieces(skip), self.area.bottom)
        left, right = self.area.left or 0, math.inf if self.area.right is None else self.area.right
        outside = [name for name in rows.cells.columns if not left <= int(name) <= right]
        rows.cells = rows.cells.with_columns(
            pl.lit(None, pl.String).alias(name) for name in outside
        )
        if not (len(rows) and rows.cells.width):
            raise self._empty()
        return Head(self.grid, rows, asked)

    def _empty(self) -> DataError:
        return DataError("empty_range" if self.options.range else "empty_file", file=self.name)

    def _header(self, head: Head) -> tuple[int | None, int]:
        given = self.options.header_row
        if given is None:
            return head.find(from_the_top=self.area.top is not None)
        if not given:
            return None, int((head.results.any(axis=1) & ~head.remarks).argmax())
        if given > head.rows.numbers[-1]:
            raise DataError("header_row_too_late", file=self.name, rows=int(head.rows.numbers[-1]))
        return given - int(head.rows.numbers[0]), given - int(head.rows.numbers[0]) + 1

    def _turned(self, head: Head) -> Grid:
        """Without the titles and footnotes, which would become columns."""
        if not head.rows.last:
            raise DataError("too_long_to_transpose", file=self.name, most=len(head.rows))
        filled = head.looks.filled
        kept = filled.sum(axis=1) >= (1 if self.area.bottom else min(3, filled.sum(axis=1).max()))
        if head.rows.widths is not None and is_aligned(self.grid.separator):
            kept &= head.rows.widths == head.rows.widths[kept & head.values.any(axis=1)].max(
                initial=0
            )
        if not kept.any():
            raise self._empty()
        cells = head.rows.only(kept).cells
        turned = FrameGrid(cells.transpose(column_names=map(str, range(len(cells)))))
        for name in ("separator", "encoding", "sheet", "sheets"):
            setattr(turned, name, getattr(self.grid, name))
        turned.notes = (*self.grid.notes, note("transposed"))
        return turned

    def _widened(self, rows: Rows) -> Rows:
        absent = range(rows.cells.width, self.region.columns.stop)
        return replace(
            rows,
            cells=rows.cells.hstack(
                [pl.Series(str(j), [None] * len(rows), pl.String) for j in absent]
            ),
        )

    def _bodies(
        self, quick: Callable[[Piece], Rows | None] | None, body: Body, share: tuple[int, float]
    ) -> Iterator[Rows]:
        width, bottom = self.region.columns.stop, self.area.bottom

        def pieces() -> Iterator[Piece]:
            for ordinal, piece in enumerate(self.grid.pieces(self.region.start - 1)):
                if share[0] <= ordinal < share[1]:
                    yield piece
                if ordinal + 1 >= share[1] or piece.numbers.stop > (bottom or math.inf):
                    return

        def parse(piece: Piece) -> tuple[Piece, Rows | None, Rows | None]:
            inner = not piece.last and piece.numbers.stop <= (bottom or math.inf)
            typed = quick(piece) if quick and inner else None
            return piece, typed, None if typed else piece.rows(width)

        for piece, typed, rows in prefetched(parse, pieces()):
            if typed and body.is_steady(piece.numbers.start):
                body.bottom = piece.numbers.stop - 1
                yield typed
            else:
                yield body.take(up_to(piece.rows(width) if rows is None else rows, bottom))
        if body.end and share[1] < math.inf:  # the next share would read on
            remedy = self.options.advise(range=str(self.region.down_to(body.bottom)))
            raise DataError("ends_early", place=place(self.name, body.end.number), remedy=remedy)

    def _labels(self, rows: Rows) -> tuple[pl.Series, Array]:
        """Each row's label, and whether it stands in a number column."""
        labels, displaces = (
            pl.Series([""]).new_from_index(0, len(rows)),
            np.zeros(len(rows), dtype=bool),
        )
        for column in self.label_columns:
            if rows[column].dtype == pl.String:
                cells = rows[column].fill_null("")
                better = cells.str.contains(r"^[^0-9]*[\p{L}∑]|\p{L}{3}") & ~labels.str.contains(
                    summaries.HINT
                )
                better &= (labels == "") | cells.str.contains(
                    f"{summaries.ANY_STATISTIC}|(?:{summaries.HINT})"
                )
                labels = cells.zip_with(better, labels)
                displaces = np.where(
                    better.to_numpy(), column in self.region.number_columns, displaces
                )
        return plain_cells(labels), displaces

    def _figures(self, rows: Rows) -> summaries.Figures:
        """By the decimal mark that most cells prove: an unused column must raise no question."""
        counts = self.counts
        numeric = [
            j
            for j in self.region.number_columns
            if not counts[j, Look.DATE : Look.STOPWATCH + 1].any()
        ]
        columns = tuple(numeric[:_MOST_COLUMNS_SUMMED])
        comma = counts[list(columns), Look.COMMA].sum() > counts[list(columns), Look.POINT].sum()
        cells = pl.concat([pl.Series(dtype=pl.String), *(rows[j] for j in columns)])
        values = to_numbers(cells, self.options.decimal or ".,"[int(comma)])[0].to_numpy()
        return summaries.Figures(
            rows.numbers, *self._labels(rows), values.reshape(len(columns), len(rows)).T, columns
        )

    @cached_property
    def _verdicts(self) -> summaries.Verdicts:
        """It takes a pass, so a long table is searched only if something hints at a summary."""
        parts = map(self._figures, self._bodies(None, self.body(), (0, math.inf)))
        return summaries.find_summaries(parts, self.grid.markup.formulas, self.head.rows.last)

    def _may_hold_summaries(self, rows: Rows) -> bool:
        if "_verdicts" in vars(self) or self.head.rows.last or self.grid.markup.formulas:
            return True
        texts = [rows[j] for j in self.label_columns if rows[j].dtype == pl.String]
        if any(cells.str.contains(summaries.HINT).any() for cells in texts):
            return True
        if (
            not (rows.last or rows.left_out)
            or rows.cells.dtypes.count(pl.String()) < self.region.columns.stop
        ):
            return False
        tail = self._figures(rows.only(np.arange(len(rows)) >= len(rows) - HEAD_ROWS))
        return bool(
            tail.labels[-TAIL_ROWS:].str.contains(summaries.ANY_STATISTIC).any()
        ) or summaries.may_end_in_a_sum(tail.values)

    def _without_summaries(self, rows: Rows) -> Rows:
        proved, doubtful, kept = self._verdicts
        if doubtful and self.options.summaries is None:
            first = next(iter(doubtful.values()))
            raise DataError(
                "maybe_summary_too" if proved else "maybe_summary",
                place=place(self.name, first.row),
                label=quote(first.text),
                skip=self.options.advise(summaries="skip"),
                keep=self.options.advise(summaries="keep"),
                exclude=option(exclude=list(proved)[:50]),
            )
        rows = rows.without(proved | doubtful)
        return rows.only(
            np.ones(len(rows), dtype=bool),
            [kept[row] for row in rows.numbers[np.isin(rows.numbers, list(kept))]],
        )

    def _without_hidden(self, rows: Rows) -> Rows:
        hidden = rows.numbers[np.isin(rows.numbers, list(self.grid.markup.hidden))].tolist()
        if not hidden or self.options.hidden == "include":
            return rows
        if self.options.hidden is None:
            skip, include = (self.options.advise(hidden=how) for how in ("skip", "include"))
            raise DataError(
                "hidden_rows",
                file=self.name,
                count=len(hidden),
                rows=listing(hidden, 5),
                skip=skip,
                include=include,
            )
        return rows.without({row: LeftOut(row, "hidden") for row in hidden})
