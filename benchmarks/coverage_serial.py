"""How often the 95% intervals hold the truth when the errors follow one another."""

import numpy as np

import fitline as fl

DESIGNS = {
    "even": lambda rng, n: rng.uniform(0, 1, n),
    "skewed": lambda rng, n: rng.lognormal(0, 1, n),
    "trending": lambda rng, n: np.arange(float(n)),
}


def ar1_errors(rng, n, rho):
    """Stationary, with variance 1."""
    errors = rng.normal(size=n)
    for i in range(1, n):
        errors[i] = rho * errors[i - 1] + np.sqrt(1 - rho**2) * errors[i]
    return errors


def coverage(options, design, n, rho, replications, seed=0):
    """For the slope, and for a new observation with an independent error at one of the rows."""
    rng = np.random.default_rng(seed)
    slope = single = 0
    for _ in range(replications):
        x = DESIGNS[design](rng, n)
        fit = fl.fit(x=x, y=1 + 2 * x + ar1_errors(rng, n, rho), **options)
        lower, upper = fit.coefficients().select("lower", "upper").row(1)
        slope += lower <= 2 <= upper
        if "error_cov" in options:
            new = rng.choice(x)
            lower, upper = fit.predict(new).select("lower", "upper").row(0)
            single += lower <= 1 + 2 * new + rng.normal() <= upper
    return slope / replications, single / replications


def _row(estimator, design, n, share, least=None, most=1.0):
    bar = (
        "none" if least is None else f"≥ {least:.0%}" if most == 1 else f"{least:.0%} to {most:.0%}"
    )
    missed = " **missed**" * (least is not None and not least <= share <= most)
    return f"| {estimator} | {design} | {n} | {share:.1%} | {bar}{missed} |"


def rows(replications=2000):
    for design in DESIGNS:
        for rho, n in (0, 12), (0, 20), (0.5, 12), (0.5, 20), (0.8, 12), (0.8, 20), (0.8, 50):
            slope, single = coverage({"error_cov": fl.AR1()}, design, n, rho, replications)
            bar, case = (0.92,) if n < 20 else (0.93, 0.98), f"{design}, rho {rho}"
            yield _row("`AR1()`, slope", case, n, slope, *bar)
            yield _row("`AR1()`, new observation", case, n, single, *bar)
    for design in DESIGNS:
        for rho, n in (0, 30), (0.5, 12), (0.5, 30), (0.5, 100), (0.8, 30):
            slope, _ = coverage({"se": fl.HAC()}, design, n, rho, replications)
            least = 0.92 if n >= 30 and rho <= 0.5 else None
            yield _row("`HAC()`, slope", f"{design}, rho {rho}", n, slope, least)


if __name__ == "__main__":
    print("| Estimator | Design | n | Coverage | Bar |\n" + "|---" * 5 + "|")
    for line in rows():
        print(line, flush=True)
