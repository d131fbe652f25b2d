"""What became of every input row, and which files the rows came from."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from fitline.design.values import Values
from fitline.estimate.rows import FittedRows
from fitline.messages import Message
from fitline.sources.block import as_array
from fitline.sources.source import Origin, Source

_MOST_LISTED, _MOST_FILES = 201, 50


class Account(NamedTuple):
    rows: int
    used: int
    left_out: dict[str, tuple[int, list[int]]]  # by reason: how many, and the first of them
    reading: tuple[Message, ...]
    files: list[tuple[str, str | None]]  # each one's name and SHA-256, unless it has changed


def account_of(rows: FittedRows) -> Account:
    found, source = rows.summary, rows.dataset.source
    request = rows.dataset.spec.request

    def summarise(values: Values) -> tuple[Any, ...]:
        block, gone = values.block, np.isnan(values.spread(np.zeros(len(values))))
        gaps = [np.isnan(block.numbers[name]) for name in request.numbers]
        missing = np.logical_or.reduce(
            gaps + [block.labels[name].codes < 0 for name in request.labels]
        )
        return tuple(
            as_array(block.rows)[why][:_MOST_LISTED].tolist() for why in (missing, gone & ~missing)
        )

    left_out = {}
    if found.missing or found.weightless:
        listed = rows.fold(
            summarise, lambda a, b: tuple((x + y)[:_MOST_LISTED] for x, y in zip(a, b, strict=True))
        )
        counts = {"missing": found.missing, "weightless": found.weightless}
        left_out = {
            key: (n, which) for (key, n), which in zip(counts.items(), listed, strict=True) if n
        }
    return Account(
        found.rows + found.missing + found.weightless,
        found.rows,
        left_out,
        (*source.notes(request), *found.notes),
        digests(source),
    )


def digests(source: Source) -> list[tuple[str, str | None]]:
    return [(origin.path.name, _digest(origin)) for origin in source.origins[:_MOST_FILES]]


def _digest(origin: Origin) -> str | None:
    try:
        if Origin.of(origin.path) != origin:
            return None
        with origin.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
