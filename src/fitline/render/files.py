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
            raise DataError("output_is_input", path=path)


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A temporary file beside `path`, which takes its place if all goes well."""
    check_not_an_input(path, inputs)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise DataError("output_not_a_file", path=path)
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise DataError("cannot_write", path=path, reason=error.strerror or error) from None
    finally:
        draft.unlink(missing_ok=True)
