"""Where a command's passes run."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from fitline.errors import DataError, UsageError
from fitline.render.signals import uninterrupted
from fitline.settings import setting


@dataclass(frozen=True)
class Engine:
    scheduler: str | None = setting(str, "A running Dask scheduler.", "ADDRESS")
    workers: int | None = setting(int, "Start so many local Dask workers.", "N")

    def connect(self, stack: ExitStack) -> bool:
        """Make a Dask client current until the stack closes, if one was asked for."""
        scheduler, workers = self.scheduler, self.workers
        if scheduler is None and workers is None:
            return False
        if workers is not None and (scheduler is not None or workers < 1):
            raise UsageError("scheduler_or_workers")
        try:
            import distributed
        except ImportError:
            raise DataError("needs_dask") from None
        dask: Any = distributed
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
    with uninterrupted(), _hidden_from_children():
        return stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            )
        )


@contextmanager
def _hidden_from_children() -> Iterator[None]:
    """Workers inherit this mask, so that Ctrl-C reaches only this process, which stops them."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it would lift the mask
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
