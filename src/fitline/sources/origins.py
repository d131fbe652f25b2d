"""The files that data comes from, and a memory of them, so that no output replaces one."""

import os
from pathlib import Path
from typing import NamedTuple

_READ: dict[
    Path, "Identity"
] = {}  # for as long as the process lives: a result has no tie to its file


class Identity(NamedTuple):
    """The same under every name and link. A file's number alone may be used again."""

    device: int
    number: int
    size: int
    modified: int

    @classmethod
    def of(cls, file: Path | int) -> "Identity":
        status = os.stat(file)  # noqa: PTH116
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


class Origin(NamedTuple):
    """A file that a source reads, as it was when it was opened."""

    path: Path
    identity: Identity

    @classmethod
    def of(cls, path: Path) -> "Origin":
        return cls(path.absolute(), Identity.of(path))


def remember_reading(path: Path, identity: Identity) -> None:
    _READ[path.resolve()] = identity


def was_read(path: Path) -> bool:
    """Whether this process has read data from it. A file that is gone is forgotten."""
    if not path.exists():
        _READ.pop(path.resolve(), None)
        return False
    return path.resolve() in _READ or Identity.of(path) in list(_READ.values())
