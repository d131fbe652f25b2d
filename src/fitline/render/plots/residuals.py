"""Plots of the residuals."""

from matplotlib.axes import Axes

from fitline.analysis import views
from fitline.render.plots.canvas import BLUE, INK, ORANGE, cloud, finish, flag
from fitline.render.plots.scene import Scene


def _views(scene: Scene) -> tuple[views.RowView, views.RowView]:
    """The sample's, and the flagged rows'."""
    ols = scene.seen.ols
    return views.row_view(scene.estimate, ols, scene.seen.sample), views.row_view(
        scene.estimate, ols, scene.flagged
    )


def _against(ax: Axes, scene: Scene, across: str) -> None:
    rows, flagged = _views(scene)
    x = getattr(rows, across).astype(float)
    ax.axhline(0, color=INK, linewidth=0.8)
    cloud(ax, x, rows.residual)
    if len(x) >= 20:
        ax.plot(*views.smooth(x, rows.residual, 0.7), color=ORANGE, linewidth=1.8, zorder=4)
    flag(ax, getattr(flagged, across), flagged.residual, flagged.row)
    finish(
        ax,
        scene.say(across),
        scene.say("weighted_residual" if scene.estimate.reading.weights else "residual"),
    )


def residuals(ax: Axes, scene: Scene) -> None:
    _against(ax, scene, "fitted")


def order(ax: Axes, scene: Scene) -> None:
    _against(ax, scene, "row")
    ax.locator_params("x", integer=True, nbins=5)


def qq(ax: Axes, scene: Scene) -> None:
    expected, found, low, high = views.quantiles(_views(scene)[0].standardized)
    envelope = ax.fill_between(expected, low, high, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(expected, expected, color=BLUE, linewidth=1.2)
    cloud(ax, expected, found)
    finish(ax, scene.say("normal"), scene.say("standardized"), {scene.say("envelope"): envelope})


def influence(ax: Axes, scene: Scene) -> None:
    rows, flagged = _views(scene)
    cloud(ax, rows.leverage, rows.cooks_distance)
    flag(ax, flagged.leverage, flagged.cooks_distance, flagged.row)
    if ax.get_ylim()[1] > 0.7:
        ax.axhline(1, color=INK, linestyle="--", linewidth=0.8)
    ax.locator_params("x", nbins=5)
    finish(ax, scene.say("leverage"), scene.say("cook"))
