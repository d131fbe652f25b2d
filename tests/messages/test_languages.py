"""The two languages."""

import string

from support import EXAMPLES

from fitline.messages import catalogue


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
