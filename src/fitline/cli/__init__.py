"""The `fitline` command: arguments in, tables and exit codes out."""

import io
import sys

from fitline.cli.commands import app
from fitline.errors import FitlineError
from fitline.render.text import printable


def main(args: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        app(args, prog_name="fitline")
    except FitlineError as error:
        print("\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(1)
