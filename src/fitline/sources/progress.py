"""Lets whoever started a long run watch it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import TypeVar

S = TypeVar("S", bound=Sized)

# Called with the rows that the current pass has read; with 0 when a pass begins.
WATCHER: ContextVar[Callable[[int], None] | None] = ContextVar("watcher", default=None)


def tell_watcher(rows: int) -> None:
    if watcher := WATCHER.get():
        watcher(rows)


def watched(blocks: Iterable[S]) -> Iterator[S]:
    rows = 0
    for block in blocks:
        tell_watcher(rows)
        rows += len(block)
        yield block
