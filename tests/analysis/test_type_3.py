"""Type 3 sums of squares, with and without an intercept."""

import json

import pytest
from support import REFERENCE, near, needs_reference, table

import fitline as fl


@needs_reference
@pytest.mark.parametrize(
    "name", ["no_intercept", "no_intercept_additive", "no_intercept_swapped", "with_intercept"]
)
def test_against_car(name):
    case = json.loads((REFERENCE / "models" / "expected.json").read_text())[f"anova3_{name}"]
    found = fl.fit(case["model"], REFERENCE / "models" / case["data"]).anova(type=3)
    first = case["labels"][0] == "Intercept"  # which has no row here
    for ours, theirs in ("sum_sq", "sum_sq"), ("df", "df"), ("p_value", "p"):
        expected = [value for value in case[theirs][first:] if value is not None]
        assert found[ours].drop_nulls().to_list() == near(expected, 1e-8)


@pytest.mark.parametrize(
    "terms", ["0 + g*h", "0 + g*h*k", "g*h*k", "0 + g*h*a", "g:a + h:a + g:h:a"]
)
def test_the_reference_levels_change_nothing(terms):
    data = table(300).to_dict()
    data |= {"h": data["f"].cast(str) + "h", "k": (data["site"] % 2).cast(str) + "k"}
    renamed = {name: data[name].replace({"p": "z", "0h": "z", "0k": "z"}) for name in "ghk"}
    one, other = (fl.fit(f"y ~ {terms}", own).anova(type=3) for own in (data, data | renamed))
    assert one["sum_sq"].to_list() == near(other["sum_sq"].to_list())
