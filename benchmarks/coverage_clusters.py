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


def graded(clusters, imbalance):
    return np.rint(SMALLEST * np.geomspace(1, imbalance, clusters)).astype(int)


def one_large(clusters, imbalance):
    return np.array([SMALLEST] * (clusters - 1) + [SMALLEST * imbalance])


def coverage(design, sizes, kind="cr2", shuffled=True, replications=2000, seed=0):
    """The share of intervals that hold the slope. One that is null counts as a miss.

    Errors in one cluster have correlation 0.5. `shuffled` puts the sizes in a new order each time.
    """
    rng, clusters = np.random.default_rng(seed), len(sizes)
    held = 0
    for _ in range(replications):
        site = np.repeat(np.arange(clusters), rng.permutation(sizes) if shuffled else sizes)
        x = predictor(design, site, rng)
        y = 1 + 2 * x + rng.normal(size=clusters)[site] + rng.normal(size=len(site))
        lower, upper = fl.fit(x=x, y=y, se=fl.Cluster(site, kind=kind)).coefficients().row(1)[-2:]
        held += lower is not None and lower <= 2 <= upper
    return held / replications


def rows(replications=2000):
    cases = [("cr2", graded, 6, 1), ("cr2", graded, 6, 6), ("cr2", one_large, 6, 6)]
    cases += [("cr2", graded, 12, 6), ("cr2", one_large, 12, 6), ("cr2", graded, 30, 6)]
    cases += [("cr2", graded, 6, 20), ("cr2", graded, 12, 20), ("cr1", graded, 6, 6)]
    for kind, pattern, clusters, imbalance in cases:
        sizes = pattern(clusters, imbalance)
        spread = "sizes 1:{}" if pattern is graded else "the last {} times the others"
        estimator = f"{kind.upper()}, {clusters} clusters, {spread.format(imbalance)}"
        for design in "even", "skewed", "trending":
            found = coverage(design, sizes, kind, pattern is graded, replications)
            has_bar = kind == "cr2" and imbalance <= 6
            bar = f"≥ {BAR:.0%}" + (" **missed**" if found < BAR else "") if has_bar else "–"
            yield f"| {estimator} | {design} | {sizes.sum()} | {found:.1%} | {bar} |"


if __name__ == "__main__":
    print("| Estimator | Design | n | Coverage | Bar |\n" + "|---" * 5 + "|")
    for row in rows():
        print(row, flush=True)
