"""Result tables as files, written a block at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from fitline.errors import DataError
from fitline.inputs.arguments import PathLike
from fitline.messages import Audience
from fitline.render.document import Table
from fitline.render.files import checked_ending, writing
from fitline.render.markdown import as_latex, as_markdown
from fitline.render.numbers import tabulate
from fitline.sources.progress import watched

MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 1_048_575, 32_767
# What a spreadsheet would run as a formula, unless it is only a number.
_FORMULA, _NUMBER = r"^[\t\r]|^\s*[-+=@＝＋－＠]", r"^[-+]?[0-9.,]*(?:[eE][-+]?[0-9]+)?$"


def export(blocks: Iterable[pl.DataFrame], path: PathLike) -> int:
    """In the format of the name's ending. Returns how many rows there were."""
    write, rows = _WRITERS[checked_ending(path, _WRITERS)], 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for block in watched(blocks):
            rows += len(block)
            yield block

    with writing(path) as draft:
        write(counted(), draft)
    return rows


def _as_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def _csv(blocks: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            texts = [
                _as_text(cells.cast(pl.String))
                for cells in block
                if cells.dtype in (pl.String, pl.Categorical, pl.Enum)
            ]
            block = block.with_columns(texts)
            block.columns = names = _as_text(pl.Series(block.columns)).to_list()
            # Excel needs the mark to read anything but ASCII, and some programs trip on it.
            marked = not index and not all(
                t.str.join("")[0].isascii() for t in (pl.Series(names), *texts)
            )
            block.write_csv(file, include_header=not index, include_bom=marked)


def _parquet(blocks: Iterator[pl.DataFrame], path: Path) -> None:
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = []
        for index, block in enumerate(blocks):
            block.write_ipc(part := Path(folder, str(index)))
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)


def _xlsx(blocks: Iterator[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    options = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with Workbook(path, options) as book:
        sheet, written = book.add_worksheet(), 0
        for block in blocks:
            if written + len(block) > MOST_SHEET_ROWS + 1:
                raise DataError("sheet_rows", most=MOST_SHEET_ROWS)
            for row in [block.columns] * (not written) + list(map(list, block.iter_rows())):
                for column, cell in enumerate(row):
                    _write_cell(sheet, written, column, cell)
                written += 1
        sheet.freeze_panes(1, 0)


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, float) and not math.isfinite(cell):
        cell = None if math.isnan(cell) else str(cell)
    if (isinstance(cell, int) and abs(cell) > 10**15) or isinstance(cell, list | dict | bytes):
        cell = str(cell)  # a sheet's numbers have 15 digits
    if not isinstance(cell, str):
        sheet.write(row, column, cell)
    elif len(cell) > _MOST_CELL_CHARACTERS:
        raise DataError("cell_too_long", row=row)
    else:
        sheet.write_string(row, column, cell)


def _typeset(blocks: Iterator[pl.DataFrame], path: Path, render: Callable[[Table], str]) -> None:
    path.write_text(
        render(tabulate(pl.concat(blocks, how="vertical_relaxed"), Audience())), encoding="utf-8"
    )


_WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], Path], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".xlsx": _xlsx,
    ".md": lambda blocks, path: _typeset(blocks, path, lambda table: as_markdown([table])),
    ".tex": lambda blocks, path: _typeset(blocks, path, as_latex),
}
TABLE_ENDINGS = tuple(_WRITERS)
