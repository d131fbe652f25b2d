"""A text file or a sheet as a source."""

import math
import re
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from fitline.messages import Message, listing, note, quote
from fitline.numerics import Array
from fitline.sources.block import Block, Request
from fitline.sources.columns import fill
from fitline.sources.files.across import turned
from fitline.sources.files.cells import is_number, to_numbers
from fitline.sources.files.columns import Interpreter
from fitline.sources.files.conventions import Conventions, as_text
from fitline.sources.files.grid import Grid, Piece, WholeGrid
from fitline.sources.files.header import find_header, is_blank
from fitline.sources.files.margins import MAYBE_TOTAL, Sifted, check_widths, sift
from fitline.sources.files.options import File
from fitline.sources.files.stream import MOST_CHUNK_BYTES
from fitline.sources.files.totals import drop_summaries
from fitline.sources.source import InMemory, Kind, Source
from fitline.sources.threads import prefetched


class SavedTable(Source):
    name: str

    def __init__(self, grid: Grid, name: str, options: File) -> None:
        self._header = find_header(grid, name, options.header_row)
        if options.header_row is None and (across := turned(grid, self._header)):
            grid, self._header = across, find_header(across, name, 1)
        self.name, self._grid, self._options = name, grid, options
        self._conventions = Conventions(name, grid, self._header, options)
        self._index = {name: column for column, name in enumerate(self._header.names) if name}
        self._share: tuple[int, float] = (0, math.inf)  # which of the pieces are read
        self.columns = tuple(name for name in self._header.names if name)

    def kind(self, column: str) -> Kind:
        return self._conventions.kind(self._index[column])

    def find(self, name: str) -> str | None:
        other = self._header.other_names.get(name.strip())
        return super().find(name) or (
            None if other is None else super().find(self._header.names[other])
        )

    def _not_found(self, name: str) -> Message:
        return Message("word.two_lines", first=super()._not_found(name), second=self._grid.hint)

    def notes(self, request: Request) -> tuple[Message, ...]:
        header, notes = self._header, list(self._grid.notes)
        rows = self._grid.head[: header.start]
        skipped = [i for i, row in enumerate(rows) if i != header.row and not is_blank(row)]
        below = [i for i in skipped if header.row is not None and i > header.row]
        for key, indices in ("titles", [i for i in skipped if i not in below]), ("units", below):
            if indices:
                text = quote(" ".join(filter(None, rows[indices[0]])), 40)
                numbers = listing((index + 1 for index in indices), 5)
                notes.append(note(key, count=len(indices), rows=numbers, text=text))
        if header.row is None:
            notes.append(note("no_header", columns=listing(self.columns, 3)))
        if self._conventions.settled_mark(self._numbers_in(request)) == ",":
            notes.append(note("decimal_comma"))
        if borrowed := self._conventions.borrowed_mark(self._numbers_in(request)):
            notes.append(note("decimal_elsewhere", mark=borrowed[0], example=borrowed[1]))
        for name in request.labels:
            cells = self._conventions.head(self._index[name]) if self.kind(name) == "label" else []
            near = [cell for cell in cells if re.match(r"[<>≤≥] ?\d|[\d.,]+ ?[^\d.,]", cell)]
            if near and (any(map(is_number, cells)) or len(near) == len(cells)):
                notes.append(note("partly_numbers", column=name, example=quote(near[0])))
        return tuple(notes)

    def blocks(self, request: Request) -> Iterator[Block]:
        start, block = 0, None
        for block in prefetched(partial(self._read, request), self._pieces()):
            yield from block.starting_at(start).split(request.rows)
            start += len(block)
        if block is None:  # a share with no pieces
            yield from InMemory(SavedTable(self._grid, self.name, self._options), None).blocks(
                request
            )

    def share(self, index: int, count: int) -> Source:
        """Each share cuts the text from its start, which is cheap, and parses only its part."""
        if isinstance(self._grid, WholeGrid):
            return super().share(index, count)
        pieces = self.origins[0].size // MOST_CHUNK_BYTES + 5
        self._share = (
            pieces * index // count,
            pieces * (index + 1) // count if index + 1 < count else math.inf,
        )
        return self

    def _pieces(self) -> Iterator[Piece]:
        for ordinal, piece in enumerate(self._grid.pieces(self._header.start)):
            if ordinal >= self._share[1]:
                break
            if ordinal >= self._share[0]:
                yield piece

    def _numbers_in(self, request: Request) -> list[int]:
        columns = (self._index[name] for name in request.numbers + request.labels)
        return [c for c in columns if self._conventions.kind(c) in ("number", "integer")]

    @cached_property
    def _label_columns(self) -> list[int]:
        """Where a total would be labelled: the first column, and the first with text."""
        columns = sorted(self._index.values())
        head = self._conventions.head
        texts = (
            c
            for c in columns
            if c not in self._header.value_columns
            and not all(map(is_number, filter(None, head(c))))
        )
        return list({columns[0], next(texts, columns[0])})

    def _read(self, request: Request, piece: Piece) -> Block:
        block = self._read_clean(request, piece)
        return self._read_closely(request, piece) if block is None else block

    def _read_clean(self, request: Request, piece: Piece) -> Block | None:
        """Polars alone, for a piece with nothing odd in it."""
        conventions, used = self._conventions, self._numbers_in(request)
        numbers = [self._index[name] for name in request.numbers]
        labels = [self._index[name] for name in request.labels]
        plain = all(conventions.kind(c) == "number" and c not in labels for c in numbers)
        others = [c for c in self._index.values() if c not in numbers] if request.carry else []
        markers = sorted(conventions.head_markers.union(self._options.missing))
        if piece.last or not plain or not numbers or (others and markers):  # text keeps its NA
            return None
        mark = conventions.settled_mark(used)
        types: dict[int, type[pl.DataType]] = dict.fromkeys(
            self._label_columns + labels + others, pl.String
        )
        types |= dict.fromkeys(numbers, pl.Float64 if mark else pl.Int64)
        columns = piece.typed(len(self._header.names), types, mark or ".", markers)
        if columns is None:
            return None
        if any(
            columns[c].str.contains(MAYBE_TOTAL).any()
            for c in self._label_columns
            if c not in numbers
        ):
            return None
        if all(series.has_nulls() for series in columns.values()):
            empty = pl.DataFrame(list(columns.values())).select(
                pl.all_horizontal(pl.all().is_null())
            )
            if empty.to_series().any():
                return None
        reader = self._interpreter(used, range(piece.first, piece.first + len(columns[numbers[0]])))
        columns |= {c: reader.without_codes(columns[c].cast(pl.Float64)) for c in numbers}
        return self._block(request, reader, columns, columns)

    def _read_closely(self, request: Request, piece: Piece) -> Block:
        used = self._numbers_in(request)
        sifted = sift(self.name, self._header, piece, self._grid.separator)
        wanted = [self._index[name] for name in request.numbers + request.labels]
        sifted.drop("merged", piece.repeats(wanted))
        last_needed = max([0, *wanted, *self._header.value_columns])
        aligned = self._grid.separator in (" ", "  ")
        check_widths(
            sifted,
            len(self._header.names) if aligned else min(last_needed + 1, len(self._header.names)),
        )
        drop_summaries(sifted, self._label_columns, partial(self._lenient_numbers, sifted, used))
        keep = pl.Series(sifted.keep)
        reader = self._interpreter(used, np.flatnonzero(sifted.keep) + piece.first)
        reader.notes += sifted.notes
        parts = {}
        for column in (self._index[name] for name in request.numbers):
            cells, stored = self._text_and_stored(sifted, column, used)
            parts[column] = reader.numbers(
                column, cells.filter(keep), None if stored is None else stored.filter(keep)
            )
        others = [c for c in self._index.values() if c not in parts] if request.carry else []
        as_texts = {*wanted[len(request.numbers) :], *others}
        texts = {c: _in_full(sifted, c).filter(keep) for c in as_texts}
        return self._block(request, reader, parts, texts)

    def _text_and_stored(
        self, sifted: Sifted, column: int, used: list[int]
    ) -> tuple[pl.Series, pl.Series | None]:
        mark = "."
        if column in used:
            cells = as_text(sifted.piece, sifted.cells, column, ".")
            cells = cells.filter(pl.Series(sifted.keep)).drop_nulls()
            mark = self._interpreter(used, range(0)).mark(column, cells)
        stored = sifted.piece.stored_numbers(column, mark)
        return as_text(sifted.piece, sifted.cells, column, mark), stored

    def _lenient_numbers(self, sifted: Sifted, used: list[int]) -> list[Array]:
        columns = []
        for column in used:
            cells, stored = self._text_and_stored(sifted, column, used)
            values = to_numbers(cells, self._conventions.settled_mark(used) or ".")
            columns.append((values if stored is None else values.fill_null(stored)).to_numpy())
        return columns

    def _interpreter(self, used: list[int], rows: range | Array) -> Interpreter:
        return Interpreter(
            self.name, self._header.names, self._conventions, self._options.missing, used, rows
        )

    def _block(
        self,
        request: Request,
        reader: Interpreter,
        numbers: dict[int, pl.Series],
        texts: dict[int, pl.Series],
    ) -> Block:
        block = Block(range(len(reader.rows)), reader.rows, self.name)
        fill(
            block,
            Request(request.numbers),
            {name: numbers[self._index[name]] for name in request.numbers},
        )
        for name in request.labels:
            block.labels[name] = reader.labels(self._index[name], texts[self._index[name]])
        block.notes = tuple(reader.notes)
        if request.carry:
            columns = texts | numbers
            block.carried = pl.DataFrame({name: columns[c] for name, c in self._index.items()})
        return block


def _in_full(sifted: Sifted, column: int) -> pl.Series:
    """A column as text, with all the digits of any number that the file stores as one."""
    cells, stored = sifted.cells.to_series(column), sifted.piece.stored_numbers(column, ".")
    if stored is None:
        return cells
    rounded = (cells.cast(pl.Float64, strict=False) != stored).fill_null(False)
    return stored.cast(pl.String).zip_with(rounded, cells)
