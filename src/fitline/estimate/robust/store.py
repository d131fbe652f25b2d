"""The whitened rows, kept for the many passes that a robust fit makes."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import IO, Any, TypeVar

import numpy as np

from fitline.estimate.estimate import Estimate
from fitline.estimate.rows import FittedRows
from fitline.estimate.whitened import Whitened
from fitline.numerics import Array
from fitline.numerics.summaries import add_each
from fitline.sources.threads import fold

T = TypeVar("T")

MOST_BYTES_IN_MEMORY = 2**27
SAMPLE_ROWS = 30_000


class Store(ExitStack):
    """What does not fit in memory goes to a temporary file, which has no name to leave behind."""

    def __init__(self, estimate: Estimate, rows: FittedRows, seed: int = 0) -> None:
        super().__init__()
        self.n, self.rank = estimate.n, estimate.rank
        self._held, self._lock = 0, Lock()
        self._file: IO[bytes] | None = None
        share = SAMPLE_ROWS / rows.survey.rows

        def summarise(block: Whitened) -> tuple[list[Callable[[], Whitened]], list[Whitened]]:
            return [self._keep(block)], [block.sampled(share, seed)]

        try:
            self._blocks, parts = rows.fold_whitened(summarise, add_each)
        except BaseException:
            self.close()
            raise
        self.sample: Whitened = Whitened.joined(parts)
        self.complete = share >= 1  # the sample is every row

    def fold(self, summarise: Callable[[Whitened], T], merge: Callable[[T, T], T]) -> T:
        if self.complete:
            return summarise(self.sample)
        return fold(lambda load: summarise(load()), merge, iter(self._blocks))

    def _keep(self, block: Whitened) -> Callable[[], Whitened]:
        block = replace(block, keys=())
        arrays = {k: v for k, v in vars(block).items() if isinstance(v, np.ndarray)}
        with self._lock:
            self._held += sum(array.nbytes for array in arrays.values())
            if self._held <= MOST_BYTES_IN_MEMORY:
                return lambda: block
            file = self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            start = file.tell()
            for array in arrays.values():
                file.write(np.ascontiguousarray(array).data)
        rest = {name: value for name, value in vars(block).items() if name not in arrays}
        shapes = {name: (array.shape, array.dtype) for name, array in arrays.items()}

        def load() -> Whitened:
            filled: dict[str, Any] = {name: np.empty(*shape) for name, shape in shapes.items()}
            with self._lock:
                file.seek(start)
                for array in filled.values():
                    file.readinto(array.data)  # type: ignore[attr-defined]
            return Whitened(**(rest | filled))

        return load

    def order_statistics(
        self, of: Callable[[Whitened], Array], ranks: Sequence[int]
    ) -> list[float]:
        """The exact values at neighbouring ranks (from 0), with only a narrow band in memory."""
        guide = np.sort(of(self.sample))
        if self.complete and self.sample.frequencies is None:
            return [float(guide[rank]) for rank in ranks]
        middle, margin = int(ranks[0] / self.n * len(guide)), int(2 * len(guide) ** 0.5) + 1
        while True:
            low = guide[middle - margin] if middle >= margin else -np.inf
            high = guide[middle + margin] if middle + margin < len(guide) else np.inf
            below, values, counts = self.fold(partial(_band, of, low, high), add_each)
            inside = np.concatenate(values)
            order = np.argsort(inside)
            reached = below + np.cumsum(np.concatenate(counts)[order])
            if below <= ranks[0] and len(reached) and ranks[-1] < reached[-1]:
                return inside[order[np.searchsorted(reached, ranks, side="right")]].tolist()  # type: ignore[no-any-return]
            margin *= 4

    def median_size(self, theta: Array) -> float:
        """Of the absolute residuals."""
        ranks = [(self.n - 1) // 2, self.n // 2]
        return sum(self.order_statistics(lambda block: np.abs(block.residuals(theta)), ranks)) / 2


def _band(
    of: Callable[[Whitened], Array], low: float, high: float, block: Whitened
) -> tuple[float, list[Array], list[Array]]:
    values = of(block)
    below = values < low
    inside = np.flatnonzero((values <= high) != below)
    if block.frequencies is None:  # ties are counted, so that they cannot fill the memory
        distinct, counts = np.unique(values[inside], return_counts=True)
        return int(np.count_nonzero(below)), [distinct], [counts]
    return block.total(below), [values[inside]], [block.frequencies[inside]]
