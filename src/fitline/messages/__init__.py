"""Sentences for people, from one catalogue for each language."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fitline.errors import ModelError

LANGUAGES = ("en", "zh")


@cache
def catalogue(lang: str) -> dict[str, str]:
    """A language's templates, by `section.key`."""
    if lang not in LANGUAGES:
        raise ModelError(f"lang must be {' or '.join(LANGUAGES)}; got {lang!r}.")
    sections = tomllib.loads((Path(__file__).parent / f"{lang}.toml").read_text(encoding="utf-8"))
    return {f"{name}.{key}": text for name, part in sections.items() for key, text in part.items()}


def say(key: str, lang: str = "en", /, **values: Any) -> str:
    """Fill a template in. A `count` of 1 takes the `_one` form where there is one."""
    templates = catalogue(lang)
    if values.get("count") == 1 and f"{key}_one" in templates:
        key = f"{key}_one"
    return templates[key].format(**values)


@dataclass(frozen=True)
class Note:
    """Something that the user must know. `str(note)` is a sentence."""

    key: str
    values: dict[str, Any]

    def text(self, lang: str = "en") -> str:
        return say(self.key if "." in self.key else f"note.{self.key}", lang, **self.values)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"Note({self.text()!r})"


def note(key: str, /, **values: Any) -> Note:
    return Note(key, values)
