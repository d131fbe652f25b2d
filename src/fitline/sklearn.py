"""fitline as a scikit-learn regressor. It needs the extra `sklearn`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fitline.api.fitting import fit
from fitline.errors import require_one_of
from fitline.estimate.method import Method
from fitline.numerics import Array


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A thin adapter over `fitline.fit`. After fitting, `fit_` is the full result.

    Args:
        method: As for `fitline.fit`.
        degree: Adds powers of each column, up to this one.
        fit_intercept: Whether the model has one.
        weights_are: How to read `sample_weight`: as `"frequencies"`, which is scikit-learn's rule,
            or as inverse variances (`"weights"`). Any that are not whole numbers are the latter.
    """

    def __init__(
        self,
        method: str | Method = "ols",
        degree: int = 1,
        fit_intercept: bool = True,
        weights_are: str = "frequencies",
    ) -> None:
        self.method = method
        self.degree = degree
        self.fit_intercept = fit_intercept
        self.weights_are = weights_are

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "Regressor":
        matrix, y = validate_data(self, X, y, y_numeric=True, dtype=float, ensure_min_samples=2)
        require_one_of("weights_are", self.weights_are, ("frequencies", "weights"))
        options: dict[str, Any] = {}
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=float)
            weights = weights if weights.ndim else np.full(len(matrix), weights)
            counts = self.weights_are == "frequencies" and (weights == np.rint(weights)).all()
            options["frequencies" if counts else "weights"] = weights
        self.fit_ = fit(
            x=self._table(matrix),
            y=y,
            degree=self.degree,
            intercept=self.fit_intercept,
            method=self.method,
            **options,
        )
        coef = np.nan_to_num(self.fit_.coef)  # a term that is not estimable adds nothing
        self.intercept_ = float(coef[0]) if self.fit_intercept else 0.0
        self.coef_: Array = coef[int(self.fit_intercept) :]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """As in `coef_`, a term that the fitted rows could not estimate adds nothing."""
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=float)
        fitted = np.array(self.fit_.predict(self._table(matrix), weights=1)["fitted"], dtype=float)
        unknown = np.isnan(fitted)
        powers = matrix[unknown, :, None] ** np.arange(1, self.degree + 1)
        fitted[unknown] = powers.reshape(-1, len(self.coef_)) @ self.coef_ + self.intercept_
        return fitted

    def _table(self, X: Array) -> Any:
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else dict(zip(names, X.T, strict=True))
