"""What a report says: its verdict, the answer to its question, and the fate of each row."""

import hashlib
import html
import re

import numpy as np
import pytest
from scipy import stats
from support import BASE, X, Y, said, with_p_value

import fitline as fl

SHORT = {"x": X[:4], "y": Y[:4]}  # too few rows for residual plots, which take time


@pytest.fixture
def report(tmp_path):
    """The page's text, without its figures."""

    def text(fit, **asked):
        fit.report(tmp_path / "r.html", **asked)
        page = (tmp_path / "r.html").read_text("utf-8")
        return said(html.unescape(re.sub(r"(?s)<(svg|style).*?</\1>|<[^>]*>", " ", page)))

    return text


def test_the_verdict_is_at_the_level_asked_for(report):
    text = report(fl.fit("y ~ x", with_p_value(0.02)), level=0.99)
    assert "not significant at the 1% level" in text and "Lower 99%" in text
    assert "Analysis of variance" in text and "within the envelope" in text


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"low": 3}, "is at least 3"),
        ({"high": 7}, "is at most 7"),
        ({"low": 3, "high": 7}, "between 3 and 7"),
    ],
)
def test_a_control_window_states_its_limits(report, limits, words):
    fit = fl.fit("y ~ x", SHORT)
    text, (lower, upper, _) = report(fit, control=limits), fit.control(**limits).row(0)
    assert words in text and words in said(fit.explain(**limits))
    assert f"{lower:.6g} {upper:.6g}".replace("inf", "∞") in text


def test_a_window_that_does_not_exist_is_explained(report):
    assert "nearest miss" in report(fl.fit("y ~ x", SHORT), control={"low": 5, "high": 5.1})


def test_every_row_is_accounted_for(report):
    data = {"x": [1, None, 2, 3, None, 4, 9], "y": [2.1, 0, 3.9, 6.2, 0, 7.8, 0]}
    text = report(fl.fit("y ~ x", data | {"w": [1] * 6 + [0]}, weights="w"))
    assert "Rows in the table 7 Rows used 4" in text
    assert "missing value 2 (rows 2, 5)" in text and "weight of zero 1 (row 7)" in text


@pytest.mark.parametrize("count", [200, 201])
def test_a_long_answer_says_that_it_is_cut_short(report, count):
    slope, intercept = np.polyfit(X[:4], Y[:4], 1)
    text = report(fl.fit("y ~ x", SHORT), predict={"new": np.arange(1.0, count + 1)})
    assert all(f" {intercept + slope * x:.6g} " in text for x in (1, 200))
    assert ("first 200 rows" in text) == (count > 200)


def test_a_diluted_sample_is_reported_with_its_undiluted_interval(report):
    fit, asked = fl.fit("y ~ x", SHORT), {"y": 5, "dilution": 10}
    _, x, lower, upper, _ = fit.calibrate(5).row(0)
    text = report(fit, calibrate=asked)
    assert f"{10 * x:.6g} {10 * lower:.6g} {10 * upper:.6g}" in text and "carried across" in text
    slope, intercept = np.polyfit(X[:4], Y[:4], 1)
    assert f"{(Y[0] - intercept) / slope - 1:+.2%}" in text


def test_the_report_on_groups_counts_the_rows_of_all(report):
    groups = fl.fit_groups("y ~ x", BASE | {"x": [1, 2, 3, 4, 5, None]}, by="g")
    text = report(groups)
    assert "Rows in the table 6 Rows used 5" in text and "2 groups of g" in text
    assert "Each group's data and fit" in text and "Each group's coefficient" in text


def test_a_report_names_its_file_and_how_that_was_read(report, tmp_path):
    (path := tmp_path / "t.csv").write_text("x;y\n1;2,1\n2;3,9\n3;6,2\n4;7,8\n")
    text = report(fl.fit("y ~ x", path))
    provenance = text.split("Rows in the table")[1]
    assert "decimal mark" in provenance and "t.csv" in provenance and "of y on x" in text
    assert hashlib.sha256(path.read_bytes()).hexdigest() in provenance


def test_a_check_s_status_and_figures_stand_beside_it(report):
    text = report(fl.fit("y ~ x", with_p_value(0.2, n=4)))
    assert "Is there a relation? warning" in text and "Is the shape right? skipped" in text
    assert f"F = {stats.f.isf(0.2, 1, 2):.3g}, p = 0.2 " in text
