"""The page that sets the IGMRF paper's tables and figures beside ours."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ..core.geometry import bounding_box
from ..core.version import VERSION
from ..io.emphysema_database import PATTERNS
from ..models.subtypes import CLASSES
from .planes import WINDOW_HU
from .rendering import embed_figure, render_template

NAMES = PATTERNS[:3]
COLOURS = [item.colour for item in CLASSES]


def reproduction_page(numbers: dict[str, Any], examples: list[dict[str, Any]]) -> str:
    figures = {
        "patterns": _bars(numbers["by_pattern"], "Leading pattern"),
        "severities": _bars(numbers["by_severity"], "Severity"),
        "scatter": _scatter(numbers["slices"]),
        "examples": _examples(examples),
    }
    pictures = {name: embed_figure(figure) for name, figure in figures.items()}
    return render_template("reproduction.html", names=NAMES, pictures=pictures, program_version=VERSION, **numbers)


def _bars(groups: dict[str, Any], title: str) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    for chart, measure in zip(figure.subplots(1, 2), ("rca", "srp"), strict=True):
        means, spreads = (np.array([group[key] for group in groups.values()]).T for key in (measure, f"{measure}_sd"))
        for index, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
            places = np.arange(len(groups)) + 0.27 * (index - 1)
            chart.bar(places, mean, 0.27, yerr=spread, color=COLOURS[index], label=NAMES[index], ecolor="#555555")
        chart.set_xticks(range(len(groups)), [f"{name} ({group['slices']})" for name, group in groups.items()])
        chart.set(xlabel=f"{title} (slices)", ylabel=f"{measure.upper()} (%), mean and SD", ylim=(0, 100))
    chart.legend(frameon=False, ncols=3)
    return figure


def _scatter(slices: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    paper, ours = figure.subplots(1, 2)
    used = [row for row in slices if row["pattern"] in NAMES]
    paper.plot([row["laa910"] for row in used], [100 - row["rca"][0] for row in used], "o", markersize=3)
    paper.set(xlabel="LAA-910 (%)", ylabel="Emphysema (%), paper's method")
    ours.plot([row["severity"] for row in slices], [row["bundled_emphysema"] for row in slices], "o", alpha=0.4)
    ours.set(xlabel="Severity", ylabel="Emphysema (%), bundled model")
    return figure


def _examples(examples: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(12, 1.7 * len(examples)), layout="constrained")
    for panels, item in zip(figure.subplots(len(examples), 6, squeeze=False), examples, strict=True):
        box = bounding_box(item["hard"], 10)
        labels = {"cmap": ListedColormap(COLOURS), "vmin": 0.5, "vmax": len(COLOURS) + 0.5, "alpha": 0.5}
        layers = [(f"{item['pattern']}, severity {item['severity']}", None, {}), ("Hard labels", item["hard"], labels)]
        layers += [
            (f"p({name})", soft, {"vmin": 0, "vmax": 0.8})
            for name, soft in zip(NAMES, item["soft"].transpose(2, 0, 1), strict=False)
        ]
        for panel, (title, values, style) in zip(
            panels, [*layers, ("Bundled model", item["bundled"], labels)], strict=False
        ):
            panel.imshow(item["hu"][box], cmap="gray", vmin=WINDOW_HU[0], vmax=WINDOW_HU[1])
            if values is not None:
                panel.imshow(np.ma.masked_equal(values[box], 0), interpolation="nearest", **style)
            panel.set_title(title, fontsize=9)
            panel.set_axis_off()
    return figure
