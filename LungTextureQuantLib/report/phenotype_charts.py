"""Charts of a cohort's multi-scale phenotypes. ``classes`` names the negative one, then the positive."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.outputs import Map
from ..core.volume import Volume
from ..models.phenotypes import SCORE_LIMITS
from .figures import COLOURS, chart_grid, escape_label
from .planes import Cut, value_figure
from .rendering import embed_figure

MARKERS = "o^"
SHOWN = 3
"""Features or components, in a row of charts or as maps."""


def score_pictures(
    hu: Volume, cuts: list[Cut], maps: Mapping[str, Map], lungs: Volume, shown: Sequence[int] = range(SHOWN)
) -> list[str]:
    """The score maps of the components with these indices, in colours that mean the same in everyone."""
    names = [f"phenotype_score_{index + 1}" for index in shown]
    return [
        embed_figure(value_figure(hu, cuts, maps[name], lungs, SCORE_LIMITS, nearest=True))
        for name in names
        if name in maps
    ]


def feature_grid(values: np.ndarray, marked: np.ndarray, columns: Sequence[str], panels: Sequence[str]) -> Figure:
    """Panels × columns of values from -1 to 1, with a row for each radius and panel, and dots on the marked ones."""
    features, _, radii = zip(*(name.rpartition("_") for name in columns), strict=True)
    across = list(dict.fromkeys(features))
    down = list(dict.fromkeys(radii))
    x = np.tile([across.index(name) for name in features], (len(panels), 1))
    y = np.array([down.index(radius) for radius in radii]) + len(down) * np.arange(len(panels))[:, None]
    grid = np.full((len(panels) * len(down), len(across)), np.nan)
    grid[y, x] = values
    figure = Figure(figsize=(min(4 + 0.3 * len(across), 10.5), 2.2 + 0.2 * len(grid)), layout="constrained")
    chart = figure.subplots()
    figure.colorbar(chart.imshow(grid, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto"), label="Correlation")
    chart.scatter(x[marked], y[marked], s=14, color="black", edgecolors="white", linewidths=0.6)
    chart.hlines(np.arange(1, len(panels)) * len(down) - 0.5, -0.5, len(across) - 0.5, color="black", linewidth=0.8)
    chart.set_xticks(range(len(across)), across, rotation=55, ha="right", rotation_mode="anchor", fontsize=9)
    chart.set_yticks(range(len(grid)), [f"{panel}, {radius}" for panel in panels for radius in down], fontsize=9)
    return figure


def distributions(columns: Sequence[str], edges: np.ndarray, percents: np.ndarray, classes: Sequence[str]) -> Figure:
    """``percents`` is columns × classes × bins."""
    figure, charts = _row_of_charts(len(columns))
    for chart, name, own_edges, own in zip(charts, columns, edges, percents, strict=True):
        for index, label in enumerate(classes):
            chart.stairs(own[index], own_edges, color=COLOURS[index], linewidth=1.5, label=escape_label(label))
        chart.set(xlabel=name, ylabel="% of a subject's points")
    return _with_legend(figure)


def subject_values(titles: Sequence[str], values: np.ndarray, outcome: np.ndarray, classes: Sequence[str]) -> Figure:
    """A box for each class, with a dot for each row of ``values``."""
    figure, charts = _row_of_charts(len(titles))
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(outcome))
    for chart, title, own in zip(charts, titles, values.T, strict=True):
        groups = [own[outcome == index] for index in (0, 1)]
        chart.boxplot(groups, positions=(0, 1), widths=0.5, showfliers=False, medianprops={"color": "black"})
        _by_class(chart, outcome + jitter, own, outcome, classes)
        chart.set(xlabel=title, xticks=[])
    return _with_legend(figure)


def explained_variance(explained: np.ndarray) -> Figure:
    figure, (chart,) = _row_of_charts(1)
    numbers = np.arange(1, len(explained) + 1)
    chart.bar(numbers, 100 * explained, color=COLOURS[0], label="Each")
    chart.plot(numbers, 100 * explained.cumsum(), "o-", color="black", label="Together")
    chart.set(xlabel="Component", ylabel="% of the variance", xticks=numbers, ylim=(0, 103))
    return _with_legend(figure)


def score_scatter(
    means: np.ndarray, variances: np.ndarray, shown: Sequence[int], outcome: np.ndarray, classes: Sequence[str]
) -> Figure:
    """Both are cases × components."""
    figure, charts = _row_of_charts(len(shown))
    for index, chart in zip(shown, charts, strict=True):
        _by_class(chart, means[:, index], variances[:, index], outcome, classes)
        chart.set(xlabel=f"Mean of score {index + 1}", ylabel="Variance")
    return _with_legend(figure)


def _by_class(chart: Axes, x: np.ndarray, y: np.ndarray, outcome: np.ndarray, classes: Sequence[str]) -> None:
    for index, label in enumerate(classes):
        own = outcome == index
        chart.scatter(
            x[own], y[own], s=16, alpha=0.7, color=COLOURS[index], marker=MARKERS[index], label=escape_label(label)
        )


def _row_of_charts(count: int) -> tuple[Figure, list[Axes]]:
    return chart_grid(count, count, 3.2, max(3.5 * count, 5))


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure
