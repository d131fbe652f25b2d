"""Matplotlib keeps its settings in one global table. Our figures are the same whatever it holds."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib

_LOCK = threading.RLock()  # its caches of fonts and of text are not made for threads either
_NOT_OF_STYLE = (
    "backend",
    "interactive",
    "webagg.",
    "toolbar",
    "keymap.",
    "animation.",
    "date.epoch",
)
_OF_FILES = ("savefig.", "svg.", "pdf.", "ps.", "pgf.")


@contextmanager
def own_style(for_a_file: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Only settings that differ are touched. Those of files stay the user's unless we write one."""
    settings: Any = matplotlib.rcParams
    defaults: Any = matplotlib.rcParamsDefault
    skipped = _NOT_OF_STYLE + (_OF_FILES if for_a_file is None else ())
    with _LOCK:
        wanted = {key: defaults[key] for key in defaults if not key.startswith(skipped)}
        wanted |= for_a_file or {}
        theirs = {key: settings[key] for key, value in wanted.items() if settings[key] != value}
        try:
            settings.update({key: wanted[key] for key in theirs})
            yield
        finally:
            settings.update(
                {key: value for key, value in theirs.items() if settings[key] == wanted[key]}
            )
