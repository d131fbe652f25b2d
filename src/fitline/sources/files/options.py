"""A file, and what the user has said about it."""

import codecs
from dataclasses import dataclass, replace
from typing import Any

from fitline.errors import DataError, require_one_of
from fitline.settings import setting, settings_of

WIDE_COMMA = "，"  # as a Chinese keyboard types it, often mixed with the plain one
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    sheet: str | int | None = setting(str, "A sheet's name or position.", "NAME")
    encoding: str | None = setting(str, "Such as gbk or cp1252.", "NAME")
    separator: str | None = setting(str, "A character, tab or space.", "CHAR")
    decimal: str | None = setting(str, "The decimal mark: . or ,", "CHAR")
    header_row: int | None = setting(int, "The row with the names; 0 for none.", "N")
    missing: tuple[str, ...] = setting(
        list[str], "A missing-value code; repeat for more.", "CODE", default=()
    )
    dates: str | None = setting(str, "The order in 01/02/2024: dmy or mdy.", "ORDER")

    def file(self, path: Any, on_cluster: bool = False) -> "File":
        return File(path, on_cluster, **{name: getattr(self, name) for name in settings_of(self)})

    def second_file(self, path: Any, sheet: str | None) -> "File":
        """New rows are likely to be written as the data is, but not laid out so."""
        return replace(self, sheet=sheet, separator=None, header_row=None).file(path)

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


@dataclass(frozen=True)
class File(ReadOptions):
    """What `fl.read` returns. Nothing is read until a fit needs it."""

    path: Any
    on_cluster: bool = False
