"""Which warning leads, for each planted fault; and how calibration covers with chosen weights."""

from collections import Counter

import numpy as np

import fitline as fl

STANDARDS = np.array([1, 3, 10, 30, 100, 300, 600, 1000.0])
KINDS = ["none", "shape", "interaction", "scatter", "outliers", "one row", "discrete", "other"]


def line(n, mean, sd=lambda x: 1, p=1):
    def make(rng):
        x = rng.uniform(1, 9, (n, p))
        return x, mean(*x.T) + sd(x[:, 0]) * rng.normal(size=n)

    return make


def standards(repeats, sd):
    x = STANDARDS.repeat(repeats)
    return lambda rng: (x, x + sd(x) * rng.normal(size=len(x)))


def shifted(n, count, size):
    def make(rng):
        x, y = line(n, lambda x: 2 * x)(rng)
        y[rng.choice(n, count, replace=False)] += size
        return x, y

    return make


def far(n, count):
    """Rows that are wrong in x, where they hide one another."""

    def make(rng):
        x, y = line(n, lambda x: 2 * x)(rng)
        x[:count] += 25
        return x, y

    return make


def lone(rng):
    x = np.r_[rng.normal(8, 0.1, 14), 19]
    return x, 3 + x / 2 + rng.normal(size=15)


def rounded(levels, shift):
    def make(rng):
        x = rng.normal(size=200)
        return x, np.clip(np.rint(x + rng.normal(size=200) + shift), *levels)

    return make


FAULTS = [
    ("Clean, n = 10", "none", line(10, lambda x: 5 * x)),
    ("Clean, n = 15, 3 predictors", "none", line(15, lambda a, b, c: 3 * (a + b + c), p=3)),
    ("Clean, n = 30", "none", line(30, lambda x: 2 * x)),
    ("Clean, n = 200, 3 predictors", "none", line(200, lambda a, b, c: a + b + c, p=3)),
    ("Clean, n = 30,000", "none", line(30_000, lambda x: x)),
    ("A parabola that bends by 8 SD, n = 15", "shape", line(15, lambda x: x**2 / 2)),
    ("A parabola that bends by 3 SD, n = 60", "shape", line(60, lambda x: x**2 / 5)),
    ("An exponential, n = 40", "shape", line(40, lambda x: np.exp(x / 2))),
    ("A logarithm, n = 40", "shape", line(40, lambda x: 10 * np.log(x))),
    ("An interaction, n = 40", "interaction", line(40, lambda a, b: a * b / 4, p=2)),
    ("SD in proportion to x, n = 100", "scatter", line(100, lambda x: 3 * x, lambda x: x)),
    ("4% scatter on 8 standards", "scatter", standards(1, lambda x: 0.04 * x)),
    ("4% scatter on 24 standards", "scatter", standards(3, lambda x: 0.04 * x)),
    ("One row off by 8 SD, n = 15", "outliers", shifted(15, 1, 8)),
    ("Three rows off by 8 SD, n = 60", "outliers", shifted(60, 3, 8)),
    ("Five rows wrong in x, n = 50", "outliers", far(50, 5)),
    ("One row sets the slope, n = 15", "one row", lone),
    ("A response of 0 and 1, n = 200", "discrete", rounded((0, 1), -1)),
    ("Ratings, 60% at the top, n = 200", "discrete", rounded((1, 5), 4.95)),
]


def leading(fit):
    """In the order of a summary's warnings. A relation that is merely weak is no fault."""
    found = {
        row["check"]: row["advice"] for row in fit.check().to_dicts() if row["status"] == "warning"
    }
    found.pop("relation", None)
    if "interaction is missing" in found.get("linearity", ""):
        return "interaction"
    names = {
        "response": "discrete",
        "linearity": "shape",
        "equal_variance": "scatter",
        "outliers": "outliers",
        "influence": "one row",
    }
    return next((names[check] for check in names if check in found), "other" if found else "none")


def confusion(runs=400):
    yield "| Planted | " + " | ".join(kind.capitalize() for kind in KINDS) + " | Bar |"
    yield "|---" * (len(KINDS) + 2) + "|"
    for name, right, make in FAULTS:
        rng, own_runs = np.random.default_rng(0), runs // 10 if "30,000" in name else runs
        counts = Counter(leading(fl.fit(x=x, y=y)) for x, y in (make(rng) for _ in range(own_runs)))
        bar = 0.93 if right == "none" else 0.85
        cells = [f"{counts[kind] / own_runs:.1%}" if counts[kind] else "" for kind in KINDS]
        missed = " **missed**" * (counts[right] < bar * own_runs)
        yield f"| {name} | {' | '.join(cells)} | {right} ≥ {bar:.0%}{missed} |"


SCATTERS = {
    "even": lambda x: 0.1 + 0 * x,
    "as √x": lambda x: 0.1 * np.sqrt(x),
    "as x": lambda x: 0.04 * x,
}


def rows(runs=1000):
    for name, sd in SCATTERS.items():
        for repeats in (1, 3):
            rng, ends, covered = np.random.default_rng(0), STANDARDS[[0, -1]], np.zeros(2)
            for _ in range(runs):
                x, y = standards(repeats, sd)(rng)
                found = fl.fit(x=x, y=y, weights="auto").calibrate(
                    ends + sd(ends) * rng.normal(size=2)
                )
                for end, reading in zip(
                    ends.tolist(), found["y"].unique(maintain_order=True), strict=True
                ):
                    own = found.filter(y=reading)
                    covered[int(end > 1)] += ((own["lower"] <= end) & (end <= own["upper"])).any()
            low, high = covered / runs
            missed = " **missed**" * (not 0.92 <= min(low, high) <= max(low, high) <= 0.98)
            design = f"Three decades, SD {name}; low / high end | {len(x)}"
            cells = f"{design} | {low:.1%} / {high:.1%} | 92–98%{missed}"
            yield f'| Calibration, `weights="auto"` | {cells} |'
