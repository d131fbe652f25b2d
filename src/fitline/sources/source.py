"""The contract between tables and estimators: map over blocks, merge in order."""

import difflib
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from fitline.errors import DataError, listing, quote
from fitline.messages import Note
from fitline.sources.block import Block, Request
from fitline.sources.threads import fold

T = TypeVar("T")
Kind = Literal["number", "integer", "date", "flag", "label"]

SAMPLE_ROWS = 2048


class Origin(NamedTuple):
    """A file that a source reads, as it was when it was opened."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Origin":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)


class Source(ABC):
    """A table. Subclasses say what its columns are and cut it into blocks."""

    name: str | None = None
    columns: tuple[str, ...]
    origins: tuple[Origin, ...] = ()

    @abstractmethod
    def kind(self, column: str) -> Kind: ...

    @abstractmethod
    def blocks(self, request: Request) -> Iterator[Block]:
        """The rows in order, in one block or more."""

    def sample(self, request: Request) -> tuple[Block, bool]:
        """Some rows to choose centres from, and whether they are all the rows."""
        blocks = self.blocks(request._replace(rows=SAMPLE_ROWS))
        return next(blocks), next(blocks, None) is None

    def fold(
        self, request: Request, summarise: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> T:
        """Summarise each block, and merge neighbours. `merge` must be associative."""
        return fold(summarise, merge, self.blocks(request))

    def check_category(self, column: str) -> None:  # noqa: B027
        """Refuse a text column that was probably not meant to be a category."""

    def level_order(self, column: str) -> tuple[str, ...] | None:
        """The order of a category's levels, where the table declares one."""
        return None

    def notes(self, request: Request) -> tuple[Note, ...]:
        """How the table as a whole was read."""
        return ()

    def find(self, name: str) -> str | None:
        """The column that a name means, forgiving case and spaces where only one fits."""
        if name in self._unique:
            return name
        matches = self._by_folded_name.get(_fold(name), [])
        if len(matches) > 1:
            raise DataError(
                f"{self.name or 'The table'} has {len(matches)} columns named {quote(name)}. "
                "Rename all but the one that the model should use."
            )
        return matches[0] if matches else None

    def resolve(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            raise DataError(self._not_found(name))
        return column

    def _not_found(self, name: str) -> str:
        folded, known = _fold(name), self._by_folded_name
        close = difflib.get_close_matches(folded, known, n=3)
        close += [key for key in known if len(folded) > 2 and folded in key and key not in close]
        nearest = " or ".join(quote(known[key][0]) for key in close[:3])
        return (
            f"{self.name or 'The table'} has no column {quote(name)}."
            + (f" Did you mean {nearest}?" if close else "")
            + f"\nIts columns are {listing(map(quote, self.columns), 30)}."
        )

    @cached_property
    def _unique(self) -> set[str]:
        names = set(self.columns)
        if len(names) == len(self.columns):
            return names
        return {name for name, count in Counter(self.columns).items() if count == 1}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for column in self.columns:
            groups.setdefault(_fold(column), []).append(column)
        return groups


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
