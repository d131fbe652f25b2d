"""A file, and what the user has said about it."""

import codecs
from dataclasses import dataclass
from typing import Any

from fitline.errors import DataError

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
            raise DataError(
                f"separator must be one ASCII character, {WIDE_COMMA}, tab or space; "
                f"got {separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise DataError(f'decimal must be "." or ","; got {self.decimal!r}.')
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise DataError(f"dates must be dmy, mdy or ymd; got {self.dates!r}.")
        row = self.header_row
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise DataError(f"header_row counts from 1, and 0 means no header; got {row!r}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise DataError(
                f"{self.encoding!r} is not an encoding. Try utf-8, cp1252, gbk or big5."
            ) from None
