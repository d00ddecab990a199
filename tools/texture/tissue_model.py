"""The tissue class that each tile of an example has, and the classifiers fitted to those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.core.filters import block_mean, gaussian
from LungTextureQuantLib.features.parenchyma_tiles import WINDOWING, tile_parenchyma
from LungTextureQuantLib.features.structures import CERTAIN, Structure
from LungTextureQuantLib.features.subtype_features import IN_PLANE, PIXEL_MM
from LungTextureQuantLib.features.tissue_curves import window_curves
from LungTextureQuantLib.models.hierarchy import level_features
from LungTextureQuantLib.models.model_file import prefix_arrays
from LungTextureQuantLib.models.opacities import OUTPUTS
from LungTextureQuantLib.models.tissue import classifier_name

from .classifier import fit_classifier
from .examples import Example, ReadExample

HEALTHY, EMPHYSEMA, FIRST_OPACITY = range(3)
UNLABELLED = -1
CLASS_WEIGHTS = (1.0, 0.6, 0.6, 0.35, 0.5)
EMPHYSEMA_FROM = 0.3
"""The share of holes and cysts around a tile."""
STRIDES = (12, 8, 3)
"""One in so many tiles is used: of healthy lung, of emphysema and of opacities."""


class Tiles(NamedTuple):
    """``curves`` has shape (level, N, thresholds, functionals), and ``surroundings`` (N, features)."""

    curves: np.ndarray
    surroundings: np.ndarray
    labels: np.ndarray

    def features(self, level: int) -> np.ndarray:
        return np.hstack([level_features(self.curves[0], self.curves[level] if level else None), self.surroundings])

    def densitometry(self) -> "Tiles":
        """With the volume curve alone, which is the window's cumulative histogram."""
        return self._replace(curves=self.curves * (np.arange(self.curves.shape[-1]) == 0))


def tissue_tiles(examples: Sequence[ReadExample], in_plane: bool, seed: int) -> Tiles:
    """Of each example's first scan. Classifiers that must agree on both miss more real reticulation."""
    rng = np.random.default_rng(seed)
    curves, surroundings, labels = [], [], []
    for example, found in examples:
        if example.in_plane and not in_plane:
            continue
        own = example.standing_alone() if in_plane else example
        tiled = tile_parenchyma(own.as_parenchymas(found)[0])
        assert tiled.surroundings is not None
        part, truth = next(tiled.curves()), label_tiles(own)
        kinds = (truth == HEALTHY, truth == EMPHYSEMA, truth >= FIRST_OPACITY)
        candidates = (rng.permutation(np.argwhere((part.cells > 0) & kind)) for kind in kinds)
        tiles = np.vstack([own[::stride] for own, stride in zip(candidates, STRIDES, strict=True)])
        curves.append(np.stack([window_curves(part, tiles, radius) for radius in WINDOWING.radii]))
        surroundings.append(tiled.surroundings[*tiles.T])
        labels.append(truth[*tiles.T])
    return Tiles(np.concatenate(curves, axis=1), np.vstack(surroundings), np.concatenate(labels))


def fit_tissue(forms: dict[bool, Tiles], seed: int) -> dict[str, np.ndarray]:
    """A classifier for each level of the hierarchy, for slices that stand alone (True) and for contiguous ones."""
    arrays = {"outputs": np.array(OUTPUTS)}
    for in_plane, tiles in forms.items():
        for level in range(len(WINDOWING.radii)):
            fitted = fit_classifier(tiles.features(level)[None], tiles.labels, CLASS_WEIGHTS, seed)
            arrays |= prefix_arrays(classifier_name(in_plane, level), fitted)
    return arrays


def label_tiles(example: Example) -> np.ndarray:
    """The index in ``OUTPUTS`` of each tile's class, or ``UNLABELLED`` where it is mixed or unknown."""

    def share(stored: np.ndarray, blur_mm: float) -> np.ndarray:
        factors = (1 if example.in_plane else 2, WINDOWING.tile, WINDOWING.tile)
        sigma = IN_PLANE * blur_mm / (WINDOWING.tile * PIXEL_MM)
        in_lung = gaussian(block_mean(example.lung, factors), sigma)
        return gaussian(block_mean(stored * example.lung, factors), sigma) / (CERTAIN * in_lung + 1)

    lesions = share(example.structures[Structure.HOLE], 3.5) + share(example.structures[Structure.CYST], 3.5)
    opacities = np.stack([share(layer, 2) for layer in example.opacities])
    labels = np.where((lesions < EMPHYSEMA_FROM * 0.7) & (opacities.sum(axis=0) < 0.25), HEALTHY, UNLABELLED)
    labels[(lesions > EMPHYSEMA_FROM) & (opacities.sum(axis=0) < 0.25)] = EMPHYSEMA
    labels = np.where(opacities.max(axis=0) > 0.55, FIRST_OPACITY + opacities.argmax(axis=0), labels)
    return np.where(share(example.is_known * np.float32(CERTAIN), 0) > 0.6, labels, UNLABELLED)
