"""Print the benchmark tables as Markdown."""

import argparse
import importlib
import warnings

from benchmarks import nist
from benchmarks.timing import HEADER

SUITES = {"core": "Least squares", "files": "Files"}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}; all by default")
parser.add_argument("--nist", metavar="FOLDER", help="NIST's .dat files, for the table of digits")
arguments = parser.parse_args()
warnings.simplefilter("ignore")

if arguments.nist:
    print("## Correct digits\n", *nist.table(arguments.nist), "", sep="\n")
for suite in arguments.suites or SUITES:
    print(f"## {SUITES[suite]}\n\n{HEADER}")
    for row in importlib.import_module(f"benchmarks.{suite}").rows():
        print(row, flush=True)
    print()
