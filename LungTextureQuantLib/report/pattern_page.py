"""The page about a trained autoencoder, and the chart of a histogram of its clusters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import uniform_filter1d

from ..core.outputs import LabelClass
from ..models.model_file import ModelFile
from .figures import ReportFigure, chart_grid, research_page
from .rendering import embed_figure

IN_USE_FROM = 0.1
"""Of the share that each cluster would have if all were equal."""
EXAMPLE_WINDOW_HU = (-1020, -550)
COLUMNS = 4


class ClusterSurvey(NamedTuple):
    """For each cluster: its share of the regions, its median in each channel, and slices of regions in HU."""

    shares: np.ndarray
    medians: np.ndarray
    examples: np.ndarray

    @property
    def in_use(self) -> int:
        return int(np.count_nonzero(self.shares >= IN_USE_FROM / len(self.shares)))


def pattern_page(model: ModelFile, survey: ClusterSurvey, losses: np.ndarray, left_out: Mapping[str, str]) -> str:
    jacobian_note = " J is the Jacobian." if survey.medians.shape[1] == 2 else ""
    figures = [
        ReportFigure(
            "use",
            "Use of the clusters",
            f"Among random training regions. A cluster is in use from {IN_USE_FROM:.0%} of an equal share. "
            "Clusters are numbered by rising density, which their hue tells too.",
            [embed_figure(histogram_figure(100 * survey.shares, model.classes, "% of regions"))],
        ),
        ReportFigure(
            "examples",
            "Example regions",
            "The middle slice of each cluster's members with the most lung, as the network sees it: 20 mm wide, from "
            f"{EXAMPLE_WINDOW_HU[0]} to {EXAMPLE_WINDOW_HU[1]} HU. Pale blue is no lung.{jacobian_note}",
            [embed_figure(_examples_figure(survey.examples, model.classes))],
        ),
        ReportFigure(
            "losses",
            "Losses",
            "The confusion falls as regions keep their cluster when turned or cut, and as the clusters are used "
            "more evenly. The reconstruction's error stays high, as a cluster does not say where each vessel runs.",
            [embed_figure(_losses_figure(losses))],
        ),
    ]
    warnings = []
    if survey.in_use < 0.75 * len(model.classes):
        warnings.append(
            "Over a quarter of the clusters are out of use. Train for more iterations, or with fewer clusters."
        )
    return research_page(
        f"Model: {model.name}", figures, left_out.items(), paragraphs=[model.provenance], warnings=warnings
    )


def histogram_figure(percents: Sequence[float] | np.ndarray, classes: Sequence[LabelClass], label: str) -> Figure:
    figure, (chart,) = chart_grid(1, 1, 2.6, 10)
    chart.bar([item.value for item in classes], percents, color=[item.colour for item in classes])
    chart.set(xlabel="Pattern, by rising density", ylabel=label, xlim=(0.4, len(classes) + 0.6))
    chart.xaxis.set_major_locator(MaxNLocator(32, integer=True))
    return figure


def _examples_figure(examples: np.ndarray, classes: Sequence[LabelClass]) -> Figure:
    rows = -(-len(classes) // COLUMNS)
    greys = colormaps["gray"].with_extremes(bad="#cfe0f0")
    figure = Figure(figsize=(10, 1.15 * rows))
    for index, (item, own) in enumerate(zip(classes, examples, strict=True)):
        row, column = divmod(index, COLUMNS)
        panel = figure.add_axes((column / COLUMNS, 1 - (row + 0.95) / rows, 0.95 / COLUMNS, 0.7 / rows))
        strip = np.hstack(list(np.pad(own, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)))[:, :-1]
        panel.imshow(strip, cmap=greys, vmin=EXAMPLE_WINDOW_HU[0], vmax=EXAMPLE_WINDOW_HU[1])
        panel.text(0, 1.08, "■", color=item.colour, transform=panel.transAxes)
        panel.text(0.07, 1.08, item.name, fontsize=9, transform=panel.transAxes)
        panel.set_axis_off()
    return figure


def _losses_figure(losses: np.ndarray) -> Figure:
    figure, charts = chart_grid(2, 2, 2.6, 10)
    titles = ("Squared error of the reconstruction", "Confusion of clusters (nats)")
    for chart, title, own in zip(charts, titles, losses.T, strict=True):
        chart.plot(uniform_filter1d(own, 1 + len(own) // 100))
        chart.set(title=title, xlabel="Iteration", ylim=(0, None))
    return figure
