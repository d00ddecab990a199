"""The subtype that each window of an example has, and the classifier fitted to those."""

from collections.abc import Sequence

import numpy as np

from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.features.feature_table import FeatureTable
from LungTextureQuantLib.features.lesion_features import MIN_LUNG_SHARE, STRIDE, cell_shares, lesion_features
from LungTextureQuantLib.features.structures import CERTAIN, Structure
from LungTextureQuantLib.features.subtype_features import IN_PLANE, PIXEL_MM
from LungTextureQuantLib.models.model_file import FEATURE_NAMES, prefix_arrays
from LungTextureQuantLib.models.subtypes import CLASSES

from .classifier import fit_classifier
from .examples import Example
from .patches import MILD

NORMAL, CENTRILOBULAR, PARASEPTAL, PANLOBULAR, OTHER = range(len(CLASSES))
UNLABELLED = -1
CLASS_OF_PATTERN = np.array([NORMAL, PARASEPTAL, PANLOBULAR, CENTRILOBULAR, CENTRILOBULAR, CENTRILOBULAR])
CLASS_WEIGHTS = (1.0, 0.7, 1.8, 1.0, 1.0)
WINDOWS_PER_EXAMPLE = 200


def subtype_windows(
    examples: Sequence[Example], found: Sequence[np.ndarray], seed: int
) -> tuple[FeatureTable, np.ndarray]:
    """Features and labels. ``found`` has the structures that the network found in each example."""
    rng = np.random.default_rng(seed)
    rows, labels = [], []
    for example, structures in zip(examples, found, strict=True):
        if not np.any(cell_shares(example.lung) > MIN_LUNG_SHARE):
            continue
        cells, features = lesion_features(example.as_parenchyma(structures), example.pleural_mm.astype(np.float32))
        own = _label_cells(example)[cells]
        chosen = rng.permutation(np.flatnonzero(own != UNLABELLED))[:WINDOWS_PER_EXAMPLE]
        rows.append(features.values[chosen])
        labels.append(own[chosen])
    return FeatureTable(np.vstack(rows), features.names), np.concatenate(labels)


def fit_subtypes(features: FeatureTable, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Tissue content is left to the grades: a classifier that sees it finds more emphysema in a smaller breath."""
    names = [name for name in features.names if name != "tissue_g_l"]
    values = np.column_stack([features.column(name) for name in names])
    arrays = prefix_arrays("network", fit_classifier(values, labels, CLASS_WEIGHTS, seed))
    return arrays | {FEATURE_NAMES: np.array(names)}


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
