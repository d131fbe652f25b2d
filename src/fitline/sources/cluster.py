"""The Dask engine. Workers summarise partitions, and the summaries are merged as a tree."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

import cloudpickle
import dask

from fitline.errors import DataError, FitlineError
from fitline.sources.block import Block, ColumnType, Request
from fitline.sources.memory import MemorySource
from fitline.sources.progress import Progress, tell_watcher
from fitline.sources.source import SAMPLE_ROWS, Source, Wrapper, matched_blocks

T = TypeVar("T")

_FAN_IN = 8
_PART_BYTES = 2**26
_delayed: Any = dask.delayed  # type: ignore[attr-defined]
_compute: Any = dask.compute  # type: ignore[attr-defined]


@dataclass(frozen=True)
class _Job:
    """One pass. An error is a result like any other, so that the earliest one is raised."""

    read: Callable[[Any, int], Iterator[Block]]
    summarise: Callable[[Block], Any]
    merge: Callable[[Any, Any], Any]


def _summarised(packed: bytes, part: Any, start: int) -> Any:
    job: _Job = cloudpickle.loads(packed)
    try:
        return reduce(job.merge, map(job.summarise, job.read(part, start)))
    except FitlineError as error:
        return error


def _merged(packed: bytes, *results: Any) -> Any:
    job: _Job = cloudpickle.loads(packed)
    try:
        errors = (result for result in results if isinstance(result, FitlineError))
        return next(errors, None) or reduce(job.merge, results)
    except FitlineError as error:
        return error


def _fold(job: _Job, parts: Sequence[Any], starts: Sequence[int]) -> Any:
    tell_watcher(Progress("rows", 0))
    # As bytes: a job that fills its caches while Dask copies it to another worker hangs the pass.
    shared = _delayed(
        cloudpickle.dumps(job), name=f"fitline-pass-{uuid.uuid4().hex}", traverse=False
    )
    level = [
        _delayed(_summarised)(shared, part, start)
        for part, start in zip(parts, starts, strict=False)
    ]
    while len(level) > 1:
        level = [
            _delayed(_merged)(shared, *level[i : i + _FAN_IN])
            for i in range(0, len(level), _FAN_IN)
        ]
    result = level[0].compute()
    if isinstance(result, FitlineError):
        raise result
    return result


def _partition_blocks(request: Request, partition: Any, start: int) -> Iterator[Block]:
    for block in MemorySource(partition, first_row=start + 1).blocks(request):
        yield block.starting_at(start + block.positions.start)


class DaskFrame(Wrapper):
    """The first rows stand in for the frame wherever only its columns matter."""

    distributed = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._known_starts: dict[int, list[int]] = {}
        heads = (part.map_partitions(_head).compute() for part in frame.partitions)
        super().__init__(MemorySource(next((head for head in heads if len(head)), frame._meta)))

    def level_order(self, column: str) -> tuple[str, ...] | None:
        series = self._frame[self._keys([column])[0]]
        return (
            super().level_order(column)
            if series.dtype.name == "category" and series.cat.known
            else None
        )

    def sample(self, request: Request) -> tuple[Block, bool]:
        return self.inner.sample(request)[0], False

    def blocks(self, request: Request) -> Iterator[Block]:
        start = 0
        for part in self._parts(request):
            partition = part.compute()
            yield from _partition_blocks(request, partition, start)
            start += len(partition)

    def fold(
        self, request: Request, summarise: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> T:
        job = _Job(partial(_partition_blocks, request), summarise, merge)
        parts = self._parts(request)
        result: T = _fold(job, parts, self._starts(len(parts), request))
        return result

    def _keys(self, names: Sequence[str]) -> list[Any]:
        return [key for key in self._frame.columns if str(key) in names]

    def _parts(self, request: Request) -> list[Any]:
        names = self.columns if request.carry else request.numbers + request.labels
        return list(self._selected(names).to_delayed())

    def _selected(self, names: Sequence[str]) -> Any:
        return self._frame[self._keys(names)]

    def _starts(self, count: int, request: Request) -> list[int]:
        """Each partition's first position. Counting one column does, if it is cut the same way."""
        if count not in self._known_starts:
            parts = self._selected((request.numbers + request.labels)[:1]).to_delayed()
            parts = parts if len(parts) == count else self._parts(request)
            lengths = _compute(*(_delayed(len)(part) for part in parts[:-1]))
            self._known_starts[count] = [0, *accumulate(lengths)]
        return self._known_starts[count]


def _head(partition: Any) -> Any:
    return partition.head(SAMPLE_ROWS)


@dataclass(frozen=True)
class _FilePart:
    open: Callable[[], Source]
    index: int
    count: int


def _file_blocks(
    request: Request, types: dict[str, ColumnType], renumber: bool, part: _FilePart, start: int
) -> Iterator[Block]:
    share = part.open().share(part.index, part.count)
    for block in matched_blocks(share, request, types):
        yield block.starting_at(start + block.positions.start, renumber)


def _file_length(request: Request, part: _FilePart) -> int:
    try:
        return part.open().share(part.index, part.count).length(request)
    except FitlineError:  # the pass itself will meet it, in its turn
        return 0


class FilesOnCluster(Wrapper):
    """Each worker opens the files itself, so they must have the same paths everywhere."""

    distributed = True

    def __init__(self, local: Source, opener: Callable[[int], Source]) -> None:
        import distributed

        get_client: Any = distributed.get_client

        super().__init__(local)
        try:
            threads = max(sum(get_client().nthreads().values()), 1)
        except ValueError:
            raise DataError("no_dask_client") from None
        if not local.origins:
            raise DataError("stdin_on_cluster")
        wanted = -(-threads // len(local.origins))
        self._parts = [
            _FilePart(partial(opener, ordinal), index, count)
            for ordinal, origin in enumerate(local.origins)
            for count in [min(wanted, origin.identity.size // _PART_BYTES + 1)]
            for index in range(count)
        ]
        self._starts: list[int] = []

    def fold(
        self, request: Request, summarise: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> T:
        parts = [
            _delayed(part, name=f"fitline-part-{uuid.uuid4().hex}", traverse=False)
            for part in self._parts
        ]
        if not self._starts:
            lengths = _compute(
                *(_delayed(partial(_file_length, request))(part) for part in parts[:-1])
            )
            self._starts = [0, *accumulate(lengths)]
        read = partial(_file_blocks, request, self.column_types(request), len(self.origins) > 1)
        result: T = _fold(_Job(read, summarise, merge), parts, self._starts)
        return result
