"""The accuracy promise, against exact arithmetic and NIST's certified values."""

import datetime
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import rational
from hypothesis import given
from hypothesis import strategies as st
from support import REFERENCE, near, needs_reference, notes

import fitline as fl
from benchmarks import nist

seeds = st.integers(0, 2**32)
# The exact solve; the float64 passes on one block; the same over a sample and a source.
row_counts = st.sampled_from([12, 60, 1500, 2500])
units = st.integers(-100, 100)


def assert_promise(fit, exact):
    assert fit.std_error == near(exact.std_error, 1e-10)
    for value, truth, error in zip(fit.coef, exact.coef, exact.std_error, strict=True):
        assert abs(Fraction(value) - truth) <= max(abs(truth) / 10**10, Fraction(error) / 10**7)


def exact_fit(columns, y, weights=None):
    ones = [Fraction(1)] * len(y)
    weights = None if weights is None else rational.fractions(weights)
    return rational.least_squares([ones, *columns], rational.fractions(y), weights)


@given(
    seeds, row_counts, st.integers(1, 5), st.integers(0, 12), st.integers(0, 12), units, st.data()
)
def test_offsets_units_collinearity_and_tiny_residuals(seed, n, p, closeness, quiet, unit, data):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    x[:, 1:] = x[:, :1] + x[:, 1:] * 10.0 ** -rng.integers(0, closeness + 1, p - 1)
    y = x @ rng.normal(size=p) + rng.normal(size=n) * 10.0**-quiet
    room = 12 - max(closeness, quiet)  # beyond it the inputs' own rounding is all that is left
    x += 10.0 ** rng.uniform(-1, room, p)
    x *= 10.0 ** np.array([data.draw(units) for _ in range(p)])
    y = (y + 10.0 ** rng.uniform(-1, room)) * 10.0**unit
    assert_promise(fl.fit(x=x, y=y), exact_fit(map(rational.fractions, x.T), y))


@given(seeds, row_counts, st.integers(2, 8), st.integers(0, 9), st.integers(-20, 20))
def test_polynomials_far_from_zero(seed, n, degree, offset, unit):
    rng = np.random.default_rng(seed)
    u = np.sort(rng.uniform(-1, 1, n))
    x, y = (u + 10.0**offset) * 10.0**unit, np.sin(3 * u) + rng.normal(size=n) / 100
    powers = [[v**k for v in rational.fractions(x)] for k in range(1, degree + 1)]
    fit, exact = fl.fit(x=x, y=y, degree=degree), exact_fit(powers, y)
    assert_promise(fit, exact)
    at = exact.predict([Fraction(x[3]) ** k for k in range(degree + 1)])
    assert fit.predict([x[3]]).row(0)[:2] == near(at, 1e-9, 1e-11)


@given(seeds, row_counts, st.integers(0, 9), st.booleans())
def test_interactions_and_categories(seed, n, offset, reverse):
    rng = np.random.default_rng(seed)
    u, v, g = rng.normal(size=n), rng.normal(size=n), np.arange(n) % 2 == 1
    data = {
        "x": u + 10.0**offset,
        "z": v - 10.0**offset,
        "g": g,
        "y": u * v + g + rng.normal(size=n),
    }
    fit = fl.fit("y ~ x^2 + x*z + x*g" if reverse else "y ~ x*z + x*g + x^2", data)
    x, z, d = (rational.fractions(data[name] * 1.0) for name in "xzg")
    parts = {"x": x, "z": z, "g[True]": d, "x^2": [a * a for a in x]}
    columns = [np.prod([parts[name] for name in term.split(":")], axis=0) for term in fit.terms[1:]]
    assert_promise(fit, exact_fit(map(list, columns), data["y"]))


@given(seeds, row_counts, st.integers(0, 5))
def test_models_that_cannot_be_centred(seed, n, offset):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=n) + 10.0**offset, rng.normal(size=n)
    columns = [[v**k for v in rational.fractions(x)] for k in (1, 2, 4)]
    fit = fl.fit("y ~ 0 + x + x^2 + x^4", {"x": x, "y": y})
    assert_promise(fit, rational.least_squares(columns, rational.fractions(y)))


@given(seeds, row_counts, st.integers(0, 9))
def test_dependencies_formed_in_floating_point_are_found(seed, n, offset):
    rng = np.random.default_rng(seed)
    a, z, y = rng.normal(size=(3, n))
    a += 10.0**offset
    data = {"a": a, "b": 0.1 * a + 1e-3 * z, "z": z, "c": a / 3, "w": rng.normal(size=n), "y": y}
    fit = fl.fit("y ~ a + b + z + c + w", data)
    assert np.isnan(fit.coef).tolist() == [False, False, False, True, True, False]
    exact = exact_fit([rational.fractions(data[name]) for name in "abw"], y)
    assert fit.std_error[[0, 1, 2, 5]] == near(exact.std_error, 1e-10)
    assert fit.predict(data)["fitted"].null_count() == 0


@pytest.mark.parametrize("closeness", [0, 4, 9])
def test_many_blocks(closeness):
    rng = np.random.default_rng(closeness)
    a = np.sort(rng.normal(size=300_000))
    b = a + rng.normal(size=len(a)) * 10.0**-closeness
    y = a + b + rng.normal(size=len(a))
    exact = exact_fit([rational.fractions(a), rational.fractions(b)], y)
    assert_promise(fl.fit("y ~ a + b", pl.LazyFrame({"a": a, "b": b, "y": y})), exact)


def test_wide_and_ill_conditioned_equals_its_well_conditioned_twin():
    rng = np.random.default_rng(0)
    plain = rng.integers(-1000, 1000, (900, 300)).astype(float)
    y = rng.normal(size=900)
    mixed = plain.copy()
    mixed[:, 1::2] = plain[:, 1::2] + 2.0**30 * plain[:, ::2]  # exact, and spans the same
    easy, hard = fl.fit(x=plain, y=y), fl.fit(x=mixed, y=y)
    assert hard.coef[2::2] == near(easy.coef[2::2], 1e-10)
    assert hard.std_error[2::2] == near(easy.std_error[2::2], 1e-10)
    assert hard.statistics.f == near(easy.statistics.f, 1e-10)


@pytest.mark.parametrize("n", [10, 5000])
def test_long_integers_and_timestamps_keep_their_last_digit(n):
    steps, y = np.arange(n), np.random.default_rng(0).normal(size=n)
    slope = fl.fit(x=steps, y=y).coef[1]
    assert fl.fit(x=steps + 1_700_000_000_000_000_001, y=y).coef[1] == near(slope, 1e-10)
    stamps = np.datetime64("2024-05-01", "ns") + steps * np.timedelta64(1_000_003, "ns")
    fit = fl.fit(x=stamps, y=y)
    assert fit.coef[1] == near(slope * 86_400e9 / 1_000_003, 1e-10)
    assert "days since 1970" in notes(fit)


def test_dates_count_days():
    days = [datetime.date(1970, 1, day) for day in (2, 3, 5)]
    assert fl.fit(x=days, y=[3, 5, 9]).coef.tolist() == [1, 2]


def test_first_rows_that_misjudge_the_scale():
    x = np.concatenate([np.arange(3000) * 1e-150, np.arange(3000) * 1e90])
    y = np.random.default_rng(0).normal(size=6000)
    powers = [[v**k for v in rational.fractions(x)] for k in (1, 2)]
    assert_promise(fl.fit("y ~ x + x^2", pl.LazyFrame({"x": x, "y": y})), exact_fit(powers, y))


@needs_reference
@pytest.mark.parametrize("name", nist.NAMES)
def test_nist(name):
    case = nist.load(REFERENCE / "nist", name)
    coef, errors = nist.with_fitline(case)
    assert nist.digits(coef, case.coef) >= 13
    assert nist.digits(errors, case.std_error) >= 13


@pytest.mark.parametrize(
    "options",
    [{}, {"se": "hc3"}, {"se": fl.HAC(2)}, {"method": "huber"}, {"error_cov": fl.AR1(0.3)}],
)
def test_blocks_with_no_complete_row_in_the_extended_pass(options):
    rng = np.random.default_rng(0)
    a, noise, y = rng.normal(size=(3, 300_000))
    x = np.column_stack([a, a + noise * 1e-8])
    y[3000:] = np.nan
    gappy, plain = (fl.fit(x=x[:n], y=y[:n], **options) for n in (len(y), 3000))
    assert gappy.coef == pytest.approx(plain.coef, rel=1e-5)
    assert gappy.std_error == pytest.approx(plain.std_error, rel=1e-5)
