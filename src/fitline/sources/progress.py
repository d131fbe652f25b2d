"""Lets whoever started a long run watch it."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar

from fitline.sources.block import Block

# Called with the rows that the current pass has read; with 0 when a pass begins.
WATCHER: ContextVar[Callable[[int], None] | None] = ContextVar("watcher", default=None)


def watched(blocks: Iterator[Block]) -> Iterator[Block]:
    watcher, rows = WATCHER.get(), 0
    for block in blocks:
        if watcher:
            watcher(rows)
        rows += len(block)
        yield block
