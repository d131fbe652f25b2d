"""A 500 MB text file, as a whole process."""

import tempfile
from pathlib import Path

from benchmarks import data
from benchmarks.timing import FITLINE, Process, best, faster, script, within


def rows():
    with tempfile.TemporaryDirectory() as folder:
        clean, untidy = Path(folder, "clean.csv"), Path(folder, "untidy.csv")
        frame = data.frame(*data.regression(4_750_000, 10))
        frame.write_csv(clean, float_precision=6)
        with untidy.open("wb") as file:
            file.write(b"Export of the line's sensors\n\n")
            frame.write_csv(file, float_precision=6, separator=";", decimal_comma=True)
        model = ["-y", "y", *(part for name in data.names(10) for part in ("-x", name))]
        ours = Process(FITLINE, "fit", clean, *model)
        times = best(
            ours,
            Process(FITLINE, "fit", untidy, *model),
            script(
                "import polars as pl; "
                f"pl.scan_csv({str(clean)!r}).sum().collect(engine='streaming')"
            ),
            script(
                f"import pandas, statsmodels.api as sm; d = pandas.read_csv({str(clean)!r});"
                "y = d.pop('y'); print(sm.OLS(y, sm.add_constant(d)).fit().summary())"
            ),
        )
        work = f"{clean.stat().st_size / 1e6:.0f} MB CSV of 11 columns"
        yield within(
            f"{work} ({ours.peak:.0f} MB peak)", times[0], "bare Polars scan", times[2], 1.5
        )
        yield faster(work, times[0], "pandas and statsmodels", times[3], 4)
        yield within(
            "The same with semicolons, decimal commas and a title",
            times[1],
            "the clean file",
            times[0],
            2,
        )
