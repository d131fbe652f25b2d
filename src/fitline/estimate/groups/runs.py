"""A block's rows, sorted so that each group's lie together."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.design.values import Values
from fitline.errors import DataError
from fitline.messages import Message
from fitline.numerics import Array
from fitline.sources.block import Labels

Key = tuple[str, ...]

_PIECE_CELLS = 150_000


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

    def groups(self, index: Mapping[Key, int]) -> Array:
        """Each run's group, as `index` numbers them."""
        try:
            return np.array([index[key] for key in self.keys], dtype=int)
        except KeyError:
            raise DataError(
                "data_changed", table=self.values.block.origin or Message("word.the_table")
            ) from None

    def sums(self, per_row: Array) -> Array:
        return (
            np.add.reduceat(per_row, self.starts, axis=-1) if len(self.starts) else per_row[..., :0]
        )


def runs_in(key_count: int, values: Values) -> Runs:
    codes, keys = keys_in(values.labels[-key_count:])
    counts = np.bincount(codes, minlength=len(keys))
    if np.count_nonzero(codes[1:] != codes[:-1]) >= np.count_nonzero(counts):  # not together yet
        order = np.argsort(codes.astype(np.min_scalar_type(len(keys))), kind="stable")
        values, codes = values.picked(order), codes[order]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    return Runs(
        values, [keys[code] for code in codes[starts].tolist()], starts, counts[codes[starts]]
    )
