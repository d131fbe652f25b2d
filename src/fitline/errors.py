"""The errors that a user can cause. Each names the cause, the place and the remedy."""

from collections.abc import Iterable
from itertools import islice


class FitlineError(Exception):
    """The root of every error that a user can cause."""


class DataError(FitlineError, ValueError):
    """The table, or a cell in it, cannot be used."""


class ModelError(FitlineError, ValueError):
    """The formula, an option or the question does not make sense for this model."""


def quote(text: object, limit: int = 60) -> str:
    """Text of the user's, shortened and in quotation marks."""
    shown = str(text)
    return f'"{shown}"' if len(shown) <= limit else f'"{shown[: limit - 1]}…"'


def listing(items: Iterable[object], limit: int = 12) -> str:
    """The first few items, separated by commas."""
    shown = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")


class FitlineWarning(UserWarning):
    """Part of an answer is missing or means something particular; this says why."""
