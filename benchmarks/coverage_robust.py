"""How often the 95% intervals of robust and ridge fits hold the truth, on awkward designs."""

import numpy as np

import fitline as fl

DESIGNS = ("even", "skewed", "trending")
SIZES = (12, 20, 50)
ESTIMATORS = {"MM": "mm", "Huber": "huber", "Modified": "modified"}


def predictors(design, n, count, rng):
    """Uniform; log-normal, so a few rows have most of the leverage; or time and drifting series."""
    if design == "even":
        return rng.uniform(0, 3, (n, count))
    if design == "skewed":
        return rng.lognormal(size=(n, count))
    x = rng.normal(0.5, 1, (n, count)).cumsum(axis=0)
    x[:, 0] = np.arange(n)
    return x


def slope_coverage(method, design, n, count, replications, wild=0.0, seed=0):
    """Of all the slopes. A share `wild` of the rows is off by 10 SDs. A refusal is a miss."""
    rng, hits = np.random.default_rng(seed), 0.0
    for _ in range(replications):
        x = predictors(design, n, count, rng)
        y = 1 + x.sum(axis=1) + rng.normal(size=n)
        y[rng.permutation(n)[: round(wild * n)]] += rng.choice([-10, 10], round(wild * n))
        try:
            slopes = fl.fit(x=x, y=y, method=method).coefficients()[1:]
        except fl.FitlineError:
            continue
        hits += np.mean((slopes["lower"].to_numpy() <= 1) & (slopes["upper"].to_numpy() >= 1))
    return hits / replications


def ridge_coverage(design, n, count, replications, seed=0):
    """Of a new observation, which is a row held out at random."""
    rng, hits = np.random.default_rng(seed), 0
    for _ in range(replications):
        x = rng.permutation(predictors(design, n + 1, count, rng))
        y = 1 + x @ rng.normal(0, count**-0.5, count) + rng.normal(size=n + 1)
        found = fl.fit(x=x[:n], y=y[:n], method="ridge").predict(x[n:])
        hits += found["lower"][0] <= y[n] <= found["upper"][0]
    return hits / replications


def line(estimator, design, count, n, coverage):
    low, high = (0.93, 0.98) if n >= 20 else (0.92, 1)
    bar = f"{low:.0%} to {high:.0%}" if high < 1 else f"≥ {low:.0%}"
    missed = "" if low <= coverage <= high else " **missed**"
    design = f"{design}, {count} predictor{'s' * (count > 1)}"
    return f"| {estimator} | {design} | {n} | {coverage:.1%} | {bar}{missed} |"


def robust_rows(estimator, replications):
    for design in DESIGNS:
        for count in 1, 3:
            for n in SIZES:
                found = slope_coverage(ESTIMATORS[estimator], design, n, count, replications)
                yield line(estimator, design, count, n, found)


def outlier_rows(replications):
    for design in DESIGNS:
        found = slope_coverage("mm", design, 20, 3, replications, wild=0.1)
        yield line("MM, 10% outliers", design, 3, 20, found)


def ridge_rows(replications):
    for design in DESIGNS:
        for n, count in (12, 3), (20, 3), (20, 40), (50, 10):
            found = ridge_coverage(design, n, count, replications)
            yield line("Ridge, a new observation", design, count, n, found)


def rows(replications=2000):
    for estimator in ESTIMATORS:
        yield from robust_rows(estimator, replications)
    yield from outlier_rows(replications)
    yield from ridge_rows(replications)
