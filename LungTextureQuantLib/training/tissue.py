"""Fitting a tissue model to labelled regions, beside a baseline that sees density alone."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from ..core.progress import SILENT, Progress
from ..features.tissue_curves import (
    CURVE_NAMES,
    THRESHOLDS_HU,
    WINDOWINGS,
    TiledLung,
    has_depth,
    tiled_lung,
    window_curves,
)
from ..models import tissue
from ..models.hierarchy import classify_hierarchically, level_features
from ..models.kernel_classifier import FunctionalKernelClassifier
from ..models.model_file import ModelFile, prefix_arrays
from ..report.training_page import Validation, curves_figure, training_page
from .examples import Examples, Sample, Trained, choose_points, region_examples
from .labelled_scans import LabelledScan

HEALTHY, DENSE, EMPHYSEMA = tissue.CLASSES
COLOURS = {
    **dict.fromkeys((HEALTHY.key, "normal"), HEALTHY.colour),
    **dict.fromkeys(("fibrotic", "fibrosis", DENSE.key), DENSE.colour),
    EMPHYSEMA.key: EMPHYSEMA.colour,
}
WINDOWS_PER_CLASS_AND_SCAN = 1000
FOLDS = 5
Forms = dict[bool, Examples]
"""By whether they are measured in plane. Features have the shape (windows, levels, thresholds, functionals)."""


def tissue_examples(scans: Iterable[LabelledScan], windowing: str) -> Forms:
    """In plane, and in the volume too if every scan is contiguous."""
    samples: dict[bool, list[list[Sample]]] = {False: [], True: []}
    for scan in scans:
        if not has_depth(scan.lung, scan.hu.geometry, scan.is_contiguous):
            samples.pop(False, None)
        for in_plane, found in samples.items():
            found.append(list(_samples(scan, windowing, in_plane)))
    return {in_plane: region_examples(found) for in_plane, found in samples.items()}


def curves_of_tiles(tiled: TiledLung, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the wanted tiles hold lung, and the curves of their windows at each level."""
    found = wanted.copy()
    curves = []
    for part in tiled.curves():
        found[part.layers] &= part.cells > 0
        tiles = np.argwhere(found[part.layers])
        curves.append(np.stack([window_curves(part, tiles, radius) for radius in tiled.windowing.radii], axis=1))
    return found, np.concatenate(curves)


def train_tissue(forms: Forms, windowing: str, name: str, progress: Progress = SILENT) -> Trained:
    """The error is that of the volume form, if there is one."""
    arrays = {"windowing": np.array(windowing)}
    for in_plane, examples in forms.items():
        progress(0)
        for level, parameters in enumerate(_fit(examples.features, examples.classes(COLOURS)[1], examples.groups)):
            arrays |= prefix_arrays(tissue.classifier_name(in_plane, level), parameters)
    judged_in_plane = False not in forms
    examples = forms[judged_in_plane]
    classes, labels = examples.classes(COLOURS)
    curves = examples.features
    predicted, by_density = (
        _predictions(own, labels, examples.groups, part)
        for own, part in ((curves, progress.part(0.2, 0.7)), (curves[..., :1], progress.part(0.7, 1)))
    )
    validation = Validation(classes, labels, predicted, examples.group_kind, by_density)
    provenance = f"Fitted on {len(labels)} windows from {examples.source}. {validation.sentence()}"
    model = ModelFile("tissue", tissue.METHOD, name, provenance, classes, arrays)
    titles = list(CURVE_NAMES[judged_in_plane].values())
    figure = curves_figure(THRESHOLDS_HU, titles, {item: curves[labels == n, 0] for n, item in enumerate(classes)})
    return Trained(model, training_page(model, validation, figure))


def _samples(scan: LabelledScan, windowing: str, in_plane: bool) -> Iterator[Sample]:
    tiled = tiled_lung(scan.calibrated_hu(), scan.lung, WINDOWINGS[windowing], in_plane)
    has_lung = np.concatenate([part.cells > 0 for part in tiled.curves((0,))])
    for name in scan.regions:
        regions = scan.regions_on(name, tiled.grid) * has_lung
        wanted = np.zeros(has_lung.shape, bool)
        wanted.flat[choose_points(name, regions.ravel(), WINDOWS_PER_CLASS_AND_SCAN)] = True
        yield Sample(name, curves_of_tiles(tiled, wanted)[1], regions[wanted])


def _fit(curves: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> list[dict[str, np.ndarray]]:
    levels = [level_features(curves[:, 0], curves[:, level] if level else None) for level in range(curves.shape[1])]
    return [FunctionalKernelClassifier().fit(features, labels, groups).parameters_ for features in levels]


def _predictions(curves: np.ndarray, labels: np.ndarray, groups: np.ndarray, progress: Progress) -> np.ndarray:
    """Each window's label by classifiers that were fitted, bandwidth included, without its group."""

    def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        classifiers = _fit(curves[train], labels[train], groups[train])
        own = curves[test]
        posteriors, _ = classify_hierarchically(classifiers, own[:, 0], lambda level, some: own[some, level])
        return np.unique(labels[train])[posteriors.argmax(axis=1)]

    predicted = np.zeros_like(labels)
    folds = StratifiedGroupKFold(min(FOLDS, len(set(groups)), np.bincount(labels).min())).split(curves, labels, groups)
    for train, test in progress.over(list(folds)):
        predicted[test] = predict(train, test)
    return predicted
