"""The `fitline` command: it makes a job of its arguments, and shows the answer."""

import gc
import io
import sys

from fitline.cli.commands import app
from fitline.cli.output import ARGUMENTS


def main(args: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    ARGUMENTS.set(sys.argv[1:] if args is None else args)
    app(args, prog_name="fitline")


def run() -> None:
    """As a process of its own, which need not search the libraries' objects for garbage."""
    gc.freeze()
    try:
        main()
    finally:
        gc.freeze()  # or the search at exit takes a fifth of a short run
