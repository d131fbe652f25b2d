"""What holds for a column throughout a source, in all its files: its kind and how it is written.

The first rows settle nearly everything. Where they do not, the rest is searched, and then the user
is asked. Nothing here depends on which other columns a model uses.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import TypeVar, cast

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.files.cells import MEASURE, Look, Looks, look_of, plain_cells, tidy_label
from fitline.files.dates import ORDERS, likeliest_orders, needs_order, to_dates
from fitline.files.grid import Rows
from fitline.files.options import File
from fitline.files.table import SavedTable
from fitline.messages import Message, quote
from fitline.numerics import Array

T = TypeVar("T")

_NUMBERS = slice(Look.WHOLE, Look.DATE)
_ENOUGH_CELLS = 1000


def column_place(table: SavedTable, column: int) -> Message:
    return Message("place.column", within=table.name, column=quote(table.region.names[column]))


def kind_by_looks(counts: Array) -> str:
    """number, integer, flag, date, clock, stopwatch or text: what half of the cells are."""
    plain, measures = counts[_NUMBERS].sum(), counts[MEASURE:].sum()
    filled = counts[Look.WORD :].sum()
    times = {"date": Look.DATE, "clock": Look.CLOCK, "stopwatch": Look.STOPWATCH}
    time = max(times, key=lambda kind: counts[times[kind]])
    if filled and counts[Look.FLAG] == filled:
        return "flag"
    if 2 * (plain + counts[Look.ERROR] + (counts[Look.CENSORED] if plain else 0)) >= filled:
        return (
            "integer"
            if counts[Look.LONG] and counts[Look.WHOLE] + counts[Look.LONG] == filled
            else "number"
        )
    if not counts[Look.WORD] and plain + measures >= 0.8 * filled:
        return "number"
    share = 0.8 if time == "stopwatch" else 0.5  # 1:10 and 1:100 are dilutions
    return (
        time
        if counts[times[time]] and plain + counts[Look.DATE : MEASURE].sum() >= share * filled
        else "text"
    )


class Conventions:
    def __init__(self, tables: Callable[[], Iterator[SavedTable]], options: File) -> None:
        self._tables, self._options = tables, options
        self._settled: dict[tuple[str, ...], object] = {}

    def once(self, key: tuple[str, ...], find: Callable[[], T]) -> T:
        """A search of the whole source is made only once."""
        if key not in self._settled:
            self._settled[key] = find()
        return cast(T, self._settled[key])

    def cells(self, name: str) -> Iterator[tuple[SavedTable, Rows, pl.Series]]:
        """A column as text, through every file."""
        for table in self._tables():
            if (column := table.position(name)) is not None:
                yield from ((table, rows, rows[column]) for rows in table.whole().rows())

    def kind(self, name: str) -> str:
        def find() -> str:
            counts = np.zeros(2 * MEASURE, dtype=int)
            for table in self._tables():
                counts += 0 if (column := table.position(name)) is None else table.counts[column]
                if counts.sum() >= _ENOUGH_CELLS or not table.is_short:
                    break
            if not counts[Look.WORD :].any():
                counts = next((own for own in self._counts(name) if own[Look.WORD :].any()), counts)
            return kind_by_looks(counts)

        return self.once(("kind", name), find)

    def kind_of_all(self, name: str) -> str:
        return kind_by_looks(sum(self._counts(name), np.zeros(2 * MEASURE, dtype=int)))

    def known_mark(self, table: SavedTable, column: int) -> str | None:
        """The decimal mark that the first rows prove: the column's own, or all the others'."""
        name = table.region.names[column]
        if mark := self._declared_mark(table) or _proven([table.counts[column]]):
            return mark
        others = _proven(table.counts[list(table.region.number_columns)])
        if table.grid.sheet is not None and others == ".":  # a sheet's own numbers prove nothing
            others = None
        return cast(str | None, self._settled.get(("mark", name))) or others

    def mark(self, table: SavedTable, column: int, cells: pl.Series) -> str:
        """The decimal mark by which to read these cells of a column."""
        name, known = table.region.names[column], self.known_mark(table, column)
        if self._declared_mark(table) or _proven([table.counts[column]]):
            return known or "."
        marked = cells.filter(cells.str.contains("[.,．，]"))
        looks = Looks(marked.to_frame()).look[:, 0]
        commas, points = (
            marked.filter(pl.Series(looks == look))
            for look in (Look.EITHER_COMMA, Look.EITHER_POINT)
        )
        # Where points can hardly group thousands, 1.234 is an ordinary number.
        plainly_points = table.grid.sheet is not None or (
            table.grid.separator == "," and known != ","
        )
        if not np.isin(looks, (Look.POINT, Look.COMMA, Look.EITHER_COMMA)).any() and (
            plainly_points or not len(points)
        ):
            return "."
        if known and not len(commas if known == "." else points):  # no mark is then passed over
            return known
        proven = self.once(("mark", name), lambda: self._searched_mark(name))
        if proven or len(commas):
            return proven or self._ask_mark(table, column, commas[0])
        among_whole = (
            table.counts[column, Look.WHOLE] and cells.str.contains(r"^\s*-?\d{3}\s*$").any()
        )
        suspect = (
            table.grid.separator == ";"
            or (among_whole and not plainly_points)
            or self._marks_conflict
        )
        return self._ask_mark(table, column, points[0]) if suspect and len(points) else "."

    def grouped_by_others(self, table: SavedTable, column: int, mark: str) -> str | None:
        """A cell such as 1,125, if it is 1125 only because of the other columns."""
        look, counts = Look.EITHER_COMMA if mark == "." else Look.EITHER_POINT, table.counts[column]
        if self._options.decimal or not counts[look] or _proven([counts]):
            return None
        return next(
            (cell.strip() for cell in table.sample[column].drop_nulls() if look_of(cell) == look),
            None,
        )

    def date_order(self, table: SavedTable, column: int) -> str:
        name = table.region.names[column]

        def find() -> str:
            orders, example = list(ORDERS), None
            for _, _, cells in self.cells(name):
                short = needs_order(plain_cells(cells.drop_nulls().unique(maintain_order=True)))
                if len(orders := likeliest_orders(short, orders)) == 1:
                    return orders[0]
                dates = pl.DataFrame({order: to_dates(short, order) for order in orders})
                differ = dates.select(pl.max_horizontal(pl.all()) != pl.min_horizontal(pl.all()))
                example = example or short.filter(differ.to_series()).first()
            if example:
                remedies = [self._options.advise(dates=order) for order in orders]
                raise DataError(
                    "which_date_order",
                    place=column_place(table, column),
                    cell=quote(example),
                    remedies=remedies,
                )
            return orders[0]

        own = likeliest_orders(
            needs_order(plain_cells(table.sample[column].drop_nulls().unique())), list(ORDERS)
        )
        return self._options.dates or (
            own[0] if len(own) == 1 else self.once(("dates", name), find)
        )

    def is_missing_label(self, table: SavedTable, column: int, marker: str) -> bool:
        """In a text column, NA is missing if the number columns use it too."""
        if marker in self._options.keep or not (
            marker in table.markers_in(table.sample) or marker in self._markers
        ):
            return False
        others = {tidy_label(cell) for cell in table.sample[column].drop_nulls().unique()} - {
            marker,
            "",
        }
        if 2 * sum(_spelling(label) == _spelling(marker) for label in others) > len(others):
            missing, keep = (self._options.advise(**{how: [marker]}) for how in ("missing", "keep"))
            raise DataError(
                "marker_or_label",
                place=column_place(table, column),
                marker=quote(marker),
                missing=missing,
                keep=keep,
            )
        return True

    @cached_property
    def _markers(self) -> set[str]:
        return {
            m
            for table in self._tables()
            for rows in table.whole().rows()
            for m in table.markers_in(rows)
        }

    def _declared_mark(self, table: SavedTable) -> str | None:
        """Among files with semicolons, one with commas between its cells has another origin."""
        mark = self._options.decimal
        return None if mark == table.grid.separator == "," and ";" in self._separators else mark

    @cached_property
    def _separators(self) -> list[str | None]:
        return [table.grid.separator for table in self._tables()]

    def _counts(self, name: str) -> Iterator[Array]:
        for _, _, cells in self.cells(name):
            yield Looks(cells.to_frame(), self._options.missing).counts()[0]

    def _searched_mark(self, name: str) -> str | None:
        """The column's own first proof, or else the one mark that all the others prove."""
        own = next(filter(None, (_proven([c]) for c in self._counts(name))), None)
        return own or (next(iter(self._all_proofs)) if len(self._all_proofs) == 1 else None)

    @property
    def _marks_conflict(self) -> bool:
        return len(self._all_proofs) > 1

    @cached_property
    def _all_proofs(self) -> set[str]:
        """Of each file, as soon as it shows any."""
        found: set[str] = set()
        for table in self._tables():
            columns = list(table.region.number_columns)
            later = (Looks(rows.cells[:, columns]).counts() for rows in table.whole().rows())
            proofs = (_proofs(counts) for counts in chain([table.counts[columns]], later))
            own = next(filter(None, proofs), set())
            found |= own - {"."} if table.grid.sheet is not None else own
        return found

    def _ask_mark(self, table: SavedTable, column: int, cell: str) -> str:
        raise DataError("which_decimal", place=column_place(table, column), cell=quote(cell))


def _votes(counts: Array) -> dict[str, int]:
    return {
        mark: counts[look] + counts[look + MEASURE]
        for mark, look in ((".", Look.POINT), (",", Look.COMMA))
    }


def _proofs(columns: Iterable[Array]) -> set[str]:
    """The marks that most cells of some column prove."""
    votes = map(_votes, columns)
    return {max(own, key=own.__getitem__) for own in votes if any(own.values())}


def _proven(columns: Iterable[Array]) -> str | None:
    marks = _proofs(columns)
    return marks.pop() if len(marks) == 1 else None


def _spelling(label: str) -> str:
    """NA is spelled as EU is, and - as + is."""
    return re.sub(r"[^\w\s]", "-", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", label)))
