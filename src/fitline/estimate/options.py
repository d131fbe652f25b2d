"""The methods and error models that can be asked for, and which go together."""

import math
import numbers
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

from fitline.errors import ModelError, require
from fitline.formula.syntax import Node
from fitline.messages import listing, named, option, wanted


def _between(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, numbers.Real) and low < float(value) < high


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and int(value) >= 0


@dataclass(frozen=True)
class OLS:
    name: ClassVar[str] = "ols"


@dataclass(frozen=True)
class Ridge:
    """Minimises RSS + penalty × Σ(sⱼβⱼ)². With no penalty, generalised cross-validation picks one.

    sⱼ is the column's SD, or 1 with `standardize=False`.
    """

    penalty: float | None = None
    standardize: bool = True
    name: ClassVar[str] = "ridge"

    def __post_init__(self) -> None:
        valid = self.penalty in (None, 0) or _between(self.penalty, 0)
        require(valid, "penalty", self.penalty, wanted("not_negative"))


@dataclass(frozen=True)
class Modified:
    """Huber's loss with the threshold fixed at k × the SD of the trimmed OLS residuals."""

    k: float = 1.345
    trim: float = 0.025
    name: ClassVar[str] = "modified"

    def __post_init__(self) -> None:
        require(_between(self.k, 0), "huber_k", self.k, wanted("positive"))
        require(
            self.trim == 0 or _between(self.trim, 0, 0.5), "trim", self.trim, wanted("under_half")
        )


@dataclass(frozen=True)
class Huber:
    """Huber's loss with the threshold at k × the residuals' own median absolute scale."""

    k: float = 1.345
    name: ClassVar[str] = "huber"

    def __post_init__(self) -> None:
        require(_between(self.k, 0), "huber_k", self.k, wanted("positive"))


@dataclass(frozen=True)
class MM:
    """Bisquare MM: 50% breakdown and 95% efficiency. It also resists outliers in x."""

    seed: int = 0
    name: ClassVar[str] = "mm"

    def __post_init__(self) -> None:
        require(_is_count(self.seed), "seed", self.seed, wanted("whole"))


@dataclass(frozen=True)
class AR1:
    """Errors with correlation rho^|i−j| between rows i and j. With no rho, it is estimated."""

    rho: float | None = None

    def __post_init__(self) -> None:
        require(
            self.rho is None or _between(self.rho, -1, 1), "rho", self.rho, wanted("correlation")
        )


@dataclass(frozen=True)
class Cluster:
    """Standard errors that allow any correlation among rows with the same value in a column."""

    column: Any


@dataclass(frozen=True)
class HAC:
    """Newey–West standard errors. The default is ⌊4 (n/100)^(2/9)⌋ lags."""

    lags: int | None = None

    def __post_init__(self) -> None:
        require(self.lags is None or _is_count(self.lags), "lags", self.lags, wanted("whole"))


Method = OLS | Ridge | Modified | Huber | MM
METHODS: dict[str, type[Method]] = {kind.name: kind for kind in (OLS, Ridge, Modified, Huber, MM)}
SANDWICHES = ("hc0", "hc1", "hc2", "hc3")

# What each choice can go with. A pair that is in neither's row is refused.
COMPATIBLE = {
    "weights": {"frequencies", "sigma", "hc", "cluster", "hac", "ridge", "modified", "huber", "mm"},
    "frequencies": {"sigma", "hc", "cluster", "ridge", "modified", "huber", "mm"},
    "error_cov": {"sigma"},
}


def as_method(given: Any) -> Method:
    if isinstance(given, str) and given.lower() in METHODS:
        return METHODS[given.lower()]()
    require(isinstance(given, Method), "method", given, wanted("one_of", choices=listing(METHODS)))
    return given  # type: ignore[no-any-return]


def as_errors(given: Any) -> str | Cluster | HAC:
    given = given.lower() if isinstance(given, str) else given
    known = isinstance(given, Cluster | HAC) or given in ("classical", "hac", *SANDWICHES)
    require(known, "se", given, wanted("standard_errors"))
    return HAC() if given == "hac" else given


@dataclass(frozen=True)
class Options:
    method: Method = OLS()
    weights: Node | None = None
    frequencies: Node | None = None
    error_cov: Any = None
    sigma: float | None = None
    se: str | Cluster | HAC = "classical"

    def __post_init__(self) -> None:
        require(
            self.sigma is None or _between(self.sigma, 0), "sigma", self.sigma, wanted("positive")
        )
        given = ("weights", "frequencies", "error_cov", "sigma")
        chosen = {name: named(name) for name in given if getattr(self, name) is not None}
        if self.method.name != "ols":
            chosen[self.method.name] = option(method=self.method.name)
        if self.se != "classical":
            chosen["hc" if self.se in SANDWICHES else self.se_name] = option(se=self.se_name)
        for a, b in combinations(chosen, 2):
            if b not in COMPATIBLE.get(a, ()):
                raise ModelError("incompatible", first=chosen[a], second=chosen[b])

    @property
    def se_name(self) -> str:
        return self.se if isinstance(self.se, str) else type(self.se).__name__.lower()
