"""A table cut into groups: passes that see each group's rows together, and a group's own fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from fitline.design.expressions import LEARNED
from fitline.design.model import Model
from fitline.design.planning import sort_labels
from fitline.design.syntax import column
from fitline.design.values import Reading, Values
from fitline.errors import DataError, ModelError
from fitline.estimate.fitting import Fitted, estimate_model, reading_for
from fitline.estimate.options import AR1, Options
from fitline.estimate.survey import Survey, describe, merged
from fitline.numerics import Array
from fitline.sources.block import Block, Labels, Request, joined
from fitline.sources.source import Held, Source, Wrapper

T = TypeVar("T")
Key = tuple[str, ...]

MOST_GROUPS = 2_000_000
_PIECE_CELLS = 150_000
_HELD_CELLS = 6_000_000  # of the rows that are gathered in memory at one time


def keys_in(labels: Sequence[Labels]) -> tuple[Array, list[Key]]:
    """Each row's index into the combinations of labels that occur; −1 where one is missing."""
    if len(labels) == 1:
        return labels[0].codes, [(level,) for level in labels[0].levels]
    codes = np.array([part.codes for part in labels])
    packed = np.zeros(codes.shape[1], dtype=np.intp)
    for row, part in zip(codes, labels, strict=True):
        _, first, packed = np.unique(packed * (len(part.levels) + 1) + row + 1, True, True)
    keys = [
        tuple(part.levels[c] if c >= 0 else "" for part, c in zip(labels, combination, strict=True))
        for combination in codes[:, first].T.tolist()
    ]
    return np.where((codes < 0).any(axis=0), -1, packed), keys


class Runs(NamedTuple):
    """A block's usable rows, sorted so that each group's lie together."""

    values: Values
    keys: list[Key]
    starts: Array
    counts: Array

    def pieces(self, width: int) -> Iterator["Runs"]:
        """Whole runs, so few at a time that they stay in cache, each in a buffer of its own."""
        cuts = np.flatnonzero(np.diff(self.starts * width // _PIECE_CELLS, prepend=-1)).tolist()
        for first, last in pairwise([*(cuts or [0]), len(self.starts)]):
            counts = self.counts[first:last]
            start = int(self.starts[first]) if len(counts) else 0
            values = self.values.picked(slice(start, start + int(counts.sum())))
            yield Runs(values, self.keys[first:last], self.starts[first:last] - start, counts)

    def sums(self, per_row: Array) -> Array:
        return (
            np.add.reduceat(per_row, self.starts, axis=-1) if len(self.starts) else per_row[..., :0]
        )


class Census(NamedTuple):
    """What the first pass learns of each group. The last axis runs over the groups."""

    keys: list[Key]
    sums: Array  # rows, observations, mass, Σ log weight, then each variable times the mass
    low: Array
    high: Array
    whole: Survey

    def merge(self, other: "Census") -> "Census":
        keys = list(dict.fromkeys(self.keys + other.keys))
        if len(keys) > MOST_GROUPS:
            raise DataError(
                f"There are more than {MOST_GROUPS:,} groups. Group by a column that is no ID."
            )
        index = {key: i for i, key in enumerate(keys)}
        there, grown = [index[key] for key in other.keys], ((0, 0), (0, len(keys) - len(self.keys)))
        sums, low, high = (
            np.pad(a, grown, constant_values=v)
            for a, v in ((self.sums, 0), (self.low, np.inf), (self.high, -np.inf))
        )
        sums[:, there] += other.sums
        low[:, there] = np.minimum(low[:, there], other.low)
        high[:, there] = np.maximum(high[:, there], other.high)
        return Census(keys, sums, low, high, merged(self.whole, other.whole))


class _OneGroup(Wrapper):
    """A group too large to gather, streamed."""

    def __init__(self, data: "GroupedData", group: int) -> None:
        super().__init__(data.source)
        self._data, self._group = data, group

    def sample(self, request: Request) -> tuple[Block, bool]:
        return next(filter(len, self.blocks(request._replace(rows=2048)))), False

    def blocks(self, request: Request) -> Iterator[Block]:
        start = 0
        for block in self.inner.blocks(self._data.request):
            own = block.take(np.flatnonzero(self._data.groups_of(block) == self._group))
            yield from own.starting_at(start).split(request.rows)
            start += len(own)


@dataclass(frozen=True)
class GroupedData:
    model: Model
    source: Source
    options: Options
    by: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.options.error_cov is not None and not isinstance(self.options.error_cov, AR1):
            raise ModelError(
                "One error_cov matrix cannot serve several groups. Fit each on its own."
            )
        if shared := set(self.by) & {*self.model.inputs, *self.model.response.columns()}:
            raise ModelError(
                f"{shared.pop()} is constant within each group, so it cannot be in the model too."
            )

    @cached_property
    def learns(self) -> bool:
        """Whether center() or scale() needs each group's own constants."""
        nodes = reading_for(self.model, self.options).nodes
        return any(
            part.op == "call" and part.value in LEARNED for node in nodes for part in node.walk()
        )

    @cached_property
    def reading(self) -> Reading:
        reading = reading_for(self.model, self.options)
        if self.learns:
            reading = Reading(
                tuple(map(column, reading.request.numbers)), reading.categories, keys=reading.keys
            )
        return replace(reading, keys=reading.keys + self.by)

    @cached_property
    def request(self) -> Request:
        request = self.reading.request
        return request._replace(rows=_HELD_CELLS // len(request.numbers + request.labels))

    @cached_property
    def _held(self) -> Block | None:
        """The whole table, if it is small enough to keep."""
        if self.source.distributed:
            return None
        blocks, rows = [], 0
        for block in self.source.blocks(self.request):
            blocks.append(block)
            if (rows := rows + len(block)) > self.request.rows:
                return None
        return joined(blocks)

    @cached_property
    def _held_runs(self) -> Runs | None:
        return None if self._held is None else _runs(self.reading, len(self.by), self._held)

    def fold(self, summarise: Callable[[Runs], T], merge: Callable[[T, T], T]) -> T:
        """`summarise` must leave the values as they are."""
        if self._held_runs is not None:
            return summarise(self._held_runs)
        reading, count = self.reading, len(self.by)
        request = self.request._replace(rows=self.request.rows // 8)
        return self.source.fold(
            request, lambda block: summarise(_runs(reading, count, block)), merge
        )

    @cached_property
    def census(self) -> Census:
        model = self.model

        def summarise(runs: Runs) -> Census:
            values, mass = runs.values, runs.values.mass
            variables, counts = values.numbers[1:], values.frequencies
            logs = (
                values.numbers[0, :0]
                if values.weights is None
                else np.log(values.weights) * (1 if counts is None else counts)
            )
            sums = [
                runs.counts,
                runs.counts if counts is None else runs.sums(counts),
                runs.counts if mass is None else runs.sums(mass),
                runs.sums(logs) if len(logs) else 0 * runs.counts,
                runs.sums(variables if mass is None else variables * mass),
            ]
            low, high = (
                f.reduceat(variables, runs.starts, axis=1) if len(values) else variables
                for f in (np.minimum, np.maximum)
            )
            seen = Census(runs.keys, np.vstack(sums), low, high, describe(model, values))
            if values.index is None or len(values) == len(values.block):
                return seen
            # A group whose every row is left out still gets its row in the tables.
            codes, keys = keys_in([values.block.labels[name] for name in by])
            absent = list({keys[code] for code in np.unique(codes[codes >= 0])} - set(runs.keys))
            shape = len(variables), len(absent)
            nothing = (
                np.zeros((len(seen.sums), len(absent))),
                np.full(shape, np.inf),
                np.full(shape, -np.inf),
            )
            totals, low, high = map(np.hstack, zip(seen[1:4], nothing, strict=True))
            return Census(runs.keys + absent, totals, low, high, seen.whole)

        by = self.by
        found = self.fold(summarise, Census.merge)
        if not found.keys:
            raise DataError(f"{self.source.name or 'The table'} has no rows in any group.")
        ranks = [
            {
                label: rank
                for rank, label in enumerate(
                    [*sort_labels(frozenset(labels)), *(self.source.level_order(name) or ())]
                )
            }
            for name, labels in zip(by, zip(*found.keys, strict=True), strict=True)
        ]
        order = np.lexsort(
            [[rank[key[j]] for key in found.keys] for j, rank in enumerate(ranks)][::-1]
        )
        sums, low, high = (part[:, order] for part in found[1:4])
        return Census([found.keys[i] for i in order], sums, low, high, found.whole)

    @cached_property
    def index(self) -> dict[Key, int]:
        return {key: group for group, key in enumerate(self.census.keys)}

    def groups_of(self, block: Block) -> Array:
        """Each row's group: −1 if its key is missing, and −2 if no fitted row had it."""
        codes, keys = keys_in([block.labels[name] for name in self.by])
        return np.asarray(np.array([*(self.index.get(key, -2) for key in keys), -1])[codes])

    def fitted(self, groups: Sequence[int]) -> Iterator[tuple[int, Fitted | DataError]]:
        """Each group's ordinary fit. As many groups as memory allows are gathered in one pass."""
        sizes = self.census.sums[0]
        small = np.array(
            [group for group in groups if sizes[group] <= self.request.rows], dtype=int
        )
        batches = np.cumsum(sizes[small]) // (self.request.rows + 1)
        for batch in np.unique(batches):
            block, bounds = self._gathered(small[batches == batch])
            for group in small[batches == batch].tolist():
                yield (
                    group,
                    self._fit(
                        group, Held(self.source, block.take(slice(*bounds[group : group + 2])))
                    ),
                )
        for group in groups:
            if sizes[group] > self.request.rows:
                yield group, self._fit(group, _OneGroup(self, group))

    def _fit(self, group: int, source: Source) -> Fitted | DataError:
        try:
            estimate, rows = estimate_model(self.model, source, self.options)
        except (DataError, ModelError) as error:
            return DataError(*error.args)
        found, census = rows.survey, self.census
        if not self.learns and (found.rows, *found.low, *found.high) != (
            census.sums[0, group],
            *census.low[:, group],
            *census.high[:, group],
        ):
            raise DataError("The data has changed since the groups were fitted. Fit them again.")
        return estimate, rows

    def _gathered(self, groups: Array) -> tuple[Block, Array]:
        if self._held is not None:
            return self._held_in_order
        blocks = self.source.blocks(self.request)
        return self._in_order(
            joined([b.take(np.flatnonzero(np.isin(self.groups_of(b), groups))) for b in blocks])
        )

    @cached_property
    def _held_in_order(self) -> tuple[Block, Array]:
        assert self._held is not None
        return self._in_order(self._held)

    @cached_property
    def _own_labels(self) -> tuple[str, ...]:
        return reading_for(self.model, self.options).request.labels

    def _in_order(self, block: Block) -> tuple[Block, Array]:
        """The rows by group, without the keys, and where each group starts."""
        groups = self.groups_of(block)
        order = np.argsort(groups, kind="stable")
        bare = {name: labels for name, labels in block.labels.items() if name in self._own_labels}
        return replace(block, labels=bare).take(order), np.searchsorted(
            groups[order], np.arange(len(self.index) + 1)
        )


def _runs(reading: Reading, key_count: int, block: Block) -> Runs:
    values = reading.load(block)
    codes, keys = keys_in(values.labels[-key_count:])
    counts = np.bincount(codes, minlength=len(keys))
    if np.count_nonzero(codes[1:] != codes[:-1]) >= np.count_nonzero(counts):  # not together yet
        order = np.argsort(codes.astype(np.min_scalar_type(len(keys))), kind="stable")
        values, codes = values.picked(order), codes[order]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    return Runs(
        values, [keys[code] for code in codes[starts].tolist()], starts, counts[codes[starts]]
    )
