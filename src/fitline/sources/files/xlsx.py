"""What the workbook reader does not tell of an xlsx file: its size, errors and merged cells."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from fitline.errors import DataError

MOST_UNPACKED_BYTES = 1_000_000_000
MOST_CELLS = 50_000_000

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_ADDRESS = re.compile(rb'\sr="([A-Z]{1,3})(\d{1,9})"')
_VALUE = re.compile(rb"<(?:\w+:)?v>(#[^<]{1,30})<")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,9}):\1(\d{1,9})"')


class Merge(NamedTuple):
    column: int
    top: int
    bottom: int


def check_size(path: Path, name: str) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise DataError("workbook_too_large", file=name, gigabytes=MOST_UNPACKED_BYTES // 10**9)
        for member in archive.namelist():
            if not member.startswith("xl/worksheets/sheet"):
                continue
            with archive.open(member) as sheet:
                span = _DIMENSION.search(sheet.read(4096))
            if span and _column_number(span[1]) * int(span[2]) > MOST_CELLS:
                raise DataError(
                    "sheet_too_large", file=name, cell=(span[1] + span[2]).decode(), most=MOST_CELLS
                )


def markup(path: Path, title: str) -> bytes:
    """A sheet's XML, or nothing for an ods file."""
    with ZipFile(path) as archive:
        member = _member(archive, title)
        return archive.read(member) if member else b""


def merged_down(sheet: bytes, left: int) -> Iterator[Merge]:
    """Cells merged within one column. Columns count from `left`, and rows from 0."""
    for letters, top, bottom in _MERGE.findall(sheet, max(sheet.rfind(b"sheetData>"), 0)):
        yield Merge(_column_number(letters) - 1 - left, int(top) - 1, int(bottom) - 1)


def error_cells(sheet: bytes, left: int) -> Iterator[tuple[int, int, str]]:
    """The row, the column and the text of each cell such as #DIV/0!, counted likewise."""
    for found in re.finditer(rb' t="e"', sheet):
        tag = sheet.rfind(b"<", 0, found.start())
        address = _ADDRESS.search(sheet, tag, sheet.find(b">", tag))
        value = _VALUE.search(sheet, tag, sheet.find(b"c>", tag))
        if address and value:
            column = _column_number(address[1]) - 1 - left
            yield int(address[2]) - 1, column, value[1].decode("latin-1")


def _member(archive: ZipFile, title: str) -> str | None:
    parts = ["xl/workbook.xml", "xl/_rels/workbook.xml.rels"]
    if not set(parts) <= set(archive.namelist()):
        return None
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    sheets = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
    ids = [value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")]
    targets = (link.get("Target", "") for link in links if link.get("Id") in ids)
    paths = (str(PurePosixPath("xl", target)).lstrip("/") for target in targets)
    return next((path for path in paths if path in archive.namelist()), None)


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**k for k, code in enumerate(letters[::-1]))
