"""A file, and what the user has said about it."""

import codecs
from dataclasses import dataclass
from typing import Any

from fitline.errors import DataError, require_one_of

WIDE_COMMA = "，"  # as a Chinese keyboard types it, often mixed with the plain one
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class File:
    """What `fl.read` returns. Nothing is read until a fit needs it."""

    path: Any
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    dates: str | None = None
    on_cluster: bool = False

    def __post_init__(self) -> None:
        separator = _SEPARATOR_NAMES.get(self.separator or "", self.separator)
        object.__setattr__(self, "separator", separator)
        plain = "," if separator in (None, WIDE_COMMA) else separator or ""
        if len(plain.encode()) != 1 or plain in '"\r\n':
            raise DataError("separator_form", comma=WIDE_COMMA, value=separator)
        require_one_of("decimal", self.decimal or ".", (".", ","))
        require_one_of("dates", self.dates or "dmy", ("dmy", "mdy", "ymd"))
        row = self.header_row
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise DataError("header_row_form", value=row)
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise DataError("unknown_encoding", encoding=self.encoding) from None
