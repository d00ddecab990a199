"""Fit the bundled subtype model.

usage: python -m tools.fit_subtypes DATA_FOLDER [--cross-validate]
"""

import argparse
from pathlib import Path

import numpy as np

from LungTextureQuantLib.features.patches import patch_features
from LungTextureQuantLib.models import subtypes
from LungTextureQuantLib.models.model_file import BUNDLED, FEATURE_NAMES, ModelFile, prefix_arrays
from LungTextureQuantLib.models.network import fit_network, network_probabilities

from .patches import NORMAL, PARASEPTAL, PATTERNS, USUAL_PIXEL_MM, at_pleura, read_patches, varied_features

SEED = 0
VARIATIONS = 30
PLAIN_COPIES = 20
FOLDS = 10
AT_PLEURA = (
    ("cysts", ("normal",), 110, PARASEPTAL),
    ("cysts", ("mild", "moderate"), 70, PARASEPTAL),
    ("holes", ("moderate", "severe"), 90, PARASEPTAL),
    ("rim", ("normal",), 260, NORMAL),
)
"""Simulated examples in each variation: their lining, the patterns they are made from, their number and label."""
PROVENANCE = (
    "Fitted by tools/fit_subtypes.py on the emphysema patches labelled by the Chest Imaging Platform's group at "
    "Brigham and Women's Hospital, with simulated variations. Their licence is in NOTICE.txt beside the model."
)


def training_set(patches: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, their labels, and the patch each came from. Normal patches count double, as most lung is normal."""
    rng = np.random.default_rng(SEED)
    normal = np.flatnonzero(labels == NORMAL)
    chosen = np.concatenate([np.arange(len(labels)), normal])
    parts = [(patch_features(patches[chosen], USUAL_PIXEL_MM).values, labels[chosen], chosen)] * PLAIN_COPIES
    for _ in range(VARIATIONS):
        parts.append((varied_features(patches[chosen], labels[chosen], rng), labels[chosen], chosen))
        for lining, backgrounds, count, label in AT_PLEURA:
            some = rng.choice(np.flatnonzero(np.isin(np.array(PATTERNS)[labels], backgrounds)), count, replace=False)
            parts.append((at_pleura(patches[some], lining, rng), np.full(count, label), some))
    features, targets, sources = map(np.concatenate, zip(*parts, strict=True))
    return features, targets, sources


def cross_validate(
    patches: np.ndarray, labels: np.ndarray, features: np.ndarray, targets: np.ndarray, sources: np.ndarray
) -> np.ndarray:
    """Each patch's pattern by a network that never saw it. Folds are runs in the file, as subjects may be."""
    folds = np.zeros(len(labels), int)
    for label in np.unique(labels):
        count = np.count_nonzero(labels == label)
        folds[labels == label] = np.arange(count) * FOLDS // count
    predicted = np.zeros_like(labels)
    plain = patch_features(patches, USUAL_PIXEL_MM).values
    for fold in range(FOLDS):
        train = folds[sources] != fold
        network = fit_network(features[train], targets[train], seed=SEED)
        predicted[folds == fold] = network_probabilities(network, plain[folds == fold]).argmax(axis=1)
    return predicted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds emphysema-patches/")
    parser.add_argument("--cross-validate", action="store_true", help="print the accuracy, and write nothing")
    arguments = parser.parse_args()
    patches, labels = read_patches(arguments.data)
    features, targets, sources = training_set(patches, labels)
    if arguments.cross_validate:
        predicted = cross_validate(patches, labels, features, targets, sources)
        print(f"{len(labels)} patches, {FOLDS} contiguous folds")
        print(f"six patterns: {np.mean(predicted == labels):.1%}")
        print(f"normal or emphysema: {np.mean((predicted == NORMAL) == (labels == NORMAL)):.1%}")
        return
    arrays = prefix_arrays("network", fit_network(features, targets, seed=SEED)) | {"outputs": np.array(PATTERNS)}
    arrays[FEATURE_NAMES] = np.array(patch_features(patches[:1], USUAL_PIXEL_MM).names)
    model = ModelFile("subtypes", subtypes.METHOD, "Bundled subtypes", PROVENANCE, subtypes.CLASSES, arrays)
    model.save(BUNDLED / "subtypes.npz")


if __name__ == "__main__":
    main()
