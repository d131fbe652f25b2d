"""Small inputs on which other regression tools go wrong."""

import numpy as np
import pytest
from support import BASE, X, Y, Z, near, notes, row

import fitline as fl


def test_large_offset():
    fit = fl.fit(x=1.7e9 + X, y=Y)
    assert [fit.coef[1], fit.std_error[1]] == near([1.991429, 0.03910565])
    assert fit.predict(1.7e9 + 3)["std_error"][0] == near(0.06958901)


def test_contrast_far_from_zero():
    at = fl.fit(x=1e13 + X, y=Y).contrast({"Intercept": 1, "x1": 1e13 + 3})
    assert row(at, "estimate", "std_error") == near([6.020952, 0.06958901])


def test_mixed_units():
    assert fl.fit(x=np.c_[1e7 * X, Z], y=X + 5 * Z).coef == near([0, 1e-7, 5], 1e-15, 1e-30)


def test_raw_polynomial():
    year = np.arange(2015, 2025)
    fit = fl.fit(x=year, y=(year - 2020) ** 3, degree=3)
    assert fit.coef.tolist() == [-8242408000, 12241200, -6060, 1]
    assert "exact" in notes(fit)
    assert fit.coefficients()["p_value"].null_count() == 4


def test_narrow_integers():
    data = {"k": (10000 * X).astype(np.int32), "y": X**2}
    for formula in ("y ~ k^2", "y ~ I(k*k + 0)"):
        assert fl.fit(formula, data).coef[1] == near(1e-8, 1e-14)


@pytest.mark.parametrize("copies", [1, 1000])
def test_exact_collinearity(copies):
    x = np.tile(X, copies)
    fit = fl.fit("y ~ x + x2", {"x": x, "x2": 2 * x, "y": np.tile(Y, copies)})
    assert fit.coefficients().row(2) == ("x2", *[None] * 6)
    assert "x2 cannot be estimated" in notes(fit) and "combination of x." in notes(fit)
    table = fit.predict({"x": 3, "x2": [6, 0]})
    assert table["fitted"].to_list() == [near(6.020952), None]
    assert copies > 1 or row(table, "lower", "upper") == near([5.527365, 6.514539])
    assert fit.contrast({"x2": 1})["estimate"][0] is None
    assert fit.contrast({"x": 1, "x2": 2})["estimate"][0] == near(1.991429)


def test_no_residual_df():
    table = fl.fit(x=[1, 2], y=[3, 7]).coefficients()
    assert row(table, "estimate", "std_error", "p_value", index=1) == [4, None, None]


@pytest.mark.parametrize("copies", [1, 1000])
def test_constant_response(copies):
    fit = fl.fit(x=np.tile(X, copies), y=[0.1] * 6 * copies)
    assert fit.coef.tolist() == [0.1, 0]
    assert np.isnan(fit.statistics.r_squared)
    assert fit.coefficients()["p_value"][1] is None


def test_hidden_constant():
    assert fl.fit("y ~ 0 + g", BASE).statistics.r_squared == near(0.751205)
    shares = {"a": X / 10, "b": 1 - X / 10, "y": Y}
    assert fl.fit("y ~ 0 + a + b", shares).statistics.r_squared == near(
        np.corrcoef(X, Y)[0, 1] ** 2
    )
    origin = fl.fit("y ~ 0 + x", BASE)
    assert origin.statistics.r_squared == near((X @ Y) ** 2 / (X @ X) / (Y @ Y))
    assert "uncentred R²" in str(origin)


def test_unseen_level():
    with pytest.raises(fl.FitlineError, match=r'(?s)"c".*"a", "b"'):
        fl.fit("y ~ g", BASE).predict({"g": ["c"]})


def test_column_order():
    assert fl.fit("y ~ x + z", BASE).predict({"z": [1], "x": [7]})["fitted"][0] == near(13.858190)


@pytest.mark.parametrize("square", ["x^2", "x**2", "I(x^2)", "{x**2}", "poly(x, 2)"])
def test_squares(square):
    fit = fl.fit(f"y ~ x + {square}", {"x": X, "y": X**2})
    assert fit.terms == ["Intercept", "x", "x^2"]
    assert fit.coef.tolist() == [0, 0, 1]


def test_missing_values_keep_their_rows():
    fitted = fl.fit("y ~ x", BASE).predict({"x": [1, None, 3]})["fitted"]
    assert fitted.to_list() == [near(2.038095), None, near(6.020952)]


def test_centring_uses_the_rows_that_are_fitted():
    fit = fl.fit("y ~ center(x)", BASE | {"x": [1, 2, None, 4, 5, 6], "y": [*Y[:5], None]})
    assert fit.statistics.n == 4
    assert fit.coef[0] == near(Y[[0, 1, 3, 4]].mean())
    assert "2 rows with a missing value" in notes(fit)
    assert "1 row with" in notes(fl.fit("y ~ center(x)", BASE | {"x": [1, 2, None, 4, 5, 6]}))


def test_out_of_domain():
    with pytest.raises(fl.FitlineError, match=r"Row 2: log\(z\)"):
        fl.fit("y ~ log(z)", BASE)
    with pytest.raises(fl.FitlineError, match=r'Row 3, column "x".*infinite'):
        fl.fit("y ~ x", BASE | {"x": [1, 2, np.inf, 4, 5, 6]})


@pytest.mark.parametrize("name", ["yield", "温度(℃)", "dose (µg)", "x-z", "a`b"])
def test_names(name):
    data = BASE | {name: X}
    for fit in fl.fit(f"y ~ `{name.replace('`', '``')}`", data), fl.fit(data=data, y="y", x=name):
        assert fit.terms[1] == name
        assert name in str(fit)
        assert fl.fit(fit.formula, data).coef[1] == near(1.991429)


def test_a_name_that_reads_as_a_formula():
    with pytest.raises(fl.FitlineError, match="`x-z`"):
        fl.fit("y ~ x-z", BASE | {"x-z": X})


def test_term_order():
    table = fl.fit("y ~ x + g", BASE).anova(1)
    assert table["source"].to_list() == ["x", "g", "Residual"]
    assert table["sum_sq"][:2].to_list() == near([69.401286, 0.036214], abs=1e-6)


@pytest.mark.parametrize("terms", ["A*B", 'C(A, ref="b")*C(B, ref="q")'])
def test_type_3_does_not_depend_on_the_reference(terms):
    data = {"A": list("aaaabbbb"), "B": list("ppqqpqqq"), "v": [1, 2, 4, 5, 7, 9, 12, 13]}
    assert fl.fit(f"v ~ {terms}", data).anova(3)["sum_sq"][:2].to_list() == near(
        [65.190476, 23.047619]
    )


def test_extrapolation():
    table = fl.fit("y ~ x", BASE).predict([500, 6, 1, 0.999])
    assert table["extrapolated"].to_list() == [True, False, False, True]
    assert table["fitted"][0] == near(0.04666667 + 500 * 1.991429)
