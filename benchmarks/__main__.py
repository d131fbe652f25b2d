"""Print the benchmark tables as Markdown."""

import argparse
import importlib
import warnings

from benchmarks import coverage, nist
from benchmarks.timing import HEADER

SUITES = {
    "core": "Least squares",
    "files": "Files",
    "estimators": "Other estimators",
    "inverse": "Using a fit",
    "checks": "Checks and reports",
    "simulation": "Simulation",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}; all by default")
parser.add_argument("--nist", metavar="FOLDER", help="NIST's .dat files, for the table of digits")
parser.add_argument("--coverage", action="store_true", help="simulate the intervals' coverage")
arguments = parser.parse_args()
warnings.simplefilter("ignore")

if arguments.nist:
    print("## Correct digits\n", *nist.table(arguments.nist), "", sep="\n")
if arguments.coverage:
    print("## Coverage\n", *coverage.table(), "", sep="\n")
    print("## False alarms\n", *coverage.false_alarms(), "", sep="\n")
for suite in arguments.suites or SUITES:
    print(f"## {SUITES[suite]}\n\n{HEADER}")
    for row in importlib.import_module(f"benchmarks.{suite}").rows():
        print(row, flush=True)
    print()
