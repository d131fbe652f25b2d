"""Showing on a terminal how far a long run is."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fitline.messages import Audience
from fitline.sources.progress import WATCHER, Progress

_PATIENCE = 1.5  # seconds before progress is shown


@contextmanager
def progress(audience: Audience) -> Iterator[None]:
    """On a terminal, once the run has turned out to be a long one."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console

    status, began, passes = Console(stderr=True).status(""), time.monotonic(), 0

    def show(reached: Progress) -> None:
        nonlocal passes
        passes += not reached.done
        if time.monotonic() - began > _PATIENCE:
            status.update(
                audience.say(
                    f"progress.{reached.unit}" if reached.done else "progress.start",
                    number=passes,
                    **reached._asdict(),
                )
            )
            status.start()

    token = WATCHER.set(show)
    try:
        yield
    finally:
        status.stop()
        WATCHER.reset(token)
