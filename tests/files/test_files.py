"""Files as people save them give the clean file's fit, or a message that names the cause."""

import datetime
import gzip
import io
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import assume, given
from hypothesis import strategies as st
from support import REFERENCE, near, needs_reference, notes

import fitline as fl

SAVED = REFERENCE / "saved-files"

BODY = "1,2.1\n2,3.9\n3,6.2\n4,7.8\n5,10.1\n6,12.0\n"
LINE = [0.04666667, 1.991429]


def labelled(labels="abcdef", start="id,x,y\n"):
    return start + "".join(f"{a},{b}\n" for a, b in zip(labels, BODY.split(), strict=True))


@needs_reference
def test_penguins_have_two_sexes():
    fit = fl.fit("`Body Mass (g)` ~ Sex", SAVED / "penguins_raw_na.csv")
    assert fit.terms == ["Intercept", "Sex[MALE]"]


def spelled(value, mark, style):
    text = f"{value:,.2f}" if style in ("grouped", "spaced", "money") else f"{value:.2f}"
    group = "\u00a0" if style == "spaced" else {".": ",", ",": "."}[mark]
    text = text.translate({ord("."): mark, ord(","): group})
    if style == "wide":
        return "".join(chr(ord(c) + 0xFEE0) for c in text)
    styles = {"minus": text.replace("-", "−"), "percent": f"{text}%", "money": f"${text}"}
    return styles.get(style, text)


forms = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "|", "   ", ", "]),
        "mark": st.sampled_from(".,"),
        "style": st.sampled_from(
            ["plain", "grouped", "spaced", "minus", "wide", "percent", "money"]
        ),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "above": st.sampled_from(
            [[], ["Run 7 of 12", ""], ["# typed in by hand today"], ["Gain:{s}2", "Lab{s}B", ""]]
        ),
        "header": st.sampled_from(["plain", "units", "comment", "none", "upper"]),
        "below": st.sampled_from(
            [[], ["", ""], ["Source: the lab, 2024"], ["total"], ["", "See the notes"]]
        ),
        "marker": st.sampled_from([None, "NA", "-", "#N/A", "?"]),
        "extras": st.sets(
            st.sampled_from(["blank", "trailing", "quoted", "gzip", "sep", "unended", "long"])
        ),
    }
)


@given(forms, st.integers(0, 99))
def test_every_form_gives_the_same_fit(tmp_path_factory, form, seed):
    separator, mark, extras = form["separator"], form["mark"], form["extras"]
    rng = np.random.default_rng(seed)
    n = 30_000 if "long" in extras and seed % 5 == 0 else 9
    x = rng.uniform(-3000, 3000, n).round(2)
    y = (x / 3 + rng.normal(size=n)).round(2)

    def line(*cells):
        clash = separator.strip() or " "
        quoted = (f'"{c}"' if "quoted" in extras or clash in c else c for c in cells)
        return separator.join(quoted) + separator * ("trailing" in extras)

    rows = [
        [f"s{i}", spelled(x[i], mark, form["style"]), spelled(y[i], mark, "plain")]
        for i in range(n)
    ]
    if form["marker"]:
        rows[seed % n][2], y[seed % n] = form["marker"], np.nan
    body = [line(*row) for row in rows]
    body[3:3] = [""] * ("blank" in extras)
    header = {
        "plain": [line("id", "x", "y")],
        "units": [line("id", "x", "y"), line("-", "(mm)", "kg")],
        "comment": ["# " + separator.join(["id", "x", "y"]) + separator * ("trailing" in extras)],
        "none": [],
        "upper": [line("ID", "X", "Y")],
    }[form["header"]]
    total = line("Total", *(spelled(np.nansum(v), mark, "plain") for v in (x, y)))
    below = [total if text == "total" else text for text in form["below"]]
    above = [f"sep={separator}"] * ("sep" in extras and len(separator) == 1)
    above += [text.format(s=separator) for text in form["above"]]
    text = form["newline"].join(above + header + body + below) + form["newline"] * (
        "unended" not in extras
    )
    assume(text.isascii() or form["encoding"].startswith("utf"))
    content = text.encode(form["encoding"])
    path = tmp_path_factory.mktemp("forms") / "table.txt"
    path.write_bytes(gzip.compress(content) if "gzip" in extras else content)

    fit = fl.fit("y ~ x" if header else "column_3 ~ column_2", path)
    used = ~np.isnan(y)
    assert fit.statistics.n == used.sum()
    assert fit.coef == near(np.polyfit(x[used], y[used], 1)[::-1], 1e-8)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Calibration\n\nx,y\n" + BODY, 'Row 1, above the table, was skipped: "Calibration"'),
        ("x,y\nmg/L,furlongs\n" + BODY, ""),
        ("x,y\ns,m\n" + BODY, "Row 2, under the header"),
        ("Input,Output\nx,y\n" + BODY, "Row 1, above"),
        ("x,y\n# warm\n" + BODY + "# 7,99\n", "Row 9 was skipped as a comment"),
        ("x,y\n" + BODY.replace("4,", "x,y\n4,"), "Row 5 repeats the header"),
        ("x,y\n" + BODY + "Total,42.1\n", 'Row 8 ("Total")'),
        (labelled() + "Mean,3.5,7.02\nSD,1.87,3.73\n", "2 rows of totals"),
        (labelled() + "Mean value,3.5,7.02\nSD,1.87,3.73\nSpread,5,9.9\n", "3 rows of totals"),
        (labelled() + "Average of 6,3.5,7.02\n", "Row 8"),
        (labelled() + "Min,1,2.1\nMax,6,12\n", "2 rows of totals"),
        (labelled(["NW", "NE", "W", "E", "SW", "SE"]) + "Total,21,42.1\n", 'Row 8 ("Total")'),
        ("x,y,,,\n" + BODY.replace("12.0", "12.0,,Total,42.1"), ""),
        ("Range,200,800\nGain,1,2\nOffset,0,0\n" + labelled(), "3 rows above"),
        ("Logger,7\nid,x,y\nTS,V,C\n,Avg,Avg\n" + labelled(start=""), "2 rows under the header"),
        ('"x" "y"\n' + labelled(start="").replace(",", " "), ""),
        ("x,y,254,280\n" + BODY.replace("\n", ",1.5,2.5\n"), ""),
        (labelled() + ",21,42.1\n", "Row 8"),
        (labelled(start="id,x,y\nTotal,21,42.1\n"), 'Row 2 ("Total")'),
        (labelled().replace("d,4", "A Total,6,12.2\nd,4") + "B Total,15,29.9\n", "left out"),
        (labelled(["Good", "Average", "Poor", "Good", "Poor", "Average"]), "count as data"),
        (labelled(["Al", "Bo", "Cy", "Di", "Ed", "Max"]), ""),
        (labelled([f"#{k}" for k in range(6)], "#,x,y\n"), ""),
        (labelled(['5" pipe', "b", '"two\nlines"', '"a, b"', '6" x', "f"]), ""),
        (labelled().encode().replace(b"f,", b"\xff\xfe,"), ""),
        ("x,y,remark\n" + BODY.replace("6.2", "6.2,odd"), ""),
        ("a,a,x,y\n" + "".join(f"?,13O,{row}\n" for row in BODY.split()), ""),
        (
            "| x | y |\n|---|---|\n"
            + "".join(f"| {r.replace(',', ' | ')} |\n" for r in BODY.split()),
            "",
        ),
        ("x;y\n" + BODY.replace(",", ";").replace(".", ","), "decimal mark is a comma"),
        ("x,y\n" + BODY.replace("\n", "%\n"), "12% is read as 12"),
    ],
)
def test_what_is_not_data_is_skipped_and_said(save, content, said):
    fit = fl.fit("y ~ x", save(content))
    assert (fit.statistics.n, fit.coef) == (6, near(LINE))
    assert said in notes(fit)


@pytest.mark.parametrize(
    ("header", "encoding", "said"),
    [
        ("温度,收率", "gbk", "GBK"),
        ("溫度,產率", "big5", "Big5"),
        ("Température (°C),Réponse", "cp1252", "1252"),
    ],
)
def test_encodings(save, header, encoding, said):
    fit = fl.fit(data=save(f"{header}\n{BODY}".encode(encoding)))
    assert fit.terms[1] == header.split(",")[0]
    assert said in notes(fit)


def test_names_with_spaces_over_aligned_columns(save):
    fit = fl.fit(data=save("Load (kg)   Length (mm)\n" + BODY.replace(",", " ")))
    assert (fit.terms[1], fit.coef) == ("Load (kg)", near(LINE))


def test_whole_numbers_under_a_setting(save):
    assert fl.fit("y ~ x", save("Gain,2\n\nx,y\n1,2\n2,4\n3,6\n")).coef.tolist() == [0, 2]


def test_a_mark_from_another_column_is_said(save):
    assert "such as 1,125" in notes(
        fl.fit("y ~ x", save("v;x;y\n1.1;1,125;2\n1.2;2,250;4\n1.3;3,375;7\n"))
    )


def test_durations_in_a_sheet(tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "b.xlsx", {"default_date_format": "[h]:mm"}
    ) as book:
        sheet = book.add_worksheet()
        for k in range(4):
            sheet.write_row(
                k, 0, [datetime.timedelta(hours=12 * k + 6), k / 2 + 0.25] if k else "ty"
            )
    assert fl.fit(data=path).coef.tolist() == [0, 1]


def test_years_as_names(save):
    assert fl.fit("`2020` ~ `2019`", save(labelled(start="country,2019,2020\n"))).coef == near(LINE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "x,y\n100,1\n110,2\n120,3\n13O,4\n140,5\n",
            't.csv, row 5, column "x": "13O" is not a number',
        ),
        ("T\n\nx,y\n" + BODY + "13O,4\n", 'row 10, column "x".*missing=."13O"'),
        ("x,y\n<0.5,n.d.\n" + BODY, 'row 2, column "x": "<0.5"'),
        ("x,y\n" + BODY + "n.d.,n.d.\n", "row 8"),
        ("x,y\n" + BODY + "7,inf\n", "row 8.*infinite"),
        ("x,y\n" + BODY + "7,15%\n", "row 8.*percent"),
        ("x;y\n1;2,5\n2;3,5\n3;4.5\n", 'row 4.*decimal mark is ","'),
        ("x\ty\n1\t1,234\n2\t2,345\n3\t3,756\n", 'decimal=","'),
        ("x;y\n1;1.234\n2;2.345\n3;3.756\n", 'decimal=","'),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n01/04/2024,4\n", 'dates="dmy".* or .*dates="mdy"'),
        ("x,y\n2024-01-31,1\n2024-02-31,2\n2024-03-31,4\n", "row 3.*not a date"),
        ("x,y\n" + BODY.replace("6.2", "6,2"), "row 4 has 3 cells"),
        ("x,y\n" + BODY.replace(".", ","), "row 2 has 3 cells"),
        ("x,y\n" + BODY + "7", "row 8 has 1 cell.*truncated"),
        ("x,y\n" + BODY + '7,"14', "never closed"),
        ("x,y,x\n1,2,3\n4,5,6\n", 'named "x".*column_1, column_3'),
        ("x,y\n" + "".join(f"id{k},{k}\n" for k in range(9)), "If it is an ID"),
        ("u,v\n" + BODY, 'columns are "u", "v".*range='),
        (labelled() + "Sample 7,OVER,OVER\n", 'row 8, column "x"'),
        (labelled(start="id,x,y\nSample 0,OVER,OVER\n"), 'row 2, column "x"'),
        (labelled('a""b""'), "row 3: a quotation mark"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        (bytes(range(256)), "binary"),
        (b"PK\x03\x04 cut short", "truncated"),
        (b"PAR1\x15 cut short", "cannot be read"),
        (gzip.compress(b"x,y\n" + BODY.encode())[:-12], "truncated"),
        ("x,y\n" + "1" * 5_000_000, "longer than 4 MB"),
        ("x,y" + ",z" * 30_000 + "\n", "20,000"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_refusals(save, content, message):
    with pytest.raises(fl.FitlineError, match=f"(?s){message}"):
        fl.fit("y ~ x", save(content))


def test_options_settle_what_is_ambiguous(save):
    path = save("x\ty\n1\t1,000\n2\t2,000\n3\t3,000\n")
    assert [fl.fit(data=fl.read(path, decimal=mark)).coef[1] for mark in ".,"] == [1000, 1]
    path = save("x,y\n01/02/2024,1\n01/03/2024,2\n")
    assert [fl.fit(data=fl.read(path, dates=o)).coef[1] for o in ("mdy", "dmy")] == [1, 1 / 29]
    assert fl.fit("`2` ~ `1`", fl.read(save("1,2\n" + BODY), header_row=1)).coef == near(LINE)


def test_missing_codes_match_by_value(save, run):
    path = save("x;y\n" + BODY.replace(",", ";").replace(".", ",") + "7;-200\n8;-200,0\n9;n.d.\n")
    record = run("fit", path, "--missing", "-200", "--missing", "n.d.", "--json").json
    assert record["statistics"]["n"] == 6
    pl.DataFrame({"x": [1, 2, 3, -200], "y": [1.0, 2, 4, 8]}).write_parquet(path)
    assert fl.fit(data=fl.read(path, missing=-200)).statistics.n == 3


@pytest.mark.parametrize("levels", [["NA", "EU"] * 3, ["None", "lo", "hi"] * 2])
def test_labels_that_look_missing(save, levels):
    assert fl.fit("y ~ id", save(labelled(levels))).statistics.n == 6


def test_labels_that_look_alike(save):
    fit = fl.fit("y ~ id", save(labelled(["é", "e\u0301 ", "b", "ｂ", "B", "B"])))
    assert fit.terms == ["Intercept", "id[b]", "id[é]"]
    assert '"B", "b" count as different levels' in notes(fit)


def test_what_only_the_far_end_of_a_long_file_shows(save):
    rows = "".join(f"{'NA' if k % 3 else 'EU'};{k};{k % 7}\n" for k in range(90_000))
    assert "read as a label" in notes(fl.fit("y ~ g", save("g;x;y\n" + rows)))
    path = save("g;x;y\n" + rows + "US;NA;1\n")
    assert fl.fit("y ~ g", fl.read(path, missing="NA")).statistics.n == 30_001
    assert fl.fit("y ~ g", fl.read(path, keep="NA")).statistics.n == 90_001
    with pytest.raises(fl.FitlineError, match="spelled like the other labels"):
        fl.fit("y ~ g", path)
    with pytest.raises(fl.FitlineError, match='row 90002, column "x"'):
        fl.fit("y ~ x", save("g;x;y\n" + rows + "EU;13O;1\n" + rows))
    with pytest.raises(fl.FitlineError, match="row 90002 has 4 cells"):
        fl.fit("y ~ x", save("g;x;y\n" + rows + "EU;1;3;1\nEU;1\n" + rows))
    fit = fl.fit("y ~ 1", save("g;x;y\n" + rows + "EU;1;1.000\n" + rows + "EU;1;0,5\n"))
    assert fit.coef[0] == near((2 * sum(k % 7 for k in range(90_000)) + 1000.5) / 180_002, 1e-12)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y年%m月%d日",
        "%m/%d/%Y %I:%M:%S %p",
        "%Y-%m-%dT05:30:00.000+05:30",
    ],
)
def test_dates(save, spelling):
    days = [datetime.datetime(2024, 1, 5) + datetime.timedelta(10 * k) for k in range(6)]
    rows = "".join(
        f'"{day.strftime(spelling)}",{(day - datetime.datetime(1970, 1, 1)).days}\n' for day in days
    )
    assert fl.fit(data=save("t,y\n" + rows)).coef.tolist() == [0, 1]


ROWS = [
    ["Report"],
    [],
    ["x", "y"],
    *([k, 1e-12 * float(r[2:])] for k, r in enumerate(BODY.split(), 1)),
]


def write_xlsx(path, rows):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for index, row in enumerate(rows):
            sheet.write_row(index, 1, row)


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(index, column, cell)
    book.save(path)


def write_ods(path, rows):
    def cell(value):
        kind = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {kind}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<d><table:table table:name="Data">{body}</table:table></d>'
        )


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods])
def test_workbooks(tmp_path, write):
    write(path := tmp_path / "book", ROWS)
    assert fl.fit(data=path).coef * 1e12 == near(LINE)
    assert fl.fit(data=fl.read(path, sheet="data")).statistics.n == 6
    with pytest.raises(fl.FitlineError, match=r'no sheet "Other".*"Data"'):
        fl.fit(data=fl.read(path, sheet="Other"))
    write(path, [*ROWS, [7, "13O"]])
    with pytest.raises(fl.FitlineError, match='row 10, column "y"'):
        fl.fit(data=path)


def test_numbers_typed_as_text_in_a_sheet(tmp_path):
    write_xlsx(path := tmp_path / "b.xlsx", [["x", "y"], [1, "0,5"], [2, "1.000"], [3, 1.125]])
    assert fl.fit("y ~ 1", path).coef[0] == near(1001.625 / 3)


def test_a_sheet_with_a_far_stray_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(1_000_000, 16_000, 1)
    with pytest.raises(fl.FitlineError, match="stray cells"):
        fl.fit(data=path)


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"x,y\n{BODY}".encode())))
    assert run("fit", "-", "--json").json["coefficients"][1]["estimate"] == near(LINE[1])


def test_new_data_is_read_the_same_way(save):
    fit = fl.fit("y ~ x", save("x,y\n" + BODY))
    fitted = fit.predict(save("X\n1,0\n\n3,0\n", "new.csv"))["fitted"]
    assert fitted.to_list() == [near(2.038095), None, near(6.020952)]


@pytest.mark.parametrize("separator", [" ", ",", "\t", "，"])
def test_a_table_typed_across_the_page(tmp_path, separator):
    x, y = zip(*(line.split(",") for line in BODY.split()), strict=True)
    lines = ["Table 1", separator.join(["温度x", *x]), separator.join(["得率y", *y])]
    (path := tmp_path / "t.txt").write_text("\n".join(lines), encoding="utf-8")
    fit = fl.fit(data=path)
    assert (fit.formula, fit.coef) == ("得率y ~ 温度x", near(LINE))
    assert "across the page" in notes(fit)


def test_a_sheet_across_the_page_keeps_every_digit(tmp_path):
    rows = [["y", 1e-12, 3e-12, 5e-12, 7e-12], ["x", 0, 1, 2, 3]]
    write_xlsx(path := tmp_path / "b.xlsx", rows)
    assert fl.fit(data=path).coef * 1e12 == near([1, 2], 1e-12)


def test_full_width_commas_separate_cells_only_where_plain_ones_do_not(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x，y\n" + BODY.replace(",", "，", 4), encoding="utf-8")
    assert fl.fit(data=path).coef == near(LINE)
    path.write_text("x,y,备注\n" + BODY.replace("\n", ",好，很好\n"), encoding="utf-8")
    assert fl.fit(data=path).coef == near(LINE)


def test_a_sheet_s_error_cell_is_an_error(tmp_path):
    def write(error):
        with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
            book.add_worksheet("About")
            sheet = book.add_worksheet("Data")
            sheet.write_column("C3", ["x", 1, 2, 3, 4])
            sheet.write_column("D3", ["y", 3, 5, 7, 9])
            sheet.write_formula("D5", "=A1/A2", value=error)
        return path

    assert fl.fit(data=write("#N/A")).statistics.n == 3
    with pytest.raises(fl.FitlineError, match='row 5, column "y": "#DIV/0!" is not a number'):
        fl.fit(data=write("#DIV/0!"))


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B1", ["x", "y", "mean"])
        for x in range(3):
            sheet.merge_range(2 * x + 1, 1, 2 * x + 2, 1, x)
            sheet.write_column(2 * x + 1, 2, [2 * x + 0.5, 2 * x + 1.5])
            sheet.merge_range(2 * x + 1, 3, 2 * x + 2, 3, 2 * x + 1)
    for response, n in ("y", 6), ("mean", 3):
        fit = fl.fit(f"{response} ~ x", path)
        assert (fit.statistics.n, fit.coef) == (n, near([1, 2]))
