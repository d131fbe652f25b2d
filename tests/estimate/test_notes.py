"""The reason that a note gives for a term that cannot be estimated."""

import pytest
from support import BASE, notes

import fitline as fl


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + x^2"])
def test_an_outweighed_term_is_not_called_zero(formula):
    data = {"x": [1, 1, 1, 1e15, 2e15], "y": [2.1, 1.9, 2.0, 2e15, 4e15]}
    said = notes(fl.fit(formula, data, weights="1/x^4"))
    assert "rows that carry the weight" in said and "zero in every row" not in said


def test_a_zero_term_is_called_zero_under_weights():
    fit = fl.fit("y ~ x + nothing", BASE | {"nothing": [0] * 6}, weights="1/x^2")
    assert "zero in every row" in notes(fit)
