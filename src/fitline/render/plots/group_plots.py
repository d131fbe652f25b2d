"""Groups on one pair of axes."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from fitline.analysis import views
from fitline.render.plots.canvas import BLUE, SERIES, finish, plain
from fitline.render.plots.scene import Scene

MOST_LINES, MOST_INTERVALS = len(SERIES), 30
_MARKERS = "osD^v<>P"


def lines(ax: Axes, scenes: Sequence[tuple[str, Scene]]) -> None:
    legend = {}
    for (name, scene), color, marker in zip(scenes, SERIES, _MARKERS, strict=False):
        curve, sample = scene.curve(), scene.seen.sample
        sample = sample.sampled(300 / len(sample.y))
        assert sample.variables is not None
        x = np.linspace(*curve.range, 100)
        ax.plot(x, views.bands(curve, x, scene.level)[0], color=color, linewidth=1.8)
        legend[name] = ax.scatter(
            sample.variables[0],
            views.observed(scene.estimate, sample),
            16,
            color,
            marker=marker,
            alpha=0.7,
            linewidths=0,
            rasterized=True,
        )
    finish(ax, curve.name, scene.estimate.response.name, legend)


def intervals(ax: Axes, table: pl.DataFrame, width: int) -> None:
    """One term's rows of the coefficient table, whose first `width` columns are the keys."""
    table = table[:MOST_INTERVALS]
    places = -np.arange(len(table))
    ax.hlines(places, table["lower"].to_numpy(), table["upper"].to_numpy(), color=BLUE, linewidth=2)
    ax.plot(table["estimate"].to_numpy(), places, "o", color=BLUE, markersize=4)
    names = [plain(", ".join(map(str, row[:width])), 18) for row in table.rows()]
    ax.set_yticks(places, names, fontsize=10 if len(names) < 14 else 5.5)
    ax.set_ylim(-len(names) + 0.4, 0.6)
    finish(ax, table["term"][0], "")
