"""Standard output and standard error, whatever they can show."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fitline.errors import DataError, system_reason
from fitline.render.text import printable

_SPELLINGS = {
    "Σ": "Sum ",
    "∑": "Sum ",
    "√": "sqrt",
    "−": "-",
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "∞": "inf",
}
_SPELLINGS |= {
    "\u0302": "-hat",
    "\u0304": "-bar",
    "ᵀ": "'",
    "⁻": "^-",
    "·": "*",
    "×": "x",
    "±": "+/-",
    "–": "-",
    "²": "^2",
    "′": "'",
    "→": "->",
    "⇒": "=>",
    "λ": "lambda",
}


def prepare_streams() -> None:
    """A pipe or a file gets UTF-8. A console gets what it can show, and the rest spelled out."""
    codecs.register_error("fitline.spell", _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="fitline.spell"
            )


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelling, error.object[error.start : error.end])), error.end


def _spelling(character: str) -> str:
    name, parts = unicodedata.name(character, ""), unicodedata.normalize("NFKD", character)
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if name.startswith("GREEK"):
        return name.split()[-1].title() if "CAPITAL" in name else name.split()[-1].lower()
    if parts != character:
        return "".join(map(_spelling, parts))
    return character.encode("ascii", "backslashreplace").decode()


def tell(text: str) -> None:
    with suppress(OSError):  # there is nowhere left to say so
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


@contextmanager
def printing() -> Iterator[None]:
    """A reader that has had enough, as `head` has, is no failure."""
    try:
        yield
        print(end="", flush=True)  # which does nothing if it is closed
    except OSError as error:
        # Python would try again on its way out.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise DataError("cannot_print", reason=system_reason(error)) from None
