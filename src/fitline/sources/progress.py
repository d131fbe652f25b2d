"""Lets whoever started a long run watch it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import Literal, NamedTuple, TypeVar

S = TypeVar("S", bound=Sized)


class Progress(NamedTuple):
    unit: Literal["rows", "replications"]
    done: int  # 0 when a pass begins
    total: int | None = None


WATCHER: ContextVar[Callable[[Progress], None] | None] = ContextVar("watcher", default=None)


def tell_watcher(progress: Progress) -> None:
    if watcher := WATCHER.get():
        watcher(progress)


def watched(blocks: Iterable[S]) -> Iterator[S]:
    rows = 0
    for block in blocks:
        tell_watcher(Progress("rows", rows))
        rows += len(block)
        yield block
