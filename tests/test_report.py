"""Plots, the report in a real browser, and the two languages."""

import hashlib
import os
import shutil
import string

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from support import BASE, EXAMPLES, X, Y, near
from test_laws import ESTIMATORS, FORMULA, table

import fitline as fl
from fitline.messages import catalogue

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = '<img src=x onerror="console.error(1)">$\\frac$[red]温度'


def test_catalogues_have_the_same_keys_and_placeholders():
    def fields(template):
        return {name for _, name, _, _ in string.Formatter().parse(template) if name}

    english, chinese = catalogue("en"), catalogue("zh")
    singular = {key for key in english if key.removesuffix("_one") in english.keys() - {key}}
    assert english.keys() - singular == chinese.keys()  # Chinese has no singular forms
    assert [key for key in chinese if fields(english[key]) != fields(chinese[key])] == []


def test_chinese_summary_and_checks(run):
    assert "回归效果显著" in run("fit", EXAMPLES / "yield.csv", "--lang", "zh").out
    assert "通过" in run("check", EXAMPLES / "yield.csv", "--lang", "zh").out
    assert run("fit", EXAMPLES / "yield.csv", "--lang", "fr").status == 1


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


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def opened(browser, path):
    """The page's text, after checking that it opens cleanly on a phone."""
    page, trouble = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    assert trouble == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    return page.inner_text("body")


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
