"""Applying a pattern model: the autoencoder's encoder in numpy, in a window that moves through the lungs."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..core.errors import LungTextureQuantError
from ..core.outputs import LabelClass
from ..core.palette import colour_of
from ..core.progress import SILENT, Progress
from ..core.regridding import nearest_onto
from ..core.remedies import Action, Remedy
from ..core.volume import Volume
from ..features.pattern_regions import MIN_LUNG_SHARE, SIZE, STRIDE, LungChannels, median_values
from .class_maps import fill_from_nearest
from .encoder import activations
from .model_file import ModelFile

KIND = "patterns"
METHOD = "autoencoder-1"
CLUSTER_LIMITS = (2, 255)
HUES = {-1000: 290, -950: 235, -910: 185, -870: 120, -820: 60, -720: 25, -500: 0}
"""Degrees by HU: as in the tissue map, emphysema is blue, healthy lung green and dense lung red."""
LIGHTNESSES = (0.5, 0.28, 0.72)
REGIONS_AT_ONCE = 32
REACH_MM = 50.0
"""Lung farther from every window gets no cluster. A collapsed lung would otherwise show those of the other one."""


class LungPatterns(NamedTuple):
    """A subject's clusters, numbered from 1.

    Attributes:
        labels: Each lung voxel has the cluster of the nearest window, if one is within reach.
        histogram: Percent of the lung in each cluster.
        centres_mm: The LPS position of each window. The other arrays have a value for each.
        strengths: The largest activation, up to 1.
        density_hu, jacobian: The median of the window's lung.
    """

    labels: Volume
    histogram: np.ndarray
    centres_mm: np.ndarray
    clusters: np.ndarray
    strengths: np.ndarray
    density_hu: np.ndarray
    jacobian: np.ndarray | None

    def arrays(self) -> dict[str, np.ndarray]:
        """All but the labels, by name."""
        return {name: value for name, value in self._asdict().items() if isinstance(value, np.ndarray)}


class PatternModel:
    """A checked model file. ``trained_on`` has the SHA-256 of each scan that the autoencoder saw."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.clusters = len(file.classes)
        self._encoder = file.group("encoder")
        try:
            self.trained_on = frozenset(file.arrays["scans"].tolist())
            self._seen = file.arrays["ranges"].astype(float).reshape(2, -1)
            self.with_jacobian = self._seen.shape[1] == 2
            trial = activations(self._encoder, np.ones((1, 1 + self.with_jacobian, SIZE, SIZE, SIZE), np.uint8))
            if file.method != METHOD or trial.shape != (1, self.clusters) or not np.isfinite(trial).all():
                raise ValueError("its layers do not fit")
        except (KeyError, ValueError, TypeError) as error:
            raise LungTextureQuantError(
                f"The model {file.name} is damaged or is no pattern model. ",
                Remedy(Action.REPLACE_MODEL, "Give a file that train patterns wrote"),
                ".",
            ) from error

    def apply(self, channels: LungChannels, progress: Progress = SILENT) -> LungPatterns:
        """Give a cluster to each window with enough lung, and to each lung voxel that of the nearest window."""
        shares = channels.window_shares()
        windows = np.argwhere(shares.array >= MIN_LUNG_SHARE)
        found = []
        medians = []
        for start in progress.over(range(0, len(windows), REGIONS_AT_ONCE)):
            regions = channels.regions(STRIDE * windows[start : start + REGIONS_AT_ONCE])
            found.append(activations(self._encoder, regions))
            medians.append(median_values(regions))
        every = np.concatenate(found)
        density_hu, *jacobian = np.concatenate(medians).T
        clusters = every.argmax(axis=1) + 1
        coarse = np.zeros((*shares.array.shape, 1), np.uint8)
        coarse[*windows.T, 0] = clusters
        nearest = shares.with_array(fill_from_nearest(shares.with_array(coarse)).array[..., 0])
        nearest.array[distance_transform_edt(coarse[..., 0] == 0, shares.geometry.spacing_mm) > REACH_MM] = 0
        labels = nearest_onto(nearest, channels.lung.geometry) * channels.lung.array
        counts = np.bincount(labels[channels.lung.array], minlength=self.clusters + 1)[1:]
        return LungPatterns(
            channels.lung.with_array(labels),
            100 * counts / counts.sum(),
            shares.geometry.points_at(windows),
            clusters,
            every.max(axis=1),
            density_hu,
            jacobian[0] if jacobian else None,
        )

    def foreign_share(self, found: LungPatterns) -> float:
        """Of the windows, those whose density or Jacobian the training hardly met. They get a cluster all the same."""
        medians = np.column_stack([found.density_hu, *([] if found.jacobian is None else [found.jacobian])])
        return float(((medians < self._seen[0]) | (medians > self._seen[1])).any(axis=1).mean())


def pattern_classes(medians: np.ndarray) -> tuple[LabelClass, ...]:
    """From each cluster's HU and Jacobian, which are NaN for one that is not in use. The hue tells the density.

    ``medians`` has shape (clusters, channels).
    """
    classes = []
    digits = max(len(str(len(medians))), 2)
    for value, (hu, *jacobian) in enumerate(medians.tolist(), 1):
        about = "unused"
        colour = "#999999"
        if not np.isnan(hu):
            about = ", ".join([f"{hu:z.0f} HU".replace("-", "−"), *(f"J {own:.2f}" for own in jacobian)])
            hue = float(np.interp(hu, list(HUES), list(HUES.values())))
            colour = colour_of(hue / 360, LIGHTNESSES[(value - 1) % len(LIGHTNESSES)])
        classes.append(LabelClass(value, f"{value:0{digits}}", f"Pattern {value} ({about})", colour))
    return tuple(classes)
