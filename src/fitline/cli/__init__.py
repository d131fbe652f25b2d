"""The `fitline` command: arguments in, tables and exit codes out."""

import gc
import io
import sys
import warnings
from contextlib import ExitStack

from fitline.cli import teaching  # noqa: F401  # it adds its commands
from fitline.cli.commands import app
from fitline.cli.engines import RESOURCES
from fitline.cli.output import ARGUMENTS, tell
from fitline.errors import FitlineError, FitlineWarning


def main(args: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    ARGUMENTS.set(sys.argv[1:] if args is None else args)
    try:
        with warnings.catch_warnings(), ExitStack() as resources:
            RESOURCES.set(resources)
            warnings.simplefilter("default", FitlineWarning)
            warnings.showwarning = lambda message, *_, **__: tell(message)
            app(args, prog_name="fitline")
    except FitlineError as error:
        tell(error)
        sys.exit(1)


def run() -> None:
    """As a process of its own, which need not search the libraries' objects for garbage."""
    gc.freeze()
    try:
        main()
    finally:
        gc.freeze()  # or the search at exit takes a fifth of a short run
