"""What every source hands out: blocks of rows that know where they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.errors import listing
from fitline.messages import Note
from fitline.numerics import Array


class Labels(NamedTuple):
    """A category column: an index into `levels` for each row, or −1 where it is missing."""

    codes: Array
    levels: tuple[str, ...]

    def present(self) -> frozenset[str]:
        counts = np.bincount(self.codes, minlength=len(self.levels))
        return frozenset(self.levels[code] for code in counts.nonzero()[0])


class Request(NamedTuple):
    """The columns to read as numbers and as labels, and the rows that suit one block."""

    numbers: tuple[str, ...]
    labels: tuple[str, ...] = ()
    rows: int = 65_536
    carry: bool = False  # also hand over every column as it stands


@dataclass
class Block:
    positions: range  # among the table's rows, from 0
    rows: range | Array  # as the user numbers them
    origin: str | None = None  # the file's name
    numbers: dict[str, Array] = field(default_factory=dict)  # any numeric type; NaN is missing
    # What float64 drops from long integers and timestamps.
    remainders: dict[str, Array] = field(default_factory=dict)
    labels: dict[str, Labels] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()  # on how these rows were read
    carried: pl.DataFrame | None = None
    # The first of `numbers` again, where they lie side by side in a matrix stored by rows.
    grid: Array | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, index: int) -> str:
        return place(self.origin, self.rows[index])

    def split(self, rows: int) -> Iterator["Block"]:
        """Blocks of about equal length, none longer than `rows`."""
        count = max(1, -(-len(self) // rows))
        for part in range(count):
            cut = slice(len(self) * part // count, len(self) * (part + 1) // count)
            yield Block(
                self.positions[cut],
                self.rows[cut],
                self.origin,
                {name: values[cut] for name, values in self.numbers.items()},
                {name: values[cut] for name, values in self.remainders.items()},
                {name: Labels(codes[cut], names) for name, (codes, names) in self.labels.items()},
                () if part else self.notes,
                None if self.carried is None else self.carried[cut],
            )


def merge_notes(earlier: tuple[Note, ...], later: tuple[Note, ...]) -> tuple[Note, ...]:
    """Notes that count rows of one kind become one."""
    merged = list(earlier)
    for new in later:
        same = [i for i, old in enumerate(merged) if old.key == new.key and "rows" in old.values]
        if same:
            old = merged[same[0]].values
            rows = listing(f"{old['rows']}, {new.values['rows']}".split(", "), 5)
            merged[same[0]] = Note(
                new.key, old | {"count": old["count"] + new.values["count"], "rows": rows}
            )
        elif new not in merged:
            merged.append(new)
    return tuple(merged)


def place(origin: str | None, row: int) -> str:
    return f"{origin}, row {row}" if origin else f"Row {row}"


def as_array(numbers: range | Array) -> Array:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step)
    return numbers
