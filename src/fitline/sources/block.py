"""What every source hands out: blocks of rows that know where they came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.messages import Message, listing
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
    notes: tuple[Message, ...] = ()  # on how these rows were read
    carried: pl.DataFrame | None = None
    # The first of `numbers` again, where they lie side by side in a matrix stored by rows.
    grid: Array | None = None
    own_rows: range | Array | None = None  # in its own file, where `rows` runs on across files

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, index: int) -> Message:
        return place(self.origin, (self.rows if self.own_rows is None else self.own_rows)[index])

    def starting_at(self, position: int, renumber: bool = False) -> "Block":
        """This block as part of a longer table."""
        stop = position + len(self)
        if not renumber:
            return replace(self, positions=range(position, stop))
        return replace(
            self,
            positions=range(position, stop),
            rows=range(position + 1, stop + 1),
            own_rows=self.rows,
        )

    def take(self, index: Array | slice) -> "Block":
        """Some of the rows, as a table of their own that keeps their numbers."""
        rows = as_array(self.rows)[index]
        return Block(
            range(len(rows)),
            rows,
            self.origin,
            {name: values[index] for name, values in self.numbers.items()},
            {name: values[index] for name, values in self.remainders.items()},
            {name: Labels(codes[index], names) for name, (codes, names) in self.labels.items()},
            (),
            None if self.carried is None else self.carried[index],
        )

    def split(self, rows: int) -> Iterator["Block"]:
        """Blocks of about equal length, none longer than `rows`."""
        count = max(1, -(-len(self) // rows))
        for part in range(count):
            cut = slice(len(self) * part // count, len(self) * (part + 1) // count)
            piece = replace(self, rows=np.broadcast_to(0, len(self))).take(cut)
            yield replace(
                piece,
                positions=self.positions[cut],
                rows=self.rows[cut],
                notes=() if part else self.notes,
            )


def joined(blocks: Sequence[Block]) -> Block:
    """Consecutive blocks as one, in memory of its own."""
    first = blocks[0]
    labels = {}
    for name in first.labels:
        parts = [block.labels[name] for block in blocks]
        index = {
            level: i
            for i, level in enumerate(dict.fromkeys(v for part in parts for v in part.levels))
        }
        codes = (
            [np.array([*map(index.get, part.levels), -1])[part.codes] for part in parts]
            if len(parts) > 1
            else [parts[0].codes]
        )
        labels[name] = Labels(np.concatenate(codes), tuple(index))
    long = {name for block in blocks for name in block.remainders}
    return Block(
        range(sum(map(len, blocks))),
        first.rows
        if len(blocks) == 1
        else np.concatenate([as_array(block.rows) for block in blocks]),
        first.origin if len({block.origin for block in blocks}) == 1 else None,
        {name: np.concatenate([block.numbers[name] for block in blocks]) for name in first.numbers},
        {
            name: np.concatenate([b.remainders.get(name, np.zeros(len(b))) for b in blocks])
            for name in long
        },
        labels,
        reduce(merge_notes, (block.notes for block in blocks)),
    )


def merge_notes(earlier: tuple[Message, ...], later: tuple[Message, ...]) -> tuple[Message, ...]:
    """Notes that count rows of one kind become one."""
    merged = list(earlier)
    for new in later:
        same = [i for i, old in enumerate(merged) if old.key == new.key and "rows" in old.values]
        if same:
            old = merged[same[0]].values
            rows = listing(f"{old['rows']}, {new.values['rows']}".split(", "), 5)
            merged[same[0]] = Message(
                new.key, **old | {"count": old["count"] + new.values["count"], "rows": rows}
            )
        elif new not in merged:
            merged.append(new)
    return tuple(merged)


def place(origin: str | None, row: int) -> Message:
    return Message("place.in_file" if origin else "place.row", file=origin, row=int(row))


def as_array(numbers: range | Array) -> Array:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step)
    return numbers
