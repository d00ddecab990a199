"""Charts for the report."""

import numpy as np
from matplotlib.figure import Figure

from ..features.density import EMPHYSEMA_BELOW_HU


def density_histogram(hu: np.ndarray) -> Figure:
    """Of the inspiration's lung voxels."""
    counts, edges = np.histogram(hu, bins=140, range=(-1100.5, -400.5))
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    chart = figure.subplots()
    chart.stairs(100 * counts / hu.size, edges, fill=True, color="#56b4e9")
    chart.axvline(EMPHYSEMA_BELOW_HU, color="black", linestyle="--", linewidth=1, label=f"{EMPHYSEMA_BELOW_HU:g} HU")
    chart.set(xlabel="Density (HU)", ylabel="% of lung per 5 HU", xlim=(edges[0], edges[-1]))
    chart.spines[["top", "right"]].set_visible(False)
    chart.legend(frameon=False)
    return figure
