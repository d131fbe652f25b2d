"""One layout holds for a whole source. It can be seen, and every part of it overridden."""

import dataclasses
import importlib
from unittest import mock

import numpy as np
import pytest
import sklearn.datasets
import statsmodels.datasets
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, X, Y, lines, near, refusal

import fitline as fl
from fitline.files.text import delimited, stream

tables = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 999),
        "rows": st.sampled_from([6, 12, 40]),
        "titles": st.lists(
            st.sampled_from(
                [[], ["Run 7"], ["Gain:", 2], ["Operator", "B", "Bench", 4], ["校准记录"]]
            ),
            max_size=4,
        ),
        "margin": st.integers(0, 2),
        "units": st.booleans(),
        "blank_at": st.sets(st.integers(1, 5), max_size=2),
        "neighbour": st.sampled_from(
            [[], [["slope", 1.5], ["r2", 0.99]], [["t", "u"], [1, 2], [3, 4]], [["check this"]]]
        ),
        "total": st.booleans(),
        "below": st.sampled_from(
            [
                [],
                [["Source: the lab"]],
                [[], ["Approved by QA on Monday"]],
                [[], ["p", "q"], [1, 2], [3, 5]],
            ]
        ),
        "form": st.sampled_from([",", ";", "\t", "xlsx"]),
        "turned": st.sampled_from([False, False, False, True]),
    }
)


def clean(seed, rows):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(1, 90, rows).round(2), rng.integers(0, 9, rows)
    return {
        "id": [f"s{k}" for k in range(rows)],
        "x": x,
        "y": (x / 3 + rng.normal(size=rows)).round(3),
        "z": z,
    }


def write(path, rows, form):
    if form == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for k, cells in enumerate(rows):
                sheet.write_row(k, 0, cells)
        return path
    width, mark = max(map(len, rows)), "," if form == ";" else "."
    padded = ([*row, *[""] * (width - len(row))] for row in rows)
    path.write_text(
        "".join(form.join(str(c).replace(".", mark) for c in row) + "\n" for row in padded), "utf-8"
    )
    return path


@given(tables)
def test_a_dressed_table_reads_as_the_clean_one(tmp_path_factory, table):
    data = clean(table["seed"], table["rows"])
    rows = [list(data), *map(list, zip(*data.values(), strict=True))]
    if table["turned"]:
        rows = list(map(list, zip(*rows, strict=True)))
    else:
        for k in sorted(table["blank_at"], reverse=True):
            rows.insert(k + 1, [""] * 4)
        rows[1:1] = [["", "mg/L", "mV", "-"]] * table["units"]
        rows += [["Total", *(data[name].sum().round(3) for name in "xyz")]] * table["total"]
        for row, cells in zip(rows, table["neighbour"], strict=False):
            row += ["", *cells]
    rows = table["titles"] + [[""] * table["margin"] + row for row in rows + table["below"]]
    fit = fl.fit("y ~ x", write(tmp_path_factory.mktemp("t") / "t", rows, table["form"]))
    assert (fit.statistics.n, *fit.coef) == near(
        [table["rows"], *np.polyfit(data["x"], data["y"], 1)[::-1]], 1e-9
    )


ODD_CELLS = [
    "",
    "NA",
    "-",
    "1,234",
    "2,5",
    "2.5",
    "12%",
    "-999",
    "n.d.",
    "5 mg",
    "#N/A",
    "EU",
    "01",
]
ODD_ROWS = ["", "# a remark", "id;x;y;z", "Source: the lab", "Mean;1;2;3", ";;;"]
oddities = st.lists(
    st.tuples(st.integers(0, 299), st.integers(0, 3), st.sampled_from(ODD_CELLS)), max_size=3
)


def odd_rows(seed, odd):
    data = clean(seed, 300)
    rows = [
        [f"g{k % 3}", int(x), int(y), z]
        for k, (_, x, y, z) in enumerate(zip(*data.values(), strict=True))
    ]
    for row, column, cell in odd:
        rows[row][column] = cell
    return [";".join(map(str, row)) for row in rows]


def outcome(path, formula="y ~ x + id"):
    try:
        fit = fl.fit(formula, path)
    except fl.FitlineError:
        return None
    return near([fit.statistics.n, *fit.coef], 1e-9, 1e-9)


def saved(folder, rows, name="t.csv"):
    (folder / name).write_text("id;x;y;z\n" + "".join(f"{row}\n" for row in rows))
    return folder / name


def same(first, second):
    return first is second is None or (None not in (first, second) and first.expected == second)


@given(
    st.integers(0, 99),
    oddities,
    st.lists(st.tuples(st.integers(0, 300), st.sampled_from(ODD_ROWS)), max_size=2),
)
def test_the_size_of_the_pieces_does_not_matter(tmp_path_factory, seed, odd, others):
    rows = odd_rows(seed, odd)
    for row, text in others:
        rows.insert(row, text)
    whole = outcome(path := saved(tmp_path_factory.mktemp("t"), rows))
    with (
        mock.patch.multiple(stream, FIRST_BYTES=256, MOST_CHUNK_BYTES=256),
        mock.patch.multiple(delimited, FIRST_BYTES=256, _TAIL_BYTES=512),
        mock.patch("fitline.files.grid.HEAD_ROWS", 30),
        mock.patch("fitline.files.grid.HEAD_CELLS", 30),
    ):
        assert same(whole, outcome(path))


@given(st.integers(0, 99), oddities, st.integers(10, 290))
def test_neither_the_order_of_the_rows_nor_a_second_file_matters(tmp_path_factory, seed, odd, cut):
    rows, folder = odd_rows(seed, odd), tmp_path_factory.mktemp("t")
    whole = outcome(saved(folder, rows))
    assert same(
        whole, outcome([saved(folder, rows[:cut], "a.csv"), saved(folder, rows[cut:], "b.csv")])
    )
    assert same(whole, outcome(saved(folder, np.random.default_rng(seed).permutation(rows))))


@given(st.integers(0, 99), oddities)
def test_a_column_reads_the_same_in_any_model(tmp_path_factory, seed, odd):
    path = saved(tmp_path_factory.mktemp("t"), odd_rows(seed, odd))
    try:
        frame = fl.read(path).frame()
    except fl.FitlineError:
        frame = None
    is_comparable = frame is not None and all(cell != "01" for *_, cell in odd)  # it stays text
    for formula in ("y ~ x", "y ~ x + z") if is_comparable else ():
        assert same(outcome(path, formula), outcome(frame, formula))
    without_z = saved(
        path.parent,
        odd_rows(seed, [o for o in odd if o[1] != 3 or "," in o[2] or "." in o[2]]),
        "u.csv",
    )
    assert same(outcome(path, "y ~ x"), outcome(without_z, "y ~ x"))


def public_frames():
    for name in sorted(set(statsmodels.datasets.__all__) - {"get_rdataset", "webuse", "test"}):
        if hasattr(getattr(statsmodels.datasets, name), "load_pandas"):
            yield pytest.param(
                lambda name=name: (
                    importlib.import_module(f"statsmodels.datasets.{name}").load_pandas().data
                ),
                id=name,
            )
    for name in "iris", "wine", "diabetes", "linnerud", "breast_cancer", "digits":
        yield pytest.param(
            lambda name=name: getattr(sklearn.datasets, f"load_{name}")(as_frame=True).frame,
            id=name,
        )


@pytest.mark.parametrize("load", list(public_frames()))
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_public_data_raises_no_question(tmp_path, load, ending):
    frame, path = load(), tmp_path / f"t.{ending}"
    frame = frame if ending == "csv" else frame[:700]  # writing a sheet is slow
    getattr(frame, "to_csv" if ending == "csv" else "to_excel")(path, index=False)
    reading, numbers = fl.read(path), frame.select_dtypes("number")
    assert (reading.layout.questions, reading.layout.rows) == ((), len(frame))
    np.testing.assert_allclose(
        reading.frame().select(list(numbers)).to_numpy(), numbers.to_numpy(float), 1e-14
    )


def test_the_layout_is_a_value():
    layout = fl.read(EXAMPLES / "plate_run.csv").layout
    assert (layout.range, layout.header_row, layout.rows) == ("A4:D14", 4, 9)
    assert [(row.row, row.reason) for row in layout.left_out][:3] == [
        (1, "titles"),
        (2, "titles"),
        (5, "units"),
    ]
    conc = layout.columns[2]
    assert (conc.kind, conc.unit, conc.missing, conc.low, conc.high) == ("number", "mg/L", 2, 0, 1)
    assert "-999" in str(layout.questions[0]) and "表头行" in layout.summary("zh")
    assert layout == fl.read(EXAMPLES / "plate_run.csv").layout
    with pytest.raises(dataclasses.FrozenInstanceError):
        layout.rows = 3


@given(
    st.integers(0, 3),
    st.integers(0, 3),
    st.booleans(),
    st.booleans(),
    st.sampled_from([",", "xlsx"]),
)
def test_any_rectangle_among_numbers_can_be_fitted(
    tmp_path_factory, top, left, turned, named, form
):
    block = [["x", "y"]] * named + np.column_stack([X, Y]).tolist()
    block = list(map(list, zip(*block, strict=True))) if turned else block
    cells = np.random.default_rng(0).integers(0, 50, (12, 12)).tolist()
    for row, own in zip(cells[top:], block, strict=False):
        row[left : left + len(own)] = own
    corners = f"{chr(65 + left)}{top + 1}:{chr(64 + left + len(block[0]))}{top + len(block)}"
    path = write(tmp_path_factory.mktemp("t") / "t", cells, form)
    fit = fl.fit("column_2 ~ column_1", fl.read(path, range=corners, transpose=turned))
    assert fit.coef == near(np.polyfit(X, Y, 1)[::-1])


def test_new_rows_in_another_range_of_the_data(save, run):
    path = save(lines("x,y,,x", X, Y, [""] * 6, [7, 8, "", "", "", ""]))
    found = run("predict", path, "--range", "A:B", "--new-range", "D1:D3", "--json").json
    assert [row["fitted"] for row in found] == near(np.polyval(np.polyfit(X, Y, 1), [7, 8]))


@pytest.mark.parametrize(
    "options",
    [
        {"range": "D3:B1"},
        {"range": "B"},
        {"range": "F20:G30"},
        {"kinds": {"x": "colour"}},
        {"kinds": {"w": "text"}},
        {"hidden": "maybe"},
    ],
)
def test_an_option_that_makes_no_sense_is_named(save, options):
    path = save(lines("x,y", X, Y))
    message = refusal(lambda: fl.fit("y ~ x", fl.read(path, **options)))
    assert next(iter(options)) in message or '"w"' in message
