"""Outputs appear together or not at all, and never take an input's place."""

import datetime
import io
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import matplotlib
import matplotlib.dates
import matplotlib.figure  # before HOME changes, since it keeps a cache there
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import X, Y, lines, near, refusal, table

import fitline as fl
from fitline import cli
from fitline.estimate.robust import row_cache

ALL = {
    "--save": "m.json",
    "--plot": "p.png",
    "--report": "r.html",
    "--out": "o.csv",
    "--save-job": "j.json",
}
WRITE_ALL = ["fit", "a.csv", *(word for pair in ALL.items() for word in pair)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With an input, and earlier outputs of all names but one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("a.csv").write_text(lines("x,y", X, Y))
    for name in list(ALL.values())[1:]:
        Path(name).write_text("earlier")
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def untouched(folder):
    Path("link.csv").symlink_to("a.csv"), Path("twin.csv").hardlink_to("a.csv")
    Path("other.csv").write_text("x\n1\n"), Path("other.txt").write_text("x\n1\n")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@pytest.fixture
def size_limit():
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)

    def within(size, call, *args):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
        try:
            return call(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, earlier)

    return within


@pytest.mark.parametrize(
    "words",
    [
        "fit ~/a.csv --out a.csv",
        "fit a.csv --out ~/a.csv",
        "fit a.csv --out link.csv",
        "fit link.csv --out twin.csv",
        "fit a*.csv --out a.csv",
        "fit - --out a.csv",
        "predict a.csv --new other.csv --out other.csv",
        "fit a.csv --save other.csv",
        "fit a.csv --report other.txt",
        "fit a.csv --save-job new.xlsx",
        "fit a.csv --report new.html --out new.txt",
        "fit a.csv --report new.html --save nowhere/m.json",
        "fit a.csv --save new.json --plot new.png --plot-kind ridge",
    ],
)
def test_a_command_that_would_do_harm_writes_nothing(untouched, run, monkeypatch, words):
    with Path("a.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        ran = run(*words.split())
    assert (ran.status, ran.out) == (1, "")


def test_python_never_replaces_what_it_has_read(untouched):
    table_of_fit = fl.fit(data="a.csv").coefficients()
    fit = fl.fit(x=pl.Series("x", X), y=Y)
    assert "is an input" in refusal(fl.export, table_of_fit, "twin.csv")
    assert "is an input" in refusal(fit.report, "other.txt", predict={"new": "other.txt"})
    assert "is an input" in refusal(fl.export, fit.predict_blocks("other.csv"), "~/other.csv")


def test_a_scanned_file_is_an_input(untouched):
    assert "is an input" in refusal(
        fl.export, fl.fit(data=pl.scan_csv("a.csv")).coefficients(), "a.csv"
    )


def test_all_outputs_appear(folder, run):
    Path("r.html").chmod(0o600)
    assert run(*WRITE_ALL).status == 0
    assert {path.name for path in folder.iterdir()} == {"a.csv", *ALL.values()}
    assert (
        b"earlier" not in contents(folder).values()
        and Path("r.html").stat().st_mode & 0o777 == 0o600
    )


@pytest.mark.parametrize("size", [0, 10_000, 50_000])
def test_a_size_limit_at_each_write(untouched, run, size_limit, size):
    ran = size_limit(size, run, *WRITE_ALL)
    assert ran.status == 1 and ran.err.count("\n") == 1 and "Free some space" in ran.err


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "md", "tex"])
def test_a_size_limit_in_each_format(untouched, size_limit, ending):
    assert "Free some space" in size_limit(2000, refusal, fl.export, table(500), f"new.{ending}")


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGTERM, OSError(28, "")])
@pytest.mark.parametrize("write", range(len(ALL)))
def test_a_fault_at_each_write(untouched, run, fault, write):
    def fsync(_, calls=iter(range(9))):  # noqa: B008
        if next(calls) == write:
            signal.raise_signal(fault) if isinstance(fault, int) else mock.Mock(side_effect=fault)()

    with (
        mock.patch("os.fsync", fsync),
        mock.patch("fitline.render.report.report", return_value="<p>"),
    ):
        assert run(*WRITE_ALL).status == (128 + fault if isinstance(fault, int) else 1)


def test_a_file_that_cannot_be_replaced_brings_the_others_back(untouched, run):
    def replace(draft, target, real=Path.replace):
        if target.name == "o.csv":
            raise PermissionError(13, "")
        return real(draft, target)

    with mock.patch.object(Path, "replace", replace):
        assert run(*WRITE_ALL).status == 1


def test_ctrl_c_while_workers_start(untouched, run):
    with mock.patch(
        "distributed.LocalCluster",
        side_effect=lambda **_: signal.raise_signal(signal.SIGINT) or mock.MagicMock(),
    ):
        assert run("fit", "a.csv", "--workers", 1, "--out", "o.csv").status == 130


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_no_room_for_standard_output(untouched):
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run(
            [sys.executable, "-m", "fitline", "fit", "a.csv", "--out", "o.csv"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert (ran.returncode, ran.stderr) == (
        1,
        "Cannot write to standard output: No space left on the disk.\n",
    )


def test_no_room_for_a_robust_fit(size_limit, monkeypatch):
    monkeypatch.setattr(row_cache, "MOST_BYTES_IN_MEMORY", 0)
    data = table(200_000)
    assert "TMPDIR" in size_limit(1000, refusal, lambda: fl.fit("y ~ a", data, method="huber"))


def test_no_memory(untouched, run):
    with mock.patch("fitline.jobs.answer", side_effect=MemoryError):
        ran = run(*WRITE_ALL)
    assert ran.status == 1 and "not enough memory" in ran.err


def test_far_more_terms_than_rows_are_refused_before_the_solve():
    x = np.random.default_rng(0).normal(size=(20, 4999))
    with mock.patch("fitline.estimate.fitting.plan_and_summarise", side_effect=AssertionError):
        assert "Too few rows" in refusal(fl.fit, x=x[:, 1:], y=x[:, 0])


def test_pandas_is_exported_with_its_index(tmp_path):
    new = pd.DataFrame({"x1": [1.0, 2.0]}, index=pd.Index(["p", "q"], name="sample"))
    fl.export(fl.fit(x=X, y=Y).predict(new), path := tmp_path / "o.csv")
    found = pl.read_csv(path)
    assert found["sample"].to_list() == ["p", "q"]
    assert found["fitted"].to_list() == near(np.polyval(np.polyfit(X, Y, 1), [1, 2]))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "md", "tex"])
def test_columns_that_a_format_cannot_hold_become_text(tmp_path, ending):
    odd = {
        "took": [datetime.timedelta(hours=36)],
        "list": [[1, 2]],
        "struct": [{"a": "b"}],
        "bytes": [b"\xff"],
        "day": [datetime.date(1850, 2, 3)],
    }
    fl.export(pl.DataFrame(odd), path := tmp_path / f"o.{ending}")
    text = str(pl.read_excel(path).row(0)) if ending == "xlsx" else path.read_text("utf-8")
    assert all(part in text for part in ("36:00:00", "1, 2", "ff", "1850-02-03"))


def test_too_many_columns_for_a_sheet(untouched):
    assert "16,384" in refusal(fl.export, pl.DataFrame(np.zeros((1, 16_385))), "new.xlsx")


def dated(start="2024-01-01"):
    return fl.fit("y ~ d", {"d": np.datetime64(start) + np.arange(6) * 30, "y": Y})


def page(path):
    dated().report(path)
    return path.read_bytes()


def test_matplotlibs_settings_have_no_effect_and_are_left_alone(tmp_path):
    expected, found = page(tmp_path / "a.html"), []
    theirs = {
        "svg.image_inline": False,
        "font.size": 30,
        "text.usetex": True,
        "date.epoch": "0000-12-31",
        "timezone": "Asia/Tokyo",
        "savefig.bbox": "tight",
    }
    with matplotlib.rc_context(theirs), mock.patch.object(matplotlib.dates, "_epoch", None):
        before = dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
        threads = [
            threading.Thread(target=lambda k=k: found.append(page(tmp_path / f"{k}.html")))
            for k in range(2)
        ]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == before
        matplotlib.dates.set_epoch("1900-01-01")  # refused once anything has used the epoch
    assert found == [expected] * 2


@pytest.mark.parametrize("year", ["0001", "2024", "9999"])
def test_dates_on_an_axis(year):
    figure = dated(f"{year}-07-30").plot()
    figure.savefig(io.BytesIO())
    assert f"{year}-10" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


def test_windows_leaves_a_quoted_glob_to_us(folder, monkeypatch, capsys):
    Path("a2.csv").write_text(lines("x,y", X, Y))
    monkeypatch.setattr(sys, "argv", ["fitline", "fit", "a*.csv"])
    with (
        mock.patch("typer.core.os", mock.Mock(wraps=os, environ=os.environ)) as system,
        pytest.raises(SystemExit),
    ):
        system.name = "nt"
        cli.main()
    assert "n = 12" in capsys.readouterr().out


def test_a_console_that_has_no_greek(folder, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(console, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stdout", console)
    with pytest.raises(SystemExit):
        cli.main(["explain", "a.csv", "--at", "3"])
    shown = console.buffer.getvalue().decode("cp1252")
    assert "Sum x" in shown and shown.count("?") == shown.count("?\n") and "\\u" not in shown
