"""A source with further columns that the user passed as vectors."""

from collections.abc import Iterator, Mapping
from typing import Any

from fitline.errors import DataError
from fitline.messages import Message
from fitline.sources.block import Block, Kind, Request
from fitline.sources.columns import fill, kind_of
from fitline.sources.source import Source, Wrapper
from fitline.sources.vectors import as_column


def attached_name(option: str) -> str:
    return f"({option})"


class Attached(Wrapper):
    """The vectors are paired with the table's rows by position."""

    def __init__(self, table: Source, vectors: Mapping[str, Any]) -> None:
        super().__init__(table)
        table.require_order()
        self._vectors = {name: as_column(values, name) for name, values in vectors.items()}
        self.columns = (*table.columns, *vectors)

    def kind(self, column: str) -> Kind:
        if column in self._vectors:
            return kind_of(self._vectors[column][:0], column)
        return self.inner.kind(column)

    def level_order(self, column: str) -> tuple[str, ...] | None:
        return None if column in self._vectors else self.inner.level_order(column)

    def notes(self, request: Request) -> tuple[Message, ...]:
        return self.inner.notes(self._share(request, own=False))

    def sample(self, request: Request) -> tuple[Block, bool]:
        block, whole = self.inner.sample(self._share(request, own=False))
        if whole:
            self._check_length(len(block))
        return self._joined(block, request), whole

    def blocks(self, request: Request) -> Iterator[Block]:
        rows = 0
        for block in self.inner.blocks(self._share(request, own=False)):
            rows += len(block)
            yield self._joined(block, request)
        self._check_length(rows)

    def _share(self, request: Request, own: bool) -> Request:
        return request._replace(
            numbers=tuple(name for name in request.numbers if (name in self._vectors) == own),
            labels=tuple(name for name in request.labels if (name in self._vectors) == own),
        )

    def _joined(self, block: Block, request: Request) -> Block:
        part = slice(block.positions.start, block.positions.stop, block.positions.step)
        parts = {name: values[part] for name, values in self._vectors.items()}
        if any(len(values) < len(block) for values in parts.values()):
            self._check_length(sum(map(len, self.inner.blocks(self._share(request, own=False)))))
        return fill(block, self._share(request, own=True), parts)

    def _check_length(self, rows: int) -> None:
        for name, values in self._vectors.items():
            if len(values) != rows:
                raise DataError("vector_length", rows=rows, name=name[1:-1], length=len(values))
