"""The emphysema database of Sørensen, Shaker and de Bruijne (IEEE TMI 29:559, 2010), as its publisher lays it out."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.errors import LungTextureQuantError
from .images import read_image

SPACING_MM = (0.78, 0.78, 1.25)
PATTERNS = ("NT", "CLE", "PSE", "PLE")
"""Labels 1 to 4 of its files. Patches have the first three."""
HOME = "https://lauge-soerensen.github.io/emphysema-database"


class Slice(NamedTuple):
    path: Path
    subject: str
    pattern: int
    severity: int


@dataclass(frozen=True, eq=False)
class EmphysemaDatabase:
    """Patches of 61 × 61 pixels and whole slices. Patterns are indices of ``PATTERNS``."""

    patches: np.ndarray
    patterns: np.ndarray
    subjects: np.ndarray
    slices: list[Slice]


def read_database(folder: str | os.PathLike[str]) -> EmphysemaDatabase:
    root = Path(folder)
    patterns = [_number(row, range(1, 4)) - 1 for row in _rows(root / "patch_labels.csv", 1)]
    subjects = [row.cells[0].casefold() for row in _rows(root / "patch_subjects.csv", 1)]
    patches = [
        sitk.GetArrayFromImage(read_image(root / "patches" / f"patch{n + 1}.tiff")) for n in range(len(patterns))
    ]
    severities = {row.cells[0]: _number(row, range(6)) for row in _rows(root / "slice_severity.csv", 2)}
    labels = {row.cells[0]: _number(row, range(1, 5)) - 1 for row in _rows(root / "slice_labels.csv", 2)}
    if len(subjects) != len(patterns) or labels.keys() != severities.keys() or {p.shape for p in patches} != {(61, 61)}:
        raise LungTextureQuantError(f"The tables and patches in {root} do not match. Download them again from {HOME}.")
    if any(
        len({subject for subject, own in zip(subjects, patterns, strict=True) if own == pattern}) < 2
        for pattern in range(3)
    ):
        raise LungTextureQuantError(f"{root} lacks patches of each pattern from two subjects. Give the whole database.")
    slices = [
        Slice(root / "slices" / f"{name}.tiff", name.partition("_")[0].casefold(), pattern, severities[name])
        for name, pattern in labels.items()
    ]
    return EmphysemaDatabase(np.array(patches, np.float32), np.array(patterns), np.array(subjects), slices)


class Row(NamedTuple):
    place: str
    cells: list[str]


def _rows(path: Path, columns: int) -> list[Row]:
    try:
        lines = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    except (OSError, ValueError, csv.Error) as error:
        raise LungTextureQuantError(f"{path} cannot be read. Give the folder of the database from {HOME}.") from error
    rows = [
        Row(f"Line {n} of {path}", [cell.strip() for cell in line if cell.strip()]) for n, line in enumerate(lines, 1)
    ]
    for row in rows:
        if len(row.cells) not in (0, columns):
            raise LungTextureQuantError(
                f"{row.place} should have {columns} comma-separated values. Use the original file."
            )
    return [row for row in rows if row.cells]


def _number(row: Row, allowed: range) -> int:
    if row.cells[-1] not in map(str, allowed):
        raise LungTextureQuantError(
            f"{row.place} has '{row.cells[-1]}' for a number from {allowed[0]} to {allowed[-1]}. Use the original file."
        )
    return int(row.cells[-1])
