"""Fitting a subtype model, ours or the IGMRF paper's, to the emphysema database or to a user's own regions."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.errors import LungTextureQuantError
from ..core.outputs import LabelClass
from ..features.parameter_histograms import WINDOW, patch_histograms
from ..io.emphysema_database import EmphysemaDatabase
from ..models import paper_subtypes, subtypes
from ..models.model_file import ModelFile, grouped
from ..models.network import fit_linear, network_probabilities
from .database_features import PATCH_CLASSES, calibrated_features
from .labelled_scans import LabelledScan, class_key

SPARE_COLOURS = ("#56b4e9", "#e69f00", "#332288", "#882255", "#999933", "#44aa99")
WINDOWS_PER_CLASS_AND_SCAN = {"ours": 400, "paper": 30}
MAX_FOLDS = 40
SEED = 0


class Examples(NamedTuple):
    """Windows, with each one's class name and the subject or region that it is from."""

    features: np.ndarray
    names: np.ndarray
    groups: np.ndarray
    group_kind: str
    source: str


def database_examples(database: EmphysemaDatabase, method: str) -> Examples:
    if method == "ours":
        features = calibrated_features(database)
    else:
        features = np.array([patch_histograms(patch, paper_subtypes.SLICE_SETTINGS) for patch in database.patches])
    names = np.array([item.name for item in PATCH_CLASSES])[database.patterns]
    source = "the patches of Sørensen, Shaker and de Bruijne's emphysema database, whose terms apply to this model"
    return Examples(features, names, database.subjects, "subject", source)


def region_examples(scans: Iterable[LabelledScan], method: str) -> Examples:
    """A sample of each class in each scan. Groups are scans or, if a class is in only one, connected regions."""
    rng, rows = np.random.default_rng(SEED), []
    for number, scan in enumerate(scans):
        for name, features, regions in (_our_windows if method == "ours" else _paper_windows)(scan, rng):
            rows += [
                (row, name, f"{number}", f"{number} {name} {region}")
                for row, region in zip(features, regions, strict=True)
            ]
    features, names, by_scan, by_region = map(np.array, zip(*rows, strict=True))
    keys = np.array([class_key(name) for name in names])
    source = f"regions that its user labelled in {len(set(by_scan))} scan(s)"
    if all(len(set(by_scan[keys == key])) > 1 for key in set(keys)):
        return Examples(features, names, by_scan, "scan", source)
    return Examples(features, names, by_region, "region", source)


def train_subtypes(examples: Examples, method: str, name: str) -> ModelFile:
    """Fit a model. Its provenance states its accuracy with whole groups left out."""
    classes, labels = _classes(examples.names)
    if len(classes) < 2:
        raise LungTextureQuantError(f"Only the class {classes[0].name} was found. Label at least two classes.")
    lone = [item.name for n, item in enumerate(classes) if len(set(examples.groups[labels == n])) < 2]
    if lone:
        raise LungTextureQuantError(
            f"The class {lone[0]} has only one {examples.group_kind}, so no error can be estimated. Label another."
        )
    if method == "ours":
        predicted = linear_predictions(examples.features, labels, examples.groups)
        arrays = grouped("network", fit_linear(examples.features, labels))
        arrays["outputs"] = np.array([item.key for item in classes])
        if subtypes.OTHER.key not in arrays["outputs"]:
            classes += (subtypes.OTHER._replace(value=len(classes) + 1),)
    else:
        predicted = paper_subtypes.labels_leaving_groups_out(examples.features, labels, examples.groups)
        arrays = {"examples": examples.features, "labels": labels}
    provenance = (
        f"Fitted on {len(labels)} windows from {examples.source}. With whole {examples.group_kind}s left out, "
        f"{100 * np.mean(predicted == labels):.1f} % of them were classified rightly."
    )
    return ModelFile(
        "subtypes", (subtypes if method == "ours" else paper_subtypes).METHOD, name, provenance, classes, arrays
    )


def linear_predictions(features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each example's label by a linear model that was fitted without its group."""
    folds, predicted = np.unique(groups, return_inverse=True)[1] % MAX_FOLDS, np.zeros_like(labels)
    for fold in np.unique(folds):
        known, own = np.unique(labels[folds != fold]), folds == fold
        network = fit_linear(features[~own], labels[~own])
        predicted[own] = known[network_probabilities(network, features[own]).argmax(axis=1)]
    return predicted


def _classes(names: np.ndarray) -> tuple[tuple[LabelClass, ...], np.ndarray]:
    """Our own classes come first and keep their colours. Names that differ only in case or spacing are one class."""
    given = {class_key(name): str(name) for name in names}
    ours = {item.key: item.colour for item in subtypes.CLASSES if item.key in given}
    colours = ours | dict(zip(sorted(given.keys() - ours.keys()), cycle(SPARE_COLOURS), strict=False))
    classes = tuple(LabelClass(n, key, given[key], colour) for n, (key, colour) in enumerate(colours.items(), 1))
    return classes, np.array([list(colours).index(class_key(name)) for name in names])


def _sample(name: str, regions: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Which of some points to take, given the number of the region that each lies in, or 0."""
    if not regions.any():
        raise LungTextureQuantError(
            f"The regions of {name} are too small to hold a window. Paint at least 5 mm across."
        )
    return np.sort(rng.permutation(np.flatnonzero(regions))[:count])


def _our_windows(scan: LabelledScan, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    parts = list(subtypes.lung_windows(scan.hu.with_array(scan.calibration.applied(scan.hu.array)), scan.lung))
    features, grid = np.vstack([part.features for part in parts]), subtypes.window_grid(scan.hu.geometry)
    for name, mask in scan.regions.items():
        numbered = scan.hu.with_array(ndimage.label(mask)[0]).resampled(grid, nearest=True).array
        regions = np.concatenate([numbered[part.slab][part.mask] for part in parts])
        chosen = _sample(name, regions, WINDOWS_PER_CLASS_AND_SCAN["ours"], rng)
        yield name, features[chosen], regions[chosen]


def _paper_windows(scan: LabelledScan, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    reach = WINDOW // 2 + 4  # room for the largest ring
    hu = np.pad(scan.hu.array, ((0, 0), (reach, reach), (reach, reach)), "symmetric")
    for name, mask in scan.regions.items():
        regions = ndimage.label(mask)[0][mask]
        chosen = _sample(name, regions, WINDOWS_PER_CLASS_AND_SCAN["paper"], rng)
        patches = [hu[z, y : y + 2 * reach + 1, x : x + 2 * reach + 1] for z, y, x in np.argwhere(mask)[chosen]]
        yield (
            name,
            np.array([patch_histograms(patch, paper_subtypes.SLICE_SETTINGS) for patch in patches]),
            regions[chosen],
        )
