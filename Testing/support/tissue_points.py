"""Points in scans with opacities, which a model read at a lung window before any model was fitted."""

import csv

import numpy as np

from Testing.support.breathing import values_at
from Testing.support.data import CHECKOUT


def marked_points(scan, reading):
    """LPS millimetres, with shape (N, 3)."""
    with (CHECKOUT / "Testing" / "real_ct" / "tissue_points.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if (row["scan"], row["reading"]) == (scan, reading)]
    return np.reshape([[float(row[f"{axis}_mm"]) for axis in "xyz"] for row in rows], (-1, 3))


def labels_at(results, name, scan, reading):
    """A label map's values at the points of one reading."""
    return values_at(results.maps[name].volume, marked_points(scan, reading)).reshape(-1)
