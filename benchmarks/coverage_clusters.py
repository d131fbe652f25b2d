"""How often a 95% interval for a slope holds the truth, with few clusters of unequal size."""

import numpy as np

import fitline as fl

BAR = 0.93  # for sizes that differ up to sixfold
SMALLEST = 5  # rows in a cluster


def predictor(design, site, rng):
    """Half of its variance lies between the clusters, or nearly all for a trend."""
    n, clusters = len(site), site.max() + 1
    if design == "trending":
        return np.linspace(0, 1, n)
    draw = rng.uniform if design == "even" else rng.lognormal
    return draw(size=clusters)[site] + draw(size=n)


def coverage(design, clusters, imbalance, kind="cr2", replications=2000, seed=0):
    """The number of rows, and the share of intervals that hold the slope.

    Errors in one cluster have correlation 0.5. An interval that is null counts as a miss.
    """
    rng = np.random.default_rng(seed)
    sizes = np.rint(SMALLEST * np.geomspace(1, imbalance, clusters)).astype(int)
    held = 0
    for _ in range(replications):
        site = np.repeat(np.arange(clusters), rng.permutation(sizes))
        x = predictor(design, site, rng)
        y = 1 + 2 * x + rng.normal(size=clusters)[site] + rng.normal(size=len(site))
        lower, upper = fl.fit(x=x, y=y, se=fl.Cluster(site, kind=kind)).coefficients().row(1)[-2:]
        held += lower is not None and lower <= 2 <= upper
    return sizes.sum(), held / replications


def rows(replications=2000):
    cases = [("cr2", 6, 1), ("cr2", 6, 6), ("cr2", 12, 6), ("cr2", 30, 6)]
    cases += [("cr2", 6, 20), ("cr2", 12, 20), ("cr1", 6, 6)]
    for kind, clusters, imbalance in cases:
        for design in "even", "skewed", "trending":
            n, found = coverage(design, clusters, imbalance, kind, replications)
            has_bar = kind == "cr2" and imbalance <= 6
            bar = f"≥ {BAR:.0%}" + (" **missed**" if found < BAR else "") if has_bar else "–"
            estimator = f"{kind.upper()}, {clusters} clusters, sizes 1:{imbalance}"
            yield f"| {estimator} | {design} | {n} | {found:.1%} | {bar} |"


if __name__ == "__main__":
    print("| Estimator | Design | n | Coverage | Bar |\n" + "|---" * 5 + "|")
    for row in rows():
        print(row, flush=True)
