"""Charts of a factor analysis. Each comes back ready for a page."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from .figures import COLOURS, chart_grid, escape_label
from .planes import WINDOW_HU
from .rendering import embed_figure


def line_chart(x: Sequence[int], lines: Mapping[str, Sequence[float]], marked: int, labels: tuple[str, str]) -> str:
    """The first line's point at the index ``marked`` gets a ring."""
    figure, (chart,) = chart_grid(1, 1, 2.8)
    for (name, y), colour in zip(lines.items(), COLOURS, strict=False):
        chart.plot(x, y, "o-", color=colour, markersize=4, label=name)
    chart.plot(x[marked], next(iter(lines.values()))[marked], "o", color="black", fillstyle="none", markersize=12)
    chart.set(xlabel=labels[0], ylabel=escape_label(labels[1]))
    chart.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(lines) > 1:
        chart.legend(frameon=False)
    return embed_figure(figure)


def heat_map(values: np.ndarray, is_marked: np.ndarray, rows: Sequence[str], title: str) -> str:
    """A column for each factor. Only marked cells get their colour and a black number."""
    figure, (chart,) = chart_grid(1, 1, 0.9 + 0.24 * len(rows))
    chart.imshow(np.where(is_marked, values, np.nan), cmap="RdBu_r", vmin=-1.5, vmax=1.5, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = "" if np.isnan(value) else f"{value:z.2f}"
        colour = "black" if is_marked[row, column] else "#999999"
        chart.text(column, row, text, color=colour, ha="center", va="center", fontsize=9)
    chart.set_xticks(range(values.shape[1]), [f"F{number + 1}" for number in range(values.shape[1])])
    chart.set_yticks(range(len(rows)), [escape_label(name[:40]) for name in rows], fontsize=9)
    chart.set_title(title, fontsize=11)
    return embed_figure(figure)


def box_plots(panels: Mapping[str, Mapping[str, np.ndarray]], across: str) -> str:
    """A panel for each quantity, with a box for each group. A triangle marks its mean."""
    figure, charts = chart_grid(len(panels), 3, 3.0)
    for chart, (title, groups) in zip(charts, panels.items(), strict=True):
        chart.boxplot(list(groups.values()), tick_labels=[escape_label(name[:20]) for name in groups], showmeans=True)
        chart.tick_params("x", labelrotation=45 * (sum(map(len, groups)) > 24))
        chart.set(xlabel=escape_label(across), ylabel=title)
    return embed_figure(figure)


def prediction_panels(truth: np.ndarray, predictions: Mapping[str, np.ndarray], outcome: str) -> str:
    figure, charts = chart_grid(len(predictions), 3, 2.9)
    span = np.percentile([truth, *predictions.values()], [0, 100])
    for chart, (title, predicted) in zip(charts, predictions.items(), strict=True):
        chart.plot(span, span, ":", color="grey")
        chart.plot(truth, predicted, "o", color=COLOURS[0], markersize=4)
        chart.set(xlabel=f"Measured {escape_label(outcome)}", ylabel="Predicted", aspect="equal")
        chart.set_title(title, fontsize=10)
    return embed_figure(figure)


def region_gallery(regions: Sequence[tuple[str, np.ndarray]], across: int) -> str:
    """The middle slice of each titled cube of HU."""
    figure, charts = chart_grid(across, across, 1.8)
    for chart in charts:
        chart.set_axis_off()
    for chart, (title, hu) in zip(charts, regions, strict=False):
        chart.imshow(hu[len(hu) // 2], cmap="gray", vmin=WINDOW_HU[0], vmax=WINDOW_HU[1])
        chart.set_title(title, fontsize=9)
    return embed_figure(figure)
