"""The errors of the bundled tissue model and of its rival that sees only histograms, on planted and real opacities.

python -m tools.texture.score_opacities DATA MORE RIVAL
"""

import argparse
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from LungTextureQuantLib.features.parenchyma_tiles import tile_parenchyma
from LungTextureQuantLib.models.hierarchy import CLEAR_FROM
from LungTextureQuantLib.models.model_file import BUNDLED, ModelFile
from LungTextureQuantLib.models.opacities import FITTED_OPACITIES, split_posteriors
from LungTextureQuantLib.models.tissue import DENSE, tissue_maps
from LungTextureQuantLib.study.analysis import analyze

from .examples import Example, ReadExample, draw_examples
from .hosts import load_series
from .patches import read_patches
from .tissue_model import FIRST_OPACITY, HEALTHY, label_tiles

POINT_LIST = Path(__file__).parents[2] / "Testing" / "real_ct" / "tissue_points.csv"
READINGS = ("healthy", *(item.key for item in FITTED_OPACITIES))
RIGHT_ANSWERS = (0, 1, 1, 2)
"""For each reading, the label in the map of opacities."""
KINDS = {"ground glass": 0.35, "fibrosis": 0.35, "consolidation": 0.3}
EXAMPLES = 400
SEED = 99


def planted_answers(path: Path, examples: Sequence[Example]) -> Iterator[np.ndarray]:
    """Rows of a tile's truth, as an index in ``READINGS``, and the label that the model gives it."""
    model = ModelFile.load(path)
    for example in examples:
        parenchyma, _ = example.as_parenchymas(ReadExample.by_network(model.group("structures"), example).found)
        posteriors, _ = tissue_maps(model, tile_parenchyma(parenchyma), CLEAR_FROM)
        classes, opacities = (item.array.argmax(axis=-1) + 1 for item in split_posteriors(posteriors, model.method))
        truth = label_tiles(example)
        is_scored = (truth == HEALTHY) | (truth >= FIRST_OPACITY)
        yield np.stack([np.maximum(truth - 1, 0), opacities * (classes == DENSE.value)], axis=-1)[is_scored]


def real_answers(path: Path, more: Path) -> Iterator[np.ndarray]:
    """The same rows for the marked points that lie inside the lung mask."""
    with POINT_LIST.open(newline="", encoding="utf-8") as file:
        points = [row for row in csv.DictReader(file) if row["reading"] in READINGS]
    for scan in sorted({row["scan"] for row in points}):
        maps = analyze(more / scan, steps="tissue", models=[path]).maps
        for row in (row for row in points if row["scan"] == scan):
            index = maps["lungs"].volume.geometry.indices_at([float(row[f"{axis}_mm"]) for axis in "xyz"])
            voxel = tuple(np.rint(index).astype(int))
            if maps["lungs"].volume.array[voxel]:
                yield np.array([READINGS.index(row["reading"]), maps["opacities"].volume.array[voxel]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds near-normal-dicom and emphysema-patches")
    parser.add_argument("more", type=Path, help="the folder that holds OSIC and RICORD-001012")
    parser.add_argument("rival", type=Path, help="what python -m tools.texture --densitometry wrote")
    arguments = parser.parse_args()
    hosts = list(load_series("LIDC-IDRI-0002", arguments.data / "near-normal-dicom"))
    examples = list(draw_examples(hosts, read_patches(arguments.data), EXAMPLES, SEED, kinds=KINDS))
    for name, path in (("Functionals", BUNDLED / "tissue.npz"), ("Densitometry", arguments.rival)):
        for disease, rows in (
            ("planted", planted_answers(path, examples)),
            ("real", real_answers(path, arguments.more)),
        ):
            truth, answers = np.vstack(list(rows)).T
            errors = [100 * np.mean(answers[truth == index] != right) for index, right in enumerate(RIGHT_ANSWERS)]
            by_class = ", ".join(f"{reading} {error:.1f}" for reading, error in zip(READINGS, errors, strict=True))
            print(f"{name}, {disease}: {by_class}; mean {np.mean(errors):.1f} % wrong")


if __name__ == "__main__":
    main()
