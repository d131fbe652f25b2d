"""Several files as one table."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from fitline.messages import Message, note
from fitline.sources.block import Block, Request
from fitline.sources.origins import Origin
from fitline.sources.source import Source, Wrapper, matched_blocks


class Several(Wrapper):
    """The first file names the columns. The others' are matched by name, and opened in turn."""

    def __init__(self, paths: Sequence[Path], opener: Callable[[int], Source]) -> None:
        super().__init__(opener(0))
        self._paths, self._opener = paths, opener
        self.origins = tuple(map(Origin.of, paths))

    def notes(self, request: Request) -> tuple[Message, ...]:
        return (note("files", count=len(self._paths), first=self.name), *super().notes(request))

    def sample(self, request: Request) -> tuple[Block, bool]:
        return self.inner.sample(request)[0], False

    def blocks(self, request: Request) -> Iterator[Block]:
        start = 0
        for source in map(self._opener, range(len(self._paths))):
            for block in matched_blocks(
                source, request, {**self.column_types(request), **(request.expected or {})}
            ):
                if block.carried is not None:
                    block.carried = block.carried.select(
                        pl.nth([source.columns.index(source.resolve(n)) for n in self.columns])
                    )
                    block.carried.columns = list(self.columns)
                yield block.starting_at(start, renumber=True)
                start += len(block)
