"""Where a command's passes run, and showing how far they are."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from tempfile import TemporaryDirectory
from typing import Any

from typer import BadParameter

from fitline.errors import DataError
from fitline.sources.progress import WATCHER

# What must stay open until the command ends.
RESOURCES: ContextVar[ExitStack] = ContextVar("resources")
_PATIENCE = 1.5  # seconds before progress is shown


def connect(scheduler: str | None, workers: int | None) -> bool:
    """Make a Dask client current, if one was asked for."""
    if scheduler is None and workers is None:
        return False
    if (scheduler is None) == (workers is None) or (workers is not None and workers < 1):
        raise BadParameter("give either --scheduler ADDRESS or --workers N, with N of 1 or more")
    try:
        import distributed
    except ImportError:
        raise DataError("needs_dask") from None
    dask: Any = distributed
    stack = RESOURCES.get()
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # Dask logs a traceback on Ctrl-C
    if workers is not None:
        scheduler = _local_cluster(dask, workers, stack)
    try:
        stack.enter_context(dask.Client(scheduler, timeout=10))
    except (OSError, ValueError):
        raise DataError("no_scheduler", address=scheduler) from None
    return True


def _local_cluster(distributed: Any, workers: int, stack: ExitStack) -> Any:
    from dask import config

    folder = stack.enter_context(TemporaryDirectory(prefix="fitline-", ignore_cleanup_errors=True))
    stack.enter_context(config.set(temporary_directory=folder))
    # The workers inherit this, so that Ctrl-C reaches only this process, which stops them.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            )
        )
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def progress() -> Iterator[None]:
    """On a terminal, once the run has turned out to be a long one."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    status, began, passes = Console(stderr=True).status(""), time.monotonic(), 0

    def show(rows: int) -> None:
        nonlocal passes
        passes += not rows
        if time.monotonic() - began > _PATIENCE:
            status.update(f"Pass {passes}" + f": {rows:,} rows" * bool(rows))
            status.start()

    token = WATCHER.set(show)
    try:
        yield
    finally:
        status.stop()
        WATCHER.reset(token)
