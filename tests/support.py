"""Data and comparisons that several test files use."""

import json
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
REFERENCE = ROOT.parent / "shared" / "reference"
needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="third-party reference files are not beside the checkout"
)

X = np.arange(1.0, 7.0)
Y = np.array([2.1, 3.9, 6.2, 7.8, 10.1, 12.0])
Z = np.array([1.0, 0, 2, 1, 3, 1])
BASE = {"x": X, "y": Y, "z": Z, "g": list("aaabbb")}


def near(expected, rel=1e-6, abs=0.0):
    """Published values have about seven digits."""
    return pytest.approx(expected, rel=rel, abs=abs, nan_ok=True)


def row(table, *columns, index=0):
    return list(table.select(columns).row(index))


def notes(fit):
    return " ".join(map(str, fit.notes))


R = json.loads((ROOT / "tests" / "reference" / "r_values.json").read_text())
