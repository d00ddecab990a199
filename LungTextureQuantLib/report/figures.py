"""What the reports across subjects are made of: figures, each with its table."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.palette import BLACK, BLUE, GREEN, ORANGE, PINK, RED, SKY_BLUE
from ..core.version import VERSION
from .rendering import embed_figure, render_template

COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY_BLUE, BLACK)


class ReportFigure(NamedTuple):
    """A section of a report: pictures with their note and table.

    Attributes:
        name: Its table is saved as ``NAME.csv``, if it has columns.
        pictures: From ``embed_figure``.
        rows_shown: How many of the rows the page shows.
    """

    name: str
    title: str
    note: str
    pictures: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    rows_shown: int = 12


def research_page(
    title: str,
    figures: Sequence[ReportFigure],
    left_out: Iterable[tuple[str, str]],
    *,
    headlines: Mapping[str, str] | None = None,
    paragraphs: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> str:
    """``headlines`` has each figure by its caption."""
    texts = {"heading": title, "headlines": headlines or {}, "paragraphs": paragraphs, "warnings": warnings}
    return render_template(
        "research.html",
        **texts,
        figures=figures,
        left_out=group_by_reason(left_out),
        cell=_cell,
        program_version=VERSION,
    )


def group_by_reason(left_out: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    titles: dict[str, list[str]] = {}
    for title, reason in left_out:
        titles.setdefault(reason, []).append(title)
    return titles


def escape_label(text: str) -> str:
    """A user's text for a figure, where dollar signs would start a formula and an underscore hides a legend's entry."""
    return text.replace("$", r"\$").lstrip("_")


def chart_grid(count: int, most_across: int, row_inches: float, width_inches: float = 9) -> tuple[Figure, list[Axes]]:
    across = min(count, most_across)
    down = -(-count // across)
    figure = Figure(figsize=(width_inches, row_inches * down), layout="constrained")
    charts = [figure.add_subplot(down, across, number + 1) for number in range(count)]
    for chart in charts:
        chart.spines[["top", "right"]].set_visible(False)
    return figure, charts


def draw_roc_figure(
    name: str, title: str, note: str, truth: np.ndarray, scores: Mapping[str, np.ndarray], weights: Any = None
) -> ReportFigure:
    """A curve for each model's scores."""
    from sklearn.metrics import roc_auc_score, roc_curve  # slow to import, and a single case's report needs none

    figure = Figure(figsize=(9.5, 4), layout="constrained")
    chart, beside = figure.subplots(1, 2, width_ratios=(4, 5))
    rows = list[Sequence[object]]()
    chart.set_prop_cycle(color=COLOURS)
    for model, own in scores.items():
        false, true, thresholds = roc_curve(truth, own, sample_weight=weights)
        chart.plot(
            false, true, label=f"{escape_label(model)}: AUC {roc_auc_score(truth, own, sample_weight=weights):.2f}"
        )
        rows += [(model, *point) for point in zip(thresholds, false, true, strict=True)]
    chart.plot([0, 1], [0, 1], color="grey", linestyle=":")
    chart.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    chart.spines[["top", "right"]].set_visible(False)
    beside.legend(*chart.get_legend_handles_labels(), frameon=False, loc="center left")
    beside.set_axis_off()
    columns = ("model", "threshold", "false_positive_rate", "sensitivity")
    return ReportFigure(name, title, note, [embed_figure(figure)], columns, rows, rows_shown=0)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str | Integral):
        return "" if value is None else str(value)
    return "" if np.isnan(value) else f"{value:z.0f}" if abs(value) >= 100 else f"{value:z.3g}"
