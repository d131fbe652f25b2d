"""Each awkward file is fitted rightly, or refused with an option that then gives the right fit."""

import json

import pytest
from support import REFERENCE, ROOT, near, offered, refusal

import fitline as fl

FOLDERS = [ROOT / "tests" / "reference" / "awkward", REFERENCE / "saved-files"]
CASES = [
    case | {"path": folder / case["file"]}
    for folder in filter(lambda folder: folder.is_dir(), FOLDERS)
    for case in json.loads((folder / "expected.json").read_text("utf-8"))
]


def fitted(case, **options):
    fit = fl.fit(data=fl.read(case["path"], **options), y=case["y"], x=case["x"])
    return fit.statistics.n, fit.coef[1]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_awkward_file(case):
    outcome = case.get("outcome")
    if outcome == "refuse":
        assert case.get("message_mentions", "") in refusal(fitted, case)
        return
    right = (case["n"], near(case["slope"], 1e-9))
    assert fitted(case, **case.get("options", {})) == right
    if outcome is None:
        return
    try:
        assert fitted(case) == right
        assert outcome != "ask"
    except fl.FitlineError as error:
        assert outcome != "fit"
        assert fitted(case, **offered(str(error))[0]) == right
