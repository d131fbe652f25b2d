"""The `fitline` command: arguments in, tables and exit codes out."""

import io
import sys
import warnings

from fitline.cli.commands import app
from fitline.errors import FitlineError
from fitline.render.text import printable


def main(args: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(message)
            app(args, prog_name="fitline")
    except FitlineError as error:
        _tell(error)
        sys.exit(1)


def _tell(message: object) -> None:
    print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)
