"""Rows below the header that are not data: blanks, comments, footnotes and totals."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fitline.errors import DataError
from fitline.messages import Message, listing, note, quote
from fitline.numerics import Array
from fitline.sources.block import place
from fitline.sources.files.cells import is_marker, is_value, plain
from fitline.sources.files.grid import Piece
from fitline.sources.files.header import CENSORED, Header, Row, is_blank, is_comment

_TOTAL_WORDS = (
    "(?:sub-?)?totals?|sums?|means?|averages?|avg|overall|gesamt|summe|mittelwert|moyenne|promedio"
    "|σ|[合总總小][计計]|[汇匯][总總]|总和|平均[值数]?|均值|全国"
)
# A label that says "summary" and no more, and one that only hints at it.
_TOTAL = rf".* total|(?:grand )?(?:{_TOTAL_WORDS})(?: values?| ?±.*)?"
TOTAL = rf"(?i)^[\s*]*(?:{_TOTAL})[\s.:：*]*(?:\(.*\))?$"
MAYBE_TOTAL = rf"(?i)(?:^|[^a-z])(?:{_TOTAL_WORDS})(?:[^a-z]|$)"
STATISTIC = re.compile(
    r"(?:s\.?d|std?\.? ?(?:dev\w*|err\w*)?|standard \w+|sem?|%? ?rsd|cv|var(?:iance)?|median?|n"
    r"|count|min(?:imum)?|max(?:imum)?|range|slope|intercept|r[2²]?|lo[dq]|all"
    r"|标准[偏误]?差|方差|最[大小]值|中位数)[\s.:%()]*",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?:sources?|notes?|footnotes?|注|备注|说明|(?:数据|资料)?来源)\s*\d*\s*[:：]|[*†©]+\s*\w",
    re.IGNORECASE,
)


@dataclass
class Sifted:
    """A piece's cells, and which of its rows are data."""

    name: str
    header: Header
    piece: Piece
    cells: pl.DataFrame
    keep: Array
    notes: list[Message] = field(default_factory=list)

    def row(self, index: int) -> Row:
        cells = [(cell or "").strip() for cell in self.cells.row(index)]
        return cells if self.piece.widths is None else cells[: self.piece.widths[index]]

    def drop(self, key: str, indices: Iterable[int]) -> None:
        dropped = [index for index in sorted(indices) if self.keep[index]]
        self.keep[dropped] = False
        self.mention(key, dropped)

    def mention(self, key: str, indices: Sequence[int]) -> None:
        if len(indices):
            rows = listing((self.piece.first + index for index in indices), 5)
            cells = [cell for cell in self.row(indices[0]) if cell] or [""]
            text = next((cell for cell in cells if not is_value(cell)), cells[0])
            self.notes.append(note(key, count=len(indices), rows=rows, text=quote(text, 40)))


def sift(name: str, header: Header, piece: Piece, separator: str | None) -> Sifted:
    cells = piece.cells(len(header.names))
    sifted = Sifted(name, header, piece, cells, np.ones(len(cells), dtype=bool))
    if not len(cells):
        return sifted
    if separator and piece.spans_lines:
        _check_swallowed(sifted, separator)
    first = cells.to_series(0).str.strip_chars().fill_null("")
    # Only a row that starts oddly can be blank; that spares looking at every cell.
    odd = (~first.str.contains(r"\w") | first.str.starts_with("`")).arg_true()
    joined = cells[odd].select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series()
    blank = odd.filter(
        joined.str.contains(r"^\s*(?:[-=_:+~\s]{6,}|`{3}\w*|\x1a)?\s*$").fill_null(True)
    ).to_numpy()
    if sum(map(bool, header.names)) > 1:  # in a lone column, a blank is a missing value
        end = _end_of_data(len(cells), blank) if piece.last else len(cells)
        sifted.keep[end:] = False
        sifted.drop("blank_rows", blank.tolist())
    elif piece.last:
        sifted.keep[_end_of_data(len(cells), blank) :] = False
    marked = first.str.contains("^(?:#|//)").arg_true()
    sifted.drop("comments", (i for i in marked if _is_remark(sifted.row(i), header)))
    if (
        header.row is not None
        and header.value_columns
        and header.value_columns[0] < len(header.names)
    ):
        column = header.value_columns[0]
        again = (cells.to_series(column).str.strip_chars() == header.names[column]).arg_true()
        own = [name for name in header.names if name]
        sifted.drop("repeated_header", (i for i in again if [c for c in sifted.row(i) if c] == own))
    if piece.last:
        _drop_footer(sifted)
    return sifted


def _end_of_data(length: int, blank: Array) -> int:
    return int(np.setdiff1d(np.arange(length), blank, assume_unique=True).max(initial=-1)) + 1


def _values_in(row: Row, header: Header) -> list[str]:
    return [row[column] for column in header.value_columns if column < len(row)]


def _is_remark(row: Row, header: Header) -> bool:
    """A sample may be called #3; a comment is not followed by a full row of values."""
    if not is_comment(row):
        return False
    complete = len(row) == len(header.names) and any(map(is_value, _values_in(row, header)))
    return 0 in header.value_columns or not complete or bool(re.match(r"# \D|//", row[0]))


def _drop_footer(sifted: Sifted) -> None:
    """Walk up from the end, over footnotes and rows that are plainly summaries."""
    header = sifted.header
    footnotes: list[int] = []
    walked: list[int] = []
    sure = strangers = 0  # how many of those walked are summaries; how many have other labels
    for index in map(int, np.flatnonzero(sifted.keep)[::-1]):
        row = sifted.row(index)
        apart = index > 0 and is_blank(sifted.row(index - 1))
        column, label = next(((j, plain(c)) for j, c in enumerate(row) if c), (0, ""))
        total = re.match(TOTAL, label) is not None
        known = total or STATISTIC.fullmatch(label)
        if not known and _is_footnote(row, header, apart or bool(footnotes)):
            footnotes.append(index)
            continue
        among_values = column in header.value_columns
        if (
            not label
            or is_value(label)
            or (sure and not known)
            or (strangers := strangers + (not known)) > 2
        ):
            break
        if (
            not among_values
            and (sifted.cells.to_series(column).str.strip_chars() == row[column]).sum() > 1
        ):
            break  # a level of a category
        walked.append(index)
        if (total or (known and (apart or among_values))) and 2 * strangers < len(walked):
            sure = len(walked)
    sifted.drop("footnotes", footnotes)
    sifted.drop("totals", walked[:sure])


def _check_swallowed(sifted: Sifted, separator: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    columns = sifted.header.value_columns
    for cells in sifted.cells:
        for index in cells.str.contains("\n", literal=True).arg_true():
            for line in cells[index].split("\n"):
                row = line.split(separator)
                if (
                    len(row) == len(sifted.header.names) > 1
                    and columns
                    and all(is_value(row[c]) for c in columns if c < len(row))
                ):
                    raise DataError(
                        "quote_swallows_rows",
                        file=sifted.name,
                        row=sifted.piece.first + index,
                        text=quote(line, 30),
                    )


def _is_footnote(row: Row, header: Header, apart: bool) -> bool:
    filled, values = [cell for cell in row if cell], _values_in(row, header)
    if (
        not filled
        or is_value(filled[0])
        or CENSORED.fullmatch(filled[0])
        or not header.value_columns
    ):
        return False
    whole = len(row) == len(header.names)
    if _FOOTNOTE.match(filled[0]) or filled[0].endswith((":", "：")):
        return not (whole and all(map(is_value, values)))
    if re.match(r"[-+.]?\d\S*$", filled[0]):  # a mistyped number
        return False
    if any(map(is_value, values)):
        return not whole and 0 in header.value_columns and not is_marker(filled[0])
    if all(map(is_marker, filled)) or any(map(CENSORED.fullmatch, values)):
        return False
    sentence = len(filled[0]) > 30 or (" " in filled[0] and 0 in header.value_columns)
    if len(filled) == 1 and sum(map(bool, header.names)) > 1:
        return apart or not whole or 0 in header.value_columns or len(filled[0]) > 30
    return (apart or not whole or sentence) and not all(map(is_marker, values))


def check_widths(sifted: Sifted, needed: int) -> None:
    """A row of another length may have its cells in the wrong columns.

    Only empty cells may be extra, and only cells after the first `needed` may be absent.
    """
    widths, width = sifted.piece.widths, len(sifted.header.names)
    if widths is None:
        return
    wrong = widths < needed
    for extra in sifted.cells.get_columns()[width:]:
        wrong |= extra.str.contains(r"\S").fill_null(False).to_numpy()
    if (wrong := wrong & sifted.keep).any():
        index = int(wrong.argmax())
        cut = sifted.piece.last and widths[index] < width and not sifted.keep[index + 1 :].any()
        raise DataError(
            "truncated_row" if cut else "row_width",
            place=place(sifted.name, sifted.piece.first + index),
            count=int(widths[index]),
            columns=width,
            cells=listing((quote(cell, 20) for cell in sifted.row(index)), 6),
        )
