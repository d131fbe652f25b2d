"""Looking at data, and at several fits."""

from typing import TYPE_CHECKING, Any

import polars as pl

from fitline.analysis import compare as comparison
from fitline.analysis import plot_data
from fitline.api.fit import Fit
from fitline.api.fitting import column_names
from fitline.design.specify import from_names
from fitline.errors import ModelError
from fitline.sources.opening import open_source

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def scatter(data: Any, y: str | None = None, x: Any = None, ax: Any = None) -> "Figure":
    """The data before any model: y against each x (by default the first 12 others), smoothed."""
    from fitline.render.plots.draw import scatter as draw

    source = open_source(data)
    model = from_names(y, column_names(x), 1, True, source)
    names, response = model.inputs[: 12 if x is None else None], model.response.value
    found = [plot_data.pairs(source, response, name) for name in names]
    return draw(found, response, [source.kind(name) == "date" for name in names], ax)


def compare(*fits: Fit) -> pl.DataFrame:
    """A row for each fit, with the F test against the one before it.

    The test is null unless the two are nested and were fitted to the same rows.
    """
    if not fits or not all(isinstance(one, Fit) for one in fits):
        raise ModelError("compare_takes_fits")
    return comparison.compare([one._model for one in fits])
