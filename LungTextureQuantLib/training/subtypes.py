"""Fitting a subtype model, ours or the IGMRF paper's, to the emphysema database or to a user's own regions."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..features.feature_table import FeatureTable
from ..features.parameter_histograms import WINDOW, patch_histograms
from ..features.subtype_features import look_dense
from ..io.emphysema_database import EmphysemaDatabase
from ..models import paper_subtypes, subtypes
from ..models.model_file import FEATURE_NAMES, ModelFile, prefix_arrays
from ..models.network import fit_linear, network_probabilities
from ..report.training_page import Validation, training_page
from .database_features import PATCH_CLASSES, calibrated_features
from .examples import Examples, Sample, Trained, choose_points, region_examples
from .labelled_scans import LabelledScan

WINDOWS_PER_CLASS_AND_SCAN = {"ours": 400, "paper": 30}
MAX_FOLDS = 40
COLOURS = {"healthy": subtypes.NORMAL.colour} | {item.key: item.colour for item in subtypes.CLASSES}


def database_examples(database: EmphysemaDatabase, method: str) -> Examples:
    feature_names: tuple[str, ...] = ()
    if method == "ours":
        table = calibrated_features(database)
        features = table.values
        feature_names = table.names
    else:
        features = np.array([patch_histograms(patch, paper_subtypes.SLICE_SETTINGS) for patch in database.patches])
    names = np.array([item.name for item in PATCH_CLASSES])[database.patterns]
    source = "the patches of Sørensen, Shaker and de Bruijne's emphysema database, whose terms apply to this model"
    return Examples(features, names, database.subjects, "subject", source, feature_names)


def subtype_examples(scans: Iterable[LabelledScan], method: str) -> Examples:
    return region_examples(map(_our_windows if method == "ours" else _paper_windows, scans))


def train_subtypes(examples: Examples, method: str, name: str) -> Trained:
    classes, labels = examples.classes(COLOURS)
    if method == "ours":
        predicted = linear_predictions(examples.features, labels, examples.groups)
        arrays = prefix_arrays("network", fit_linear(examples.features, labels))
        arrays["outputs"] = np.array([item.key for item in classes])
        arrays[FEATURE_NAMES] = np.array(examples.feature_names)
    else:
        predicted = paper_subtypes.labels_leaving_groups_out(examples.features, labels, examples.groups)
        arrays = {"examples": examples.features, "labels": labels}
    validation = Validation(classes, labels, predicted, examples.group_kind)
    if method == "ours" and subtypes.OTHER.key not in arrays["outputs"] and not _has_dense_class(examples, labels):
        classes += (subtypes.OTHER._replace(value=len(classes) + 1),)
    provenance = f"Fitted on {len(labels)} windows from {examples.source}. {validation.sentence()}"
    model = ModelFile(
        "subtypes", (subtypes if method == "ours" else paper_subtypes).METHOD, name, provenance, classes, arrays
    )
    return Trained(model, training_page(model, validation))


def _has_dense_class(examples: Examples, labels: np.ndarray) -> bool:
    """The rule that calls dense lung "other" would overrule such a class."""
    dense = look_dense(FeatureTable(examples.features, examples.feature_names))
    return any(dense[labels == label].mean() > 0.5 for label in np.unique(labels))


def linear_predictions(features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each example's label by a linear model that was fitted without its group."""
    folds = np.unique(groups, return_inverse=True)[1] % MAX_FOLDS
    predicted = np.zeros_like(labels)
    for fold in np.unique(folds):
        known = np.unique(labels[folds != fold])
        own = folds == fold
        network = fit_linear(features[~own], labels[~own])
        predicted[own] = known[network_probabilities(network, features[own]).argmax(axis=1)]
    return predicted


def _our_windows(scan: LabelledScan) -> Iterator[Sample]:
    parts = list(subtypes.lung_windows(scan.calibrated_hu(), scan.lung))
    features = np.vstack([part.features.values for part in parts])
    grid = subtypes.window_grid(scan.hu.geometry)
    for name in scan.regions:
        numbered = scan.regions_on(name, grid)
        regions = np.concatenate([numbered[part.box][part.mask] for part in parts])
        chosen = choose_points(name, regions, WINDOWS_PER_CLASS_AND_SCAN["ours"])
        yield Sample(name, features[chosen], regions[chosen], parts[0].features.names)


def _paper_windows(scan: LabelledScan) -> Iterator[Sample]:
    reach = WINDOW // 2 + 4  # room for the largest ring
    hu = np.pad(scan.hu.array, ((0, 0), (reach, reach), (reach, reach)), "symmetric")
    for name, numbered in scan.regions.items():
        regions = numbered[numbered > 0]
        chosen = choose_points(name, regions, WINDOWS_PER_CLASS_AND_SCAN["paper"])
        patches = [hu[z, y : y + 2 * reach + 1, x : x + 2 * reach + 1] for z, y, x in np.argwhere(numbered)[chosen]]
        features = np.array([patch_histograms(patch, paper_subtypes.SLICE_SETTINGS) for patch in patches])
        yield Sample(name, features, regions[chosen])
