"""Ctrl-C and other requests to stop. Python lets only the main thread handle them."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

_REQUESTS_TO_END = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def ending_tidily() -> Iterator[None]:
    """A signal that would end the process at once unwinds it instead, as Ctrl-C does."""

    def leave(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    with _handled((s for s in _REQUESTS_TO_END if signal.getsignal(s) == signal.SIG_DFL), leave):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes meanwhile takes effect at the end."""
    received: list[int] = []
    try:
        with _handled(
            [signal.SIGINT, *_REQUESTS_TO_END], lambda number, _: received.append(number)
        ):
            yield
    finally:
        for number in received[:1]:
            signal.raise_signal(number)


@contextmanager
def _handled(
    signals: Iterable[int], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    # A handler that Python did not install shows as None, and could not be put back.
    earlier = {
        s: signal.signal(s, handler) for s in signals if is_main and signal.getsignal(s) is not None
    }
    try:
        yield
    finally:
        for number, own in earlier.items():
            signal.signal(number, own)
