"""Influence and the report."""

import tempfile
from pathlib import Path

import statsmodels.api as sm

import fitline as fl
from benchmarks import data
from benchmarks.timing import race, within


def rows():
    x, y = data.regression(2000, 10)
    ours, theirs = fl.fit(x=x, y=y), sm.OLS(y, sm.add_constant(x)).fit()
    yield race(
        "`influence()` and `dfbetas()`, 2,000 × 10",
        lambda: (ours.influence(), ours.dfbetas()),
        "statsmodels `summary_frame`",
        lambda: theirs.get_influence().summary_frame(),
        100,
    )
    x, y = data.regression(1_000_000, 10)
    large = fl.fit(x=x, y=y)
    yield race(
        "`influence()`, 1,000,000 × 10",
        large.influence,
        "our fit",
        lambda: fl.fit(x=x, y=y),
        15,
        within,
    )
    x, y = data.regression(1_000_000, 5)
    with tempfile.TemporaryDirectory() as folder:
        yield race(
            "Fit and report, 1,000,000 × 5",
            lambda: fl.fit(x=x, y=y).report(Path(folder, "large.html")),
            "1,000 × 5",
            lambda: fl.fit(x=x[:1000], y=y[:1000]).report(Path(folder, "small.html")),
            3,
            within,
        )
