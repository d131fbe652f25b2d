"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fitline.errors import DataError

PathLike = str | os.PathLike[str]


def check_not_an_input(path: PathLike, inputs: Iterable[PathLike]) -> None:
    for given in map(Path, inputs):
        if given.exists() and Path(path).exists() and given.samefile(path):
            raise DataError(f"{path} is an input, and would be overwritten. Choose another name.")


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A temporary file beside `path`, which takes its place if all goes well."""
    check_not_an_input(path, inputs)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise DataError(f"Cannot write {path}: it is not an ordinary file. Choose another name.")
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise DataError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the folder, and that no other program has the file open."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
