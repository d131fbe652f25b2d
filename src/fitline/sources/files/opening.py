"""A path to a source, by what the file holds and not by its name."""

import os
import shutil
import sys
import tempfile
import weakref
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import polars as pl

from fitline.errors import DataError, system_reason
from fitline.sources.files.delimited import TextGrid
from fitline.sources.files.grid import Grid
from fitline.sources.files.options import File
from fitline.sources.files.paths import expanded
from fitline.sources.files.table import SavedTable
from fitline.sources.lazy import LazySource
from fitline.sources.several import Several
from fitline.sources.source import Origin, Source

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_files(options: File) -> Source:
    """A file, a glob, a folder or a list of any of them."""
    given = options.path if isinstance(options.path, list | tuple) else [options.path]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise DataError("path_form")
    paths = [path for pattern in given for path in expanded(Path(pattern).expanduser())]
    opener = partial(open_file, options=options)
    return opener(paths[0]) if len(paths) == 1 else Several(paths, opener)


def open_file(path: Path, options: File) -> Source:
    try:
        if str(path) != "-" and path.is_file():
            source = _open(path.absolute(), path.name, options)
            source.origins = (Origin.of(path),)
            return source
        return _open_spooled(path, options)
    except OSError as error:
        raise DataError("cannot_open", path=path, reason=system_reason(error)) from None


def _open_spooled(path: Path, options: File) -> Source:
    """A pipe is copied to a temporary file, because a fit may read twice."""
    piped = str(path) == "-"
    with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as pipe:
        folder = tempfile.TemporaryDirectory(prefix="fitline-")
        try:
            with (spool := Path(folder.name, "input")).open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
            source = _open(spool, "standard input" if piped else path.name, options)
        except BaseException:
            folder.cleanup()
            raise
    weakref.finalize(source, folder.cleanup)
    return source


def _open(path: Path, name: str, options: File) -> Source:
    with path.open("rb") as file:
        magic = file.read(8)
    hive = "=" in path.parent.name  # folders such as year=2024 hold a column each
    is_workbook = magic.startswith(_WORKBOOKS)
    if options.sheet is not None and not is_workbook:
        raise DataError("not_a_workbook", file=name)
    if magic.startswith(b"PAR1\x15"):
        return LazySource(
            pl.scan_parquet(path, glob=False, hive_partitioning=hive), name, options.missing
        )
    if magic == b"ARROW1\0\0":
        return LazySource(pl.scan_ipc(path, glob=False), name, options.missing)
    grid: Grid
    if is_workbook:
        from fitline.sources.files.workbook import open_sheet

        grid = open_sheet(path, name, options.sheet)
    else:
        grid = TextGrid(path, name, options)
    return SavedTable(grid, name, options)
