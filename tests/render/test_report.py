"""Plots, and the report in a real browser."""

import hashlib

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import BASE, ESTIMATORS, EXAMPLES, FORMULA, HOSTILE, X, Y, near, opened, table

import fitline as fl


def test_the_plot_draws_the_fit_on_the_axes_given():
    ax = Figure().add_subplot()
    assert fl.fit("y ~ x", BASE).plot(ax=ax) is ax.figure
    x, y = ax.lines[0].get_data()
    assert y == near(0.04666667 + 1.991429 * x)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")


def test_an_added_variable_plot_has_the_coefficient_as_its_slope():
    fit = fl.fit("y ~ x + z", BASE)
    slopes = [np.polyfit(*ax.collections[0].get_offsets().T, 1)[0] for ax in fit.plot().axes]
    assert slopes == near(list(fit.coef[1:]))


@pytest.mark.parametrize(
    ("kind", "options", "question"),
    [
        *(
            (kind, {}, {})
            for kind in ("fit", "residuals", "order", "qq", "influence", "coefficients")
        ),
        ("robust", {"method": "huber"}, {}),
        ("ridge", {"method": "ridge"}, {}),
        ("control", {}, {"low": 4}),
        ("calibration", {}, {"y": [7, 20]}),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_every_kind_is_drawn(tmp_path, kind, options, question):
    figure = fl.fit(data={HOSTILE: X, "$y$": Y}, **options).plot(kind, **question)
    figure.savefig(tmp_path / "p.png")
    assert figure.axes[0].has_data()


def test_scatter(tmp_path, run):
    assert [ax.get_xlabel() for ax in fl.scatter(BASE, "y").axes] == ["x", "z", "g"]
    assert run("scatter", EXAMPLES / "free_fall.csv", "--plot", tmp_path / "s.pdf").status == 0
    assert (tmp_path / "s.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", ["weighted", "ar1", "ridge", "mm", "cluster"])
def test_every_estimator_has_a_report(tmp_path, name):
    fl.fit(FORMULA, table(), **ESTIMATORS[name]).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<svg" in page and ">nan<" not in page


def test_a_large_report_is_small(tmp_path):
    x = np.random.default_rng(0).standard_t(3, (100_000, 9))
    fl.fit(x=x[:, 1:], y=x.sum(axis=1)).report(tmp_path / "r.html", predict={"new": x[:, 1:]})
    assert (tmp_path / "r.html").stat().st_size < 2_000_000


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_report_in_a_browser(browser, tmp_path, run, lang):
    quoted = HOSTILE.replace('"', '""')
    (data := tmp_path / "t.csv").write_text(
        f'"{quoted}",y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n9,\n5,10.1\n6,12\n', "utf-8"
    )
    assert (
        run(
            "control",
            data,
            "--low",
            4,
            "--high",
            10,
            "--report",
            tmp_path / "r.html",
            "--lang",
            lang,
        ).status
        == 0
    )
    text = opened(browser, tmp_path / "r.html")
    digest = hashlib.sha256(data.read_bytes()).hexdigest()
    for expected in (
        HOSTILE,
        "2.24091",
        digest,
        "fitline control",
        "1 (row 6)" if lang == "en" else "第 6 行",
    ):
        assert expected in text
