"""A sample of the rows as they were read, chosen by position so that every engine has the same."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.design.values import Values
from fitline.numerics import Array
from fitline.numerics.summaries import uniform_by_position
from fitline.sources.block import Block, joined

_RUN = 8  # neighbours stay together, so that their correlation still shows


class RowSample(NamedTuple):
    """The usable rows that drew the lowest lots, in their own order."""

    block: Block
    lots: Array
    positions: Array
    size: int

    @classmethod
    def of(cls, values: Values, size: int, also: Sequence[int] = ()) -> "RowSample":
        """The rows at the positions `also` are always in it."""
        block = values.block
        first, last = block.positions.start // _RUN, block.positions.stop // _RUN
        of_runs = uniform_by_position(np.arange(first, last + 1), 0)
        # Most runs can be set aside before their rows are looked at.
        needed = (size // _RUN + 2) * len(block) // max(len(values), 1) * 2
        runs = (
            np.sort(np.argpartition(of_runs, needed)[:needed])
            if needed < len(of_runs) and not len(also)
            else np.arange(len(of_runs))
        )
        positions = ((first + runs)[:, None] * _RUN + np.arange(_RUN)).ravel()
        index, lots = positions - block.positions.start, of_runs[runs].repeat(_RUN)
        usable = (index >= 0) & (index < len(block))
        usable &= values.index is None or np.isin(index, values.index)
        lots[np.isin(positions, also)] = -1
        kept = np.flatnonzero(usable)[_lowest(lots[usable], size)]
        own = replace(block, carried=None, left_out=None, faults={}).take(index[kept])
        return cls(own, lots[kept], positions[kept], size)

    def merge(self, other: "RowSample") -> "RowSample":
        lots, positions = (np.concatenate(pair) for pair in zip(self[1:3], other[1:3], strict=True))
        kept = _lowest(lots, self.size)
        return RowSample(
            joined([self.block, other.block]).take(kept), lots[kept], positions[kept], self.size
        )


def _lowest(lots: Array, count: int) -> Array:
    return np.sort(np.argsort(lots, kind="stable")[:count])
