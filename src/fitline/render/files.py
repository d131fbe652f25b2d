"""Writing a file whole or not at all, and never over an input."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fitline.errors import DataError, system_reason
from fitline.inputs.arguments import PathLike
from fitline.messages import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_ENDINGS = (".png", ".svg", ".pdf")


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
        raise DataError("cannot_write", path=path, reason=system_reason(error)) from None
    finally:
        draft.unlink(missing_ok=True)


def checked_ending(path: PathLike, endings: Collection[str]) -> str:
    """The end of the name, which says the format."""
    if (ending := Path(path).suffix.lower()) not in endings:
        raise DataError("unknown_ending", path=path, endings=listing(endings))
    return ending


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with writing(path, inputs) as draft:
        draft.write_text(text, encoding="utf-8")


def save_figure(figure: "Figure", path: PathLike) -> None:
    checked_ending(path, FIGURE_ENDINGS)
    with writing(path) as draft:
        figure.savefig(draft, dpi=150)
