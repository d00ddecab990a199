"""The subtype that each window of an example has, and the classifier fitted to those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.features.lesion_features import MIN_LUNG_SHARE, STRIDE, cell_shares, lesion_features
from LungTextureQuantLib.features.structures import CERTAIN, Structure
from LungTextureQuantLib.features.subtype_features import IN_PLANE, PIXEL_MM
from LungTextureQuantLib.models.model_file import FEATURE_NAMES, prefix_arrays
from LungTextureQuantLib.models.subtypes import CLASSES

from .classifier import fit_classifier
from .examples import Example, ReadExample
from .patches import MILD

NORMAL, CENTRILOBULAR, PARASEPTAL, PANLOBULAR, OTHER = range(len(CLASSES))
UNLABELLED = -1
CLASS_OF_PATTERN = np.array([NORMAL, PARASEPTAL, PANLOBULAR, CENTRILOBULAR, CENTRILOBULAR, CENTRILOBULAR])
CLASS_WEIGHTS = (1.0, 0.9, 1.3, 1.0, 1.0)
WINDOWS_PER_EXAMPLE = 200


class Windows(NamedTuple):
    """``features`` has shape (scan, N, names), for an example's two scans."""

    names: tuple[str, ...]
    features: np.ndarray
    labels: np.ndarray


def subtype_windows(examples: Sequence[ReadExample], seed: int) -> Windows:
    rng = np.random.default_rng(seed)
    rows, labels = [], []
    for example, found in examples:
        if not np.any(cell_shares(example.lung) > MIN_LUNG_SHARE):
            continue
        pleural_mm = example.pleural_mm.astype(np.float32)
        (cells, first), (_, second) = (lesion_features(scan, pleural_mm) for scan in example.as_parenchymas(found))
        own = _label_cells(example)[cells]
        chosen = rng.permutation(np.flatnonzero(own != UNLABELLED))[:WINDOWS_PER_EXAMPLE]
        rows.append(np.stack([first.values[chosen], second.values[chosen]]))
        labels.append(own[chosen])
    return Windows(tuple(first.names), np.concatenate(rows, axis=1), np.concatenate(labels))


def fit_subtypes(windows: Windows, seed: int) -> dict[str, np.ndarray]:
    """Tissue content is left to the grades: a classifier that sees it finds more emphysema in a smaller breath."""
    names = np.array(windows.names)
    used = names != "tissue_g_l"
    fitted = fit_classifier(windows.features[..., used], windows.labels, CLASS_WEIGHTS, seed)
    return prefix_arrays("network", fitted) | {FEATURE_NAMES: names[used]}


def _label_cells(example: Example) -> np.ndarray:
    """A patch keeps the label that people gave it. Planted disease is labelled by its extent."""
    in_lung = cell_shares(example.lung)

    def share(stored: np.ndarray, blur_mm: float) -> np.ndarray:
        sigma = IN_PLANE * blur_mm / (STRIDE * PIXEL_MM)
        return gaussian(cell_shares(stored * example.lung), sigma) / (CERTAIN * gaussian(in_lung, sigma) + 1)

    holes, cysts = share(example.structures[Structure.HOLE], 5), share(example.structures[Structure.CYST], 3)
    opaque = share(example.opacities.sum(axis=0).clip(0, CERTAIN), 2.5)
    labels = np.where((holes < 0.006) & (cysts < 0.05) & (opaque < 0.25), NORMAL, UNLABELLED)
    if "patches" in example.kind:
        pattern = example.pattern[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
        is_host = example.kind == "patches" and example.pattern.max() != MILD
        labels = np.where(pattern >= 0, CLASS_OF_PATTERN[pattern], labels if is_host else UNLABELLED)
    elif example.panlobular.any():
        labels[share(example.panlobular, 3) > 0.7] = PANLOBULAR
    else:
        labels[holes > 0.025] = CENTRILOBULAR
        labels[cysts > np.maximum(0.09, holes / 2)] = PARASEPTAL
        labels[opaque > 0.25] = UNLABELLED
        labels[opaque > 0.55] = OTHER
    return np.where(cell_shares(example.is_known) > 0.6, labels, UNLABELLED)
