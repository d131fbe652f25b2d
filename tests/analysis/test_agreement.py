"""Agreement with statsmodels and formulaic on well-behaved models."""

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import near, row

import fitline as fl


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.uniform(1, 3, n) for name in "abc"})
    frame["g"], frame["h"] = rng.choice(list("pqr"), n), rng.choice(list("uv"), n)
    frame["y"] = frame.a * frame.b + (frame.g == "q") + rng.normal(size=n) + 9
    return frame


factors = st.sampled_from(["a", "b", "g", "h", "np.log(c)", "center(c)", "{a*c + 1}"])
terms = st.recursive(
    factors,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+*:"), inner),
    max_leaves=4,
)


@given(terms, st.sampled_from(["", " - 1", " + 0"]), st.sampled_from([150, 3000]))
def test_generated_models(right, intercept, n):
    frame, formula = table(n), f"y ~ {right}{intercept}"
    y, design = formulaic.model_matrix(formula, frame)
    theirs, ours = sm.OLS(y, design).fit(), fl.fit(formula, frame)
    assert len(ours.terms) == design.shape[1]
    found = ours.statistics
    assert found.df_residual == theirs.df_resid
    assert [found.rss, found.r_squared, found.adj_r_squared, found.log_likelihood] == near(
        [theirs.ssr, theirs.rsquared, theirs.rsquared_adj, theirs.llf], 1e-7, 1e-10
    )
    assert [found.aic, found.bic] == near([theirs.aic + 2, theirs.bic + np.log(n)])
    bands = theirs.get_prediction().summary_frame().to_numpy()
    assert ours.predict(frame).iloc[:, :6].to_numpy() == near(bands, 1e-6, 1e-7)


@pytest.mark.parametrize(
    "right",
    [
        "a*g",
        "g*h",
        "g/a",
        "0 + g + g:a",
        "g:h",
        "(a + b + g)^2",
        "a*b*h - a:b:h",
        "scale(a) + sqrt(b)",
    ],
)
def test_coefficients_are_formulaics_by_name(right):
    frame = table(200)
    y, design = formulaic.model_matrix(f"y ~ {right}", frame, context={"sqrt": np.sqrt})
    theirs, ours = sm.OLS(y, design).fit(), fl.fit(f"y ~ {right}", frame)
    assert ours.terms == [name.replace("[T.", "[") for name in design.columns]
    expected = np.c_[
        theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)
    ]
    assert ours.coefficients(0.9).drop("term").to_numpy() == near(expected)
    assert ours.cov == near(theirs.cov_params().to_numpy(), abs=1e-12)
    assert [ours.statistics.f, ours.statistics.p_value] == near([theirs.fvalue, theirs.f_pvalue])


@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize(
    "right", ["g*h + a", "a*g", "a*b*h", "g*h*a", "I(a**2) + a + b", "g + g:a"]
)
def test_anova_by_term(kind, right):
    frame = table(120)
    summed = right.replace("g", "C(g, Sum)").replace("h", "C(h, Sum)")
    theirs = sm.stats.anova_lm(smf.ols(f"y ~ {summed}", frame).fit(), typ=kind)

    def key(name):
        plain = name.replace("C(", "").replace(", Sum)", "").replace("I(a ** 2)", "a^2")
        return frozenset(plain.split(":"))

    expected = {key(name): line for name, line in theirs.iterrows()}
    for line in fl.fit(f"y ~ {right}", frame).anova(kind)[:-1].iter_rows(named=True):
        their = expected[key(line["source"])]
        assert [line["df"], line["sum_sq"], line["p_value"]] == near(
            list(their[["df", "sum_sq", "PR(>F)"]])
        )


@pytest.mark.parametrize("names", [["a^2", "a", "g"], ["g", "a", "twice", "b", "g:a"]])
def test_type_1_is_the_drop_in_rss(names):
    frame = table(60).assign(twice=lambda f: 2 * f.a)
    fits = [fl.fit("y ~ " + " + ".join(["1", *names[:k]]), frame) for k in range(len(names) + 1)]
    drops = -np.diff([fit.statistics.rss for fit in fits])
    assert fits[-1].anova(1)["sum_sq"][:-1].to_list() == near(drops, abs=1e-10)


def test_type_2_with_dependent_terms_and_offsets():
    frame = table(60).assign(twice=lambda f: 2 * f.a)
    found = fl.fit("y ~ a + twice + b", frame).anova(2)
    assert found["df"].to_list() == [0, 0, 1, 57]
    assert found["sum_sq"][2] == near(fl.fit("y ~ a + b", frame).anova(2)["sum_sq"][1])
    frame = frame.assign(a=np.round(frame.a * 64), b=np.round(frame.b * 64))
    moved = fl.fit("y ~ a*b", frame.assign(a=frame.a + 1e12, b=frame.b + 1e12))
    assert moved.anova(2)["sum_sq"].to_list() == near(
        fl.fit("y ~ a*b", frame).anova(2)["sum_sq"].to_list(), 1e-10
    )


def test_anova_without_an_intercept_is_the_rise_in_rss():
    rss = {right: fl.fit(f"y ~ 0 + {right}", table(60)).statistics.rss for right in ("a", "g + a")}
    assert fl.fit("y ~ 0 + g + a", table(60)).anova(2)["sum_sq"][0] == near(rss["a"] - rss["g + a"])


def test_contrast():
    frame = table(50)
    theirs = smf.ols("y ~ a + b", frame).fit().t_test("2*a - b = 1")
    ours = fl.fit("y ~ a + b", frame).contrast({"a": 2, "b": -1}, value=1)
    assert ours["term"][0] == "2*a - b"
    assert row(ours, "estimate", "p_value", "lower", "upper") == near(
        [*theirs.effect, float(theirs.pvalue), *theirs.conf_int()[0]]
    )


def test_known_sigma_uses_z_and_chi_squared():
    frame = table(30)
    theirs, ours = smf.ols("y ~ a + b", frame).fit(), fl.fit("y ~ a + b", frame, sigma=2)
    errors = 2 * theirs.bse / theirs.scale**0.5
    assert ours.coefficients()["p_value"].to_list() == near(
        list(2 * stats.norm.sf(abs(theirs.params / errors)))
    )
    chi2 = theirs.ess / 4
    assert row(ours.anova(), "f", "p_value", "f_critical") == near(
        [chi2, stats.chi2.sf(chi2, 2), stats.chi2.isf(0.05, 2)]
    )
    assert ours.statistics.log_likelihood == near(stats.norm.logpdf(theirs.resid, scale=2).sum())


@pytest.mark.parametrize("n", [80, 3000])
def test_compare(n):
    frame, formulas = table(n), ["y ~ a", "y ~ 0 + g + a", "y ~ a*g + b"]
    theirs = sm.stats.anova_lm(*(smf.ols(formula, frame).fit() for formula in formulas))
    fits = [fl.fit(formula, frame) for formula in formulas]
    assert fl.compare(*fits)["f"].to_list() == [None, *map(near, theirs.F[1:])]
    assert fl.compare(fits[2], fits[1])["f"][1] == near(theirs.F[2])
    assert fl.compare(fl.fit("y ~ center(a)", frame), fits[2])["df"][1] == 5
    gaps = [frame.assign(a=frame.a.mask(frame.index == k)) for k in (3, 4)]
    untestable = [
        (fits[0], fl.fit("y ~ b + c", frame)),
        (fl.fit("y ~ a", frame.assign(a=frame.a.to_numpy()[::-1])), fits[2]),
        (fits[0], fl.fit("log(y) ~ a + b", frame)),
        (fits[0], fl.fit("y ~ a + b", table(n, seed=1))),
        (fl.fit("y ~ a", gaps[0]), fl.fit("y ~ a + b", gaps[1])),
    ]
    with pytest.warns(fl.FitlineWarning, match="cannot be compared"):
        assert [fl.compare(*pair)["f"][1] for pair in untestable] == [None] * 5
