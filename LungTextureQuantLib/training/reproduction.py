"""The IGMRF paper's experiments on the emphysema database, beside our own model's results."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import confusion_matrix

from ..core.progress import Progress
from ..features.density import share_below
from ..features.igmrf import RADII
from ..features.parameter_histograms import (
    MEANS,
    PARENCHYMA_HU,
    HistogramSettings,
    central_window,
    constant_gmrf_features,
    patch_histograms,
)
from ..features.patches import patch_features
from ..io.emphysema_database import PATTERNS, SPACING_MM, EmphysemaDatabase, Slice
from ..io.scans import load_scan
from ..models import paper_subtypes
from ..study.analysis import analyze
from .bundled_scores import bundled_patterns, score_halves
from .database_features import calibrated_patches
from .subtypes import linear_predictions

BINS = (10, 20, 30, 40, 50)
INTENSITY_RANGES_HU = ((-1024.0, -600.0), PARENCHYMA_HU, (-1000.0, -200.0), (-1000.0, 0.0))
MAX_NON_LUNG_SHARE = 0.15
MIN_PARASEPTAL = 5
PSE = PATTERNS.index("PSE")
PLE = PATTERNS.index("PLE")


def reproduce_emphysema(database: EmphysemaDatabase, progress: Progress) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The contents of ``reproduction.json``, and a slice of each pattern to show."""
    calibrated = calibrated_patches(database)
    bundled = bundled_patterns(calibrated)
    numbers = _patch_experiments(database, calibrated, bundled, progress.part(0, 0.4, "Classifying patches"))
    examples = np.array([patch_histograms(patch, paper_subtypes.SLICE_SETTINGS) for patch in database.patches])
    non_lung = np.array([np.mean(patch[central_window(patch)] > PARENCHYMA_HU[1]) for patch in database.patches])
    rows = []
    shown: dict[int, dict[str, Any]] = {}
    for item in progress.part(0.4, 1, "Classifying slices").over(database.slices):
        others = database.subjects != item.subject
        limit = max(MAX_NON_LUNG_SHARE, np.sort(non_lung[others & (database.patterns == PSE)])[:MIN_PARASEPTAL].max())
        others &= (database.patterns != PSE) | (non_lung <= limit)
        row, pictures = _slice_experiment(item, examples[others], database.patterns[others])
        rows.append(row)
        if item.pattern != PLE and item.severity > shown.get(item.pattern, {"severity": -1})["severity"]:
            shown[item.pattern] = row | pictures
    numbers["paraseptal_examples"] = int(
        np.count_nonzero((non_lung <= MAX_NON_LUNG_SHARE) & (database.patterns == PSE))
    )
    numbers["bundled_by_half"] = score_halves(database, bundled, [row["bundled_emphysema"] for row in rows])
    return numbers | _slice_summary(rows) | {"slices": rows}, [shown[pattern] for pattern in sorted(shown)]


def _patch_experiments(
    database: EmphysemaDatabase, calibrated: np.ndarray, bundled: np.ndarray, progress: Progress
) -> dict[str, Any]:
    def nearest(describe: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        features = np.array([describe(patch) for patch in database.patches])
        seconds = time.perf_counter() - start
        return paper_subtypes.labels_leaving_groups_out(features, database.patterns, database.subjects), seconds

    def histograms(**changes: Any) -> tuple[np.ndarray, float]:
        return nearest(partial(patch_histograms, settings=replace(HistogramSettings(), **changes)))

    def accuracy(predicted: np.ndarray) -> float:
        return round(100 * float(np.mean(predicted == database.patterns)), 1)

    def intensity_alone(patch: np.ndarray) -> np.ndarray:
        return np.histogram(patch[central_window(patch)].clip(*PARENCHYMA_HU), HistogramSettings.bins, PARENCHYMA_HU)[0]

    by_ring = {
        "+".join(map(str, radii)): {
            name: {str(bins): accuracy(histograms(radii=radii, bins=bins, intensity_hu=limits)[0]) for bins in BINS}
            for name, limits in (("joint", PARENCHYMA_HU), ("no_intensity", None))
        }
        for radii in progress.part(0, 0.6).over([*((radius,) for radius in RADII), RADII])
    }
    open_choices = {
        mean: {
            f"{low:g} to {high:g}": accuracy(histograms(mean=mean, intensity_hu=(low, high))[0])
            for low, high in INTENSITY_RANGES_HU
        }
        for mean in progress.part(0.6, 0.9).over(MEANS)
    }
    timed = {
        "joint_first_ring": histograms(radii=(1,), bins=20),
        "local_gmrf": histograms(radii=(), bins=20),
        "constant_gmrf": nearest(constant_gmrf_features),
    }
    features = patch_features(calibrated, SPACING_MM[0])
    predicted = {
        "joint": histograms()[0],
        "no_intensity": histograms(intensity_hu=None)[0],
        **{name: labels for name, (labels, _) in timed.items()},
        "intensity_alone": nearest(intensity_alone)[0],
        "ours_by_subject": linear_predictions(features.values, database.patterns, database.subjects),
        "bundled_model": bundled,
    }
    return {
        "patch_accuracy": {name: accuracy(labels) for name, labels in predicted.items()},
        "confusion": {name: confusion_matrix(database.patterns, labels).tolist() for name, labels in predicted.items()},
        "accuracy_by_ring_and_bins": by_ring,
        "accuracy_by_mean_and_intensity_range": open_choices,
        "feature_seconds": {name: round(seconds, 3) for name, (_, seconds) in timed.items()},
    }


def _slice_experiment(
    item: Slice, examples: np.ndarray, labels: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    results = analyze(item.path, spacing=SPACING_MM, steps=["density", "subtypes"])
    hu = load_scan(item.path, spacing_mm=SPACING_MM).hu.array[0]
    parenchyma = paper_subtypes.parenchyma(hu, results.maps["lungs"].volume.array[0] > 0)
    soft = paper_subtypes.soft_labels(hu, parenchyma, examples, labels)
    hard = (soft.argmax(axis=-1) + 1) * parenchyma
    row = {
        "slice": item.path.stem,
        "pattern": PATTERNS[item.pattern],
        "severity": item.severity,
        "laa910": round(share_below(hu[parenchyma], -910), 2),
        "rca": [round(100 * float(np.mean(hard[parenchyma] == label + 1)), 2) for label in range(soft.shape[-1])],
        "srp": (100 * soft[parenchyma].mean(axis=0, dtype=float)).round(2).tolist(),
        "bundled_emphysema": round(100 - results.measure("rca_normal") - results.measure("rca_other"), 2),
    }
    return row, {"hu": hu, "hard": hard, "soft": soft, "bundled": results.maps["subtypes"].volume.array[0]}


def _slice_summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    def column(name: str, among: list[dict[str, Any]]) -> np.ndarray:
        return np.array([row[name] for row in among])

    def grouped(key: str) -> dict[str, Any]:
        groups = {value: [row for row in papers if row[key] == value] for value in sorted({row[key] for row in papers})}
        return {
            str(value): {"slices": len(own)}
            | {name: column(name, own).mean(axis=0).round(1).tolist() for name in ("rca", "srp")}
            | {f"{name}_sd": column(name, own).std(axis=0).round(1).tolist() for name in ("rca", "srp")}
            for value, own in groups.items()
        }

    papers = [row for row in rows if row["pattern"] != PATTERNS[PLE]]
    severity = column("severity", rows)
    bundled = column("bundled_emphysema", rows)
    statistics = {
        "paper_method_correlation_with_laa910": stats.pearsonr(
            100 - column("rca", papers)[:, 0], column("laa910", papers)
        )[0],
        "paper_method_spearman_with_severity": stats.spearmanr(
            -column("rca", papers)[:, 0], column("severity", papers)
        )[0],
        "laa910_spearman_with_severity": stats.spearmanr(column("laa910", rows), severity)[0],
        "bundled_spearman_with_severity": stats.spearmanr(bundled, severity)[0],
        "bundled_emphysema_where_none_was_read": bundled[severity == 0].mean(),
    }
    return {
        "slice_statistics": {
            name: round(float(value), 3) if np.isfinite(value) else None for name, value in statistics.items()
        },
        "by_pattern": grouped("pattern"),
        "by_severity": grouped("severity"),
    }
