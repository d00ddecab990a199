"""Labelled windows to learn from, in groups that are left out whole."""

import os
from collections.abc import Iterable, Mapping
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.outputs import NEGATIONS, LabelClass
from ..core.palette import INDIGO, OLIVE, ORANGE, PURPLE, SAND, SKY_BLUE, TEAL, WINE
from ..core.remedies import Keyword
from ..models.model_file import ModelFile
from .labelled_scans import class_key, plain_name
from .model_saving import save_with_page

SPARE_COLOURS = (ORANGE, WINE, SAND, INDIGO, PURPLE, OLIVE, SKY_BLUE, TEAL)
MAX_CLASSES = 16
SEED = 0


class Trained(NamedTuple):
    """A model, whose provenance states how well it does, and an HTML page about it."""

    model: ModelFile
    page: str

    @staticmethod
    def check_destination(out: str | os.PathLike[str], *, overwrite: bool) -> None:
        try:
            ModelFile.check_destination(out, overwrite=overwrite)
            has_page = (page := Path(f"{out}.html")).exists()
        except OSError as error:
            raise LungTextureQuantError(f"{out} cannot be used: {error.strerror}. Name another file.") from error
        if has_page and not overwrite:
            raise LungTextureQuantError(
                f"{page} exists, where the model's report would go. Give ", Keyword("overwrite", True), ", or move it."
            )

    def save(self, out: str | os.PathLike[str]) -> None:
        """The page goes beside the model, as ``OUT.html``. Earlier ones that were changed move to ``OUT.edited-N``."""
        save_with_page(self.model, self.page, Path(out))


class Sample(NamedTuple):
    """Windows of one class in one scan, with the number of each one's region."""

    name: str
    features: np.ndarray
    regions: np.ndarray
    feature_names: tuple[str, ...] = ()


class Examples(NamedTuple):
    """Windows, with each one's class name and the subject or region that it is from.

    ``feature_names`` is empty where the features are histograms or curves, and no table.
    """

    features: np.ndarray
    names: np.ndarray
    groups: np.ndarray
    group_kind: str
    source: str
    feature_names: tuple[str, ...] = ()

    def classes(self, colours: Mapping[str, str]) -> tuple[tuple[LabelClass, ...], np.ndarray]:
        """The classes, and each window's index among them. Those named with a word of ``colours`` come first."""
        given: dict[str, str] = {}
        for name in np.unique(self.names).tolist():
            if plain_name(other := given.setdefault(class_key(name), name)) != plain_name(name):
                raise LungTextureQuantError(f"The classes {other} and {name} differ only in signs. Rename one.")
        known: dict[str, str] = {}
        for word, colour in colours.items():
            named = [key for key in given if word in key.split("_") and not NEGATIONS & {*key.split("_")}]
            if (free := [key for key in named if key not in known]) and colour not in known.values():
                known[min(free, key=len)] = colour
        ordered = known | dict(zip(sorted(given.keys() - known.keys()), cycle(SPARE_COLOURS), strict=False))
        classes = tuple(LabelClass(n, key, given[key], colour) for n, (key, colour) in enumerate(ordered.items(), 1))
        if len(classes) < 2:
            raise LungTextureQuantError(f"Only the class {classes[0].name} was found. Label at least two classes.")
        if len(classes) > MAX_CLASSES:
            raise LungTextureQuantError(f"There are {len(classes)} classes. Label at most {MAX_CLASSES}.")
        labels = np.array([list(ordered).index(class_key(name)) for name in self.names])
        for label, item in enumerate(classes):
            if len(set(self.groups[labels == label])) < 2:
                raise LungTextureQuantError(
                    f"The class {item.name} has only one {self.group_kind}, so no error can be estimated. "
                    "Label another."
                )
        return classes, labels


def region_examples(scans: Iterable[Iterable[Sample]]) -> Examples:
    """Groups are scans or, if a class is in only one, connected regions."""
    samples = [(number, sample) for number, of_scan in enumerate(scans) for sample in of_scan]
    (feature_names,) = {sample.feature_names for _, sample in samples}
    rows = [
        (row, sample.name, f"{number}", f"{number} {sample.name} {region}")
        for number, sample in samples
        for row, region in zip(sample.features, sample.regions, strict=True)
    ]
    features, names, by_scan, by_region = map(np.array, zip(*rows, strict=True))
    keys = np.array([class_key(name) for name in names])
    source = f"regions that its user labelled in {len(set(by_scan))} scan(s)"
    if all(len(set(by_scan[keys == key])) > 1 for key in set(keys)):
        return Examples(features, names, by_scan, "scan", source, feature_names)
    return Examples(features, names, by_region, "region", source, feature_names)


def choose_points(name: str, regions: np.ndarray, count: int) -> np.ndarray:
    """Which of some points to take, given the number of the region that each lies in, or 0.

    The regions give one in turn, so that a large one does not crowd out the others.
    """
    if not regions.any():
        raise LungTextureQuantError(
            f"The regions of {name} are too small to hold a window. Paint at least 8 mm across, inside the lung."
        )
    points = np.random.default_rng(SEED).permutation(np.flatnonzero(regions))
    points = points[np.argsort(regions[points], kind="stable")]
    turns = np.arange(len(points)) - np.searchsorted(regions[points], regions[points])
    return np.sort(points[np.argsort(turns, kind="stable")[:count]])
