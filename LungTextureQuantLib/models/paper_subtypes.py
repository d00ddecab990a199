"""The IGMRF paper's classifier: the nearest example by the L1 distance of parameter histograms.

It takes raw HU on the scan's own pixels, so it holds only for the scanner and kernel that its examples came from.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..core.progress import SILENT, Progress
from ..core.scan import AIR_HU, PARENCHYMA_BELOW_HU
from ..core.volume import Volume
from ..features.parameter_histograms import WINDOW, HistogramSettings, bin_maps, class_distances

METHOD = "igmrf-histogram-neighbour-1"
SLICE_SETTINGS = HistogramSettings(radii=(1,))
"""What the paper classifies whole slices with."""


def labels_leaving_groups_out(features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each example's label by its nearest neighbour in another group.

    ``features`` has shape (N, bins). ``labels``, ``groups`` and the result have shape (N,).
    """
    distances = cdist(features, features, "cityblock")
    return labels[np.where(groups[:, None] == groups, np.inf, distances).argmin(axis=1)]


def parenchyma(hu: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """The voxels of a boolean lung mask whose HU lie from air to ``PARENCHYMA_BELOW_HU``, in the same shape."""
    return lung & (hu >= AIR_HU) & (hu <= PARENCHYMA_BELOW_HU)


def soft_labels(hu: np.ndarray, lung: np.ndarray, examples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """``exp(-D)`` normalised over the classes, at each lung pixel of one slice. Its largest is the hard label.

    ``hu`` and ``lung`` have shape (y, x), ``examples`` (N, bins) and ``labels`` (N,). The result is (y, x,
    classes).
    """
    aerated = (hu < PARENCHYMA_BELOW_HU).astype(float)
    total, share = (ndimage.uniform_filter(image, WINDOW) for image in (hu * aerated, aerated))
    # The mean of the parenchyma in each pixel's own window, as for the examples. The slice's would shift α.
    places = bin_maps(hu, (total + 1e-6 * PARENCHYMA_BELOW_HU) / (share + 1e-6), SLICE_SETTINGS)
    return softmax(-class_distances(places, lung, examples, labels), axis=-1) * lung[..., None]


def paper_probabilities(
    arrays: dict[str, np.ndarray], hu: Volume, lung: np.ndarray, progress: Progress = SILENT
) -> Volume:
    """Soft labels on the scan's own grid.

    ``hu`` and the boolean ``lung`` have shape (z, y, x), and the result (z, y, x, classes).
    """
    soft = np.zeros((*lung.shape, arrays["labels"].max() + 1), np.float32)
    for index in progress.over(np.flatnonzero(lung.any(axis=(1, 2))).tolist()):
        soft[index] = soft_labels(hu.array[index], lung[index], arrays["examples"], arrays["labels"])
    return hu.with_array(soft)
