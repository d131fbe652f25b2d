"""Tables written to files."""

import shutil

import polars as pl
import pytest
from support import EXAMPLES, near

import fitline as fl


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_tables_go_to_files_and_text_stays_text(tmp_path, run, ending):
    (new := tmp_path / "new.csv").write_text("id,temperature_c\n=1+1,125\n-5,\n样品,130\n", "utf-8")
    out = tmp_path / f"p.{ending}"
    assert run("fit", EXAMPLES / "yield.csv", "--save", tmp_path / "m.json").status == 0
    assert run("predict", tmp_path / "m.json", "--new", new, "--out", out).status == 0
    written = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}[ending](out)
    assert written["id"].to_list() == ["'=1+1" if ending == "csv" else "=1+1", "-5", "样品"]
    assert written["fitted"][:2].to_list() == [near(57.63939), None]


def test_an_output_never_replaces_an_input_and_a_failure_leaves_nothing(tmp_path, run):
    data = shutil.copy(EXAMPLES / "yield.csv", tmp_path / "yield.csv")
    (new := tmp_path / "new.csv").write_text("temperature_c\n" + "125\n" * 200_000 + "13O\n126\n")
    assert "is an input" in run("fit", data, "--save", data).err
    assert "is an input" in run("predict", data, "--new", new, "--out", new).err
    with pytest.raises(fl.FitlineError, match="is an input"):
        fl.fit(data=data).save(data)
    for ending in ("csv", "parquet"):
        assert (
            "row 200002"
            in run("predict", data, "--new", new, "--out", tmp_path / f"p.{ending}").err
        )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "yield.csv"]
    assert data.read_text() == (EXAMPLES / "yield.csv").read_text()
