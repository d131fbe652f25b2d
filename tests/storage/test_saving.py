"""Saved models."""

import json

import numpy as np
import pytest
from support import BASE, ESTIMATORS, ROOT, R, X, Y, near, table

import fitline as fl
from fitline.estimate.method import METHODS

FORMAT_1 = ROOT / "tests" / "reference" / "format_1"


def everything(fit, new, at):
    tables = [fit.coefficients(), fit.anova(), fit.predict(new, weights=1)]
    tables += [fit.calibrate([1.5, 3], weights=1, at=at)]
    if METHODS[fit.method].has_tests:
        tables += [fit.anova(3), fit.control(high=99, weights=1, at=at)]
    return [str(fit), repr(fit.statistics), *(part.rows() for part in tables)]


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    "formula", ["y ~ a + b + g", "log(y + 20) ~ a^2 + a*C(g, ref='q') + scale(b) + b"]
)
def test_a_loaded_model_equals_the_saved_one(tmp_path, name, formula):
    fit = fl.fit(formula, table(), **ESTIMATORS[name])
    fit.save(tmp_path / "m.json")
    new, at = table(seed=1), {"b": 0.5, "g": "q"}
    assert everything(fl.load(tmp_path / "m.json"), new, at) == everything(fit, new, at)


def test_ill_conditioned_to_the_last_digit(tmp_path):
    x = np.linspace(1e6, 1e6 + 1, 40)
    fit = fl.fit(x=x, y=np.sin(9 * x), degree=8, sigma=0.1)
    fit.save(tmp_path / "m.json")
    assert everything(fl.load(tmp_path / "m.json"), x, {}) == everything(fit, x, {})


@pytest.mark.filterwarnings("ignore:.*leave-one-out")
@pytest.mark.parametrize("case", ["ols", "weighted", "mm", "ridge"])
def test_files_of_format_1_still_open(case):
    fit = fl.load(FORMAT_1 / f"{case}.json")
    assert fit.coef == near(R[case]["coef"])
    assert fit.predict({"a": 2, "b": 1, "g": "q"}, weights=1)["fitted"][0] == near(
        np.dot(R[case]["coef"], [1, 2, 1, 1, 0])
    )
    assert case == "ridge" or fit.std_error == near(R[case]["se"], 1e-5)
    assert "Intercept" in str(fit)


def test_no_rows_are_saved(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Secret title\nwho,x,y\n"
        + "".join(f"Secret{a},{a},{b}\n" for a, b in zip(X, Y, strict=True))
    )
    fl.fit("y ~ x", tmp_path / "t.csv").save(tmp_path / "m.json")
    text = (tmp_path / "m.json").read_text("utf-8")
    assert not any(word in text for word in ("Secret", "who", "6.2,", "10.1,"))
    with pytest.raises(fl.FitlineError, match="needs the rows"):
        fl.load(tmp_path / "m.json").standards()


def test_damaged_and_newer_files(tmp_path):
    fl.fit("y ~ x", BASE).save(path := tmp_path / "m.json")
    text = path.read_text("utf-8")
    path.write_text(json.dumps(json.loads(text), indent=4, sort_keys=True))
    assert fl.load(path).coef[1] == near(1.991429)
    for changed, message in [
        (text[:-40], "damaged"),
        (text.replace('"n": 6', '"n": 7'), "damaged"),
        ("[]", "not a saved model"),
        (text.replace('"format_version": 2', '"format_version": 3'), "newer"),
    ]:
        path.write_text(changed, "utf-8")
        with pytest.raises(fl.FitlineError, match=message):
            fl.load(path)


@pytest.mark.parametrize("n", [50, 5000])
def test_data_changed_since_the_fit(n):
    x = np.arange(n * 1.0)
    fit = fl.fit(x=x, y=np.sin(x) + x)
    before = fit.standards()
    x[7] += 1e-3
    if n == 50:
        assert fit.standards().equals(before)
    else:
        with pytest.raises(fl.FitlineError, match="changed since the fit"):
            fit.standards()
