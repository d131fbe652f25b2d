"""How often the 95% intervals hold the truth, each under its own assumptions."""

import numpy as np

import fitline as fl

CASES = {
    "Least squares": ("normal", {}),
    "Weighted": ("unequal", {"weights": "1/x^2"}),
    "AR(1), rho given": ("ar1", {"error_cov": fl.AR1(0.5)}),
    "AR(1), rho estimated": ("ar1", {"error_cov": fl.AR1()}),
    "Modified": ("normal", {"method": "modified"}),
    "Huber": ("normal", {"method": "huber"}),
    "MM": ("normal", {"method": "mm"}),
    "HC3": ("unequal", {"se": "hc3"}),
    "Cluster, of 4 rows each": ("clustered", {"se": fl.Cluster("site")}),
    "Newey–West": ("ar1", {"se": fl.HAC()}),
}


def coverage(case, n, replications, seed=0):
    """For the slope, and for a new observation where the estimator models one."""
    errors, options = CASES[case]
    rng = np.random.default_rng(seed)
    site, slope, single = np.arange(n + 1) // 4, [], []
    for _ in range(replications):
        x, noise = rng.uniform(1, 5, n + 1), rng.normal(size=n + 1)
        if errors == "unequal":
            noise *= x
        if errors == "clustered":
            noise += rng.normal(size=n + 1)[site]
        for i in range(1, n if errors == "ar1" else 0):
            noise[i] = 0.5 * noise[i - 1] + 0.75**0.5 * noise[i]
        y = 1 + 2 * x + noise
        try:
            fit = fl.fit("y ~ x", {"x": x[:n], "y": y[:n], "site": site[:n]}, **options)
        except fl.FitlineError:  # an estimated rho beyond 1 counts as a miss
            slope.append(False)
            continue
        lower, upper = fit.coefficients().row(1)[-2:]
        slope.append(lower <= 2 <= upper)
        if "se" not in options:
            lower, upper = fit.predict(x[n]).row(0)[4:6]
            single.append(lower <= y[n] <= upper)
    return np.mean(slope), None if "se" in options else np.mean(single)


def table(replications=2000):
    sizes = (12, 20, 100)
    yield "| Estimator | " + " | ".join(f"n = {n}" for n in sizes) + " |\n" + "|---" * 4 + "|"
    for case in CASES:
        found = [coverage(case, n, replications) for n in sizes]
        cells = [f"{a:.1%} / " + ("–" if b is None else f"{b:.1%}") for a, b in found]
        yield f"| {case} | " + " | ".join(cells) + " |"
