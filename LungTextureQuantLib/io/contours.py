"""From closed contours to pixels."""

from collections.abc import Iterable, Sequence

import numpy as np


def fill_polygons(polygons: Iterable[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """The pixels whose centres lie within an odd number of polygons, so that one inside another is a hole.

    Args:
        polygons: Each n × 2, the continuous row and column of its corners.
    """
    rows, columns = shape
    crossings = np.zeros((rows, columns + 1), np.int32)
    for corners in polygons:
        starts = corners.round(4)
        ends = np.roll(starts, -1, axis=0)
        lines = np.arange(rows)[:, None]
        row, edge = np.nonzero((starts[:, 0] <= lines) != (ends[:, 0] <= lines))
        along = (row - starts[edge, 0]) / (ends[edge, 0] - starts[edge, 0])
        column = starts[edge, 1] + along * (ends[edge, 1] - starts[edge, 1])
        np.add.at(crossings, (row, np.ceil(column).clip(0, columns).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1
