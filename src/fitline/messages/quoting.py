"""The user's own text inside a message, kept short."""

from collections.abc import Iterable
from itertools import islice


def quote(text: object, limit: int = 60) -> str:
    """Shortened, and in quotation marks."""
    shown = str(text)
    return f'"{shown}"' if len(shown) <= limit else f'"{shown[: limit - 1]}…"'


def listing(items: Iterable[object], limit: int = 12) -> str:
    """The first few items, separated by commas."""
    shown = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")
