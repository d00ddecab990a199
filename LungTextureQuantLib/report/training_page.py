"""The page about a model that a user has trained."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ..core.outputs import LabelClass
from ..core.version import VERSION
from ..models.model_file import ModelFile
from .rendering import embed_figure, render_template


class Validation(NamedTuple):
    """Each window's class index: as labelled, as predicted with its group left out, and the same by density alone."""

    classes: tuple[LabelClass, ...]
    labels: np.ndarray
    predicted: np.ndarray
    group_kind: str
    by_density: np.ndarray | None = None

    def errors(self, predicted: np.ndarray) -> list[float]:
        """Percent wrong in each class."""
        return [100 * float(np.mean(predicted[self.labels == n] != n)) for n in range(len(self.classes))]

    def sentence(self) -> str:
        """Each class counts the same, or a model that ignores a small class would look good."""
        words = f"With whole {self.group_kind}s left out, its error is {np.mean(self.errors(self.predicted)):.1f} %"
        if self.by_density is not None:
            words += f", and that of densitometry alone {np.mean(self.errors(self.by_density)):.1f} %"
        return f"{words} (mean over the classes)."


def training_page(model: ModelFile, validation: Validation, curves: Figure | None = None) -> str:
    confusion = np.zeros((len(validation.classes),) * 2, int)
    np.add.at(confusion, (validation.labels, validation.predicted), 1)
    picture = None if curves is None else embed_figure(curves)
    return render_template(
        "training.html",
        model=model,
        validation=validation,
        confusion=confusion,
        picture=picture,
        program_version=VERSION,
    )


def curves_figure(
    thresholds_hu: Sequence[float], titles: Sequence[str], curves: Mapping[LabelClass, np.ndarray]
) -> Figure:
    """Each class's median and quartiles, from curves of shape (windows, thresholds, functionals)."""
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    charts = figure.subplots(1, len(titles))
    for item, own in curves.items():
        quartiles = np.percentile(own, [25, 50, 75], axis=0)
        for chart, title, (low, median, high) in zip(charts, titles, quartiles.transpose(2, 0, 1), strict=True):
            chart.plot(thresholds_hu, median, color=item.colour)
            chart.fill_between(thresholds_hu, low, high, color=item.colour, alpha=0.2, linewidth=0)
            chart.set(title=title, xlabel="Threshold (HU)")
    return figure
