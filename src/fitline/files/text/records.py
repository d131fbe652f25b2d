"""Cutting text into whole records that Polars can parse, and counting their cells."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.files.text.dialect import WIDE_SPACES, is_aligned, split_rows
from fitline.numerics import Array

_NEWLINE, _QUOTE, _TAB, _SPACE = b'\n"\t '


_SPAN = 2**18  # bytes compared at a time, so that the result stays in cache


@dataclass(frozen=True)
class Records:
    """Strict CSV: every quotation mark opens, closes or is doubled."""

    data: bytes
    separator: str
    outside: Array | None = None  # which bytes are not in quotation marks, if any are

    @cached_property
    def count(self) -> int:
        return self._tally(_NEWLINE)

    @property
    def cell_count(self) -> int:
        return self.count + self._tally(ord(self.separator))

    @property
    def spans_lines(self) -> bool:
        return self.outside is not None and self.data.count(b"\n") > self.count

    @cached_property
    def widths(self) -> Array:
        before = np.searchsorted(self._places(ord(self.separator)), self._places(_NEWLINE))
        return np.diff(before, prepend=0) + 1

    def after(self, count: int) -> "Records":
        if not count:
            return self
        start = self._places(_NEWLINE)[count - 1] + 1
        return Records(
            self.data[start:],
            self.separator,
            None if self.outside is None else self.outside[start:],
        )

    def _found(self, byte: int, span: slice) -> Array:
        found: Array = np.frombuffer(self.data, np.uint8)[span] == byte
        return found if self.outside is None else found & self.outside[span]

    def _places(self, byte: int) -> Array:
        return np.flatnonzero(self._found(byte, slice(None)))

    def _tally(self, byte: int) -> int:
        spans = (slice(start, start + _SPAN) for start in range(0, len(self.data), _SPAN))
        return sum(int(np.count_nonzero(self._found(byte, span))) for span in spans)


def take_records(data: bytes, separator: str, stop: int) -> tuple[Records, int]:
    """The whole records before `stop`, and how many bytes they took."""
    stop = data.rfind(b"\n", 0, stop) + 1
    text = np.frombuffer(data, np.uint8, stop)
    quoted = data.find(b'"', 0, stop) >= 0
    if is_aligned(separator):
        if quoted or separator == WIDE_SPACES:
            return _rewritten(data, separator, stop)
        return Records(_tabbed(text), "\t"), stop
    if not quoted:
        return Records(data[:stop], separator), stop
    is_quote = text == _QUOTE
    quotes, edges = np.flatnonzero(is_quote), [ord(separator), _NEWLINE, _QUOTE]
    if not (
        np.isin(text[quotes[::2] - 1], edges).all() and np.isin(text[quotes[1::2] + 1], edges).all()
    ):
        return _rewritten(data, separator, stop)
    outside = ~np.logical_xor.accumulate(is_quote)
    if not outside[-1]:  # a cell runs on into the next chunk
        stop = int(np.flatnonzero((text == _NEWLINE) & outside).max(initial=-1)) + 1
    return Records(data[:stop], separator, outside[:stop]), stop


def _tabbed(text: Array) -> bytes:
    """Each run of spaces between cells as one tab."""
    blank = (text == _SPACE) | (text == _TAB)
    text = text[~blank | (np.roll(text, -1) > _SPACE)]  # keep a run's last, if a cell follows
    blank = (text == _SPACE) | (text == _TAB)
    text[blank] = _TAB
    return bytes(text[~blank | (np.roll(text, 1) != _NEWLINE)])


def _rewritten(data: bytes, separator: str, stop: int) -> tuple[Records, int]:
    """The slow way, for text that only a lenient reader can split."""
    lines = data[:stop].splitlines(keepends=True)
    taken = complete = 0

    def feed() -> Iterator[str]:
        nonlocal taken
        for taken, line in enumerate(lines, 1):  # noqa: B007
            yield line.decode(errors="replace")
        taken += 1  # whatever is returned after this had an open quotation mark

    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    for row in split_rows(feed(), separator):
        if taken <= len(lines):
            # ="007" is how programs keep a spreadsheet from reading a number.
            writer.writerow(c[2:-1] if c[:2] == '="' == "=" + c[-1] else c for c in row)
            complete = taken
    strict = out.getvalue().encode()
    return take_records(strict, "\t", len(strict))[0], sum(map(len, lines[:complete]))
