"""Multi-scale features: local distributions of several maps (Bragman et al., MICCAI 2014)."""

from collections.abc import Mapping, Sequence

import numpy as np
from numba import prange

from ..core.compiled import kernel, parallel_kernel
from ..core.progress import SILENT, Progress
from ..core.regridding import blurred_onto
from ..core.volume import Volume

STATISTICS = ("mean", "median", "variance", "skewness", "kurtosis")
SELECT_BINS = 256


def lattice_points(lungs: np.ndarray, spacing_mm: np.ndarray, pitch_mm: float) -> np.ndarray:
    """N × 3 indices of the lung voxels on a regular lattice.

    ``lungs`` is a mask with axes (z, y, x), as are ``spacing_mm`` and the indices. ``pitch_mm`` is rounded to
    whole voxels.
    """
    steps = np.maximum(np.rint(pitch_mm / spacing_mm), 1).astype(int)
    starts = (np.array(lungs.shape) - 1) % steps // 2
    return np.argwhere(lungs[starts[0] :: steps[0], starts[1] :: steps[1], starts[2] :: steps[2]]) * steps + starts


def local_statistics(
    image: np.ndarray, lungs: np.ndarray, points: np.ndarray, spacing_mm: np.ndarray, radius_mm: float, threshold: float
) -> np.ndarray:
    """Statistics over the lung voxels in a ball around each point, taken from the point's own lung alone.

    ``image`` and ``lungs`` have shape (z, y, x), and ``points`` is N × 3 indices into them. ``threshold`` has the
    image's unit.

    Args:
        lungs: Labels, 0 where a voxel does not count.

    Returns:
        N × 6: ``STATISTICS`` (population moments; excess kurtosis), then the percent below ``threshold``.
    """
    reach = np.floor(radius_mm / spacing_mm + 1e-9).astype(int)
    dz, dy = np.mgrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1].reshape(2, -1)
    left = radius_mm**2 + 1e-9 - (dz * spacing_mm[0]) ** 2 - (dy * spacing_mm[1]) ** 2
    chords = np.column_stack([dz, dy, np.sqrt(np.abs(left)) / spacing_mm[2]])[left >= 0].astype(np.int64)
    return _statistics(np.ascontiguousarray(image, np.float32), lungs, points, chords, threshold)


def multiscale_features(
    maps: Mapping[str, Volume],
    low_attenuation: Mapping[str, tuple[str, float]],
    lungs: Volume,
    points: np.ndarray,
    spacing_mm: np.ndarray,
    radii_mm: Sequence[float],
    progress: Progress = SILENT,
) -> tuple[np.ndarray, list[str]]:
    """The matrix with a row for each point, and its column names, such as ``jacobian_median_10mm``.

    Args:
        maps: On grids with the directions of the lungs'. They are brought onto that one in turn.
        low_attenuation: For the maps that have one, the name and threshold of their low attenuation area.
    """
    by_radius: dict[float, dict[str, np.ndarray]] = {radius: {} for radius in radii_mm}
    for name in progress.over(list(maps)):
        share, threshold = low_attenuation.get(name, ("", 0.0))
        labels = [*(f"{name}_{statistic}" for statistic in STATISTICS), *filter(None, [share])]
        image = blurred_onto(maps[name], lungs.geometry, 0)
        for radius, own in by_radius.items():
            values = local_statistics(image, lungs.array, points, spacing_mm, radius, float(threshold))
            own |= {f"{label}_{radius:g}mm": values[:, index] for index, label in enumerate(labels)}
        del image  # a large scan leaves no room for two
    columns = {name: column for own in by_radius.values() for name, column in own.items()}
    return np.column_stack(list(columns.values())).astype(np.float32), list(columns)


@parallel_kernel
def _statistics(
    image: np.ndarray, lungs: np.ndarray, points: np.ndarray, chords: np.ndarray, threshold: float
) -> np.ndarray:
    rows = np.empty((len(points), 6))
    for n in prange(len(points)):
        _describe(_gather(image, lungs, points[n], chords), threshold, rows[n])
    return rows


@kernel
def _gather(image: np.ndarray, lungs: np.ndarray, point: np.ndarray, chords: np.ndarray) -> np.ndarray:
    z, y, x = point
    values = np.empty((2 * chords[:, 2] + 1).sum(), np.float32)
    side, count = lungs[z, y, x], np.uint64(0)
    for chord in range(len(chords)):
        k, j, half = z + chords[chord, 0], y + chords[chord, 1], chords[chord, 2]
        if 0 <= k < image.shape[0] and 0 <= j < image.shape[1]:
            for i in range(max(x - half, 0), min(x + half + 1, image.shape[2])):
                values[count] = image[k, j, np.uint64(i)]
                count += np.uint64(lungs[k, j, np.uint64(i)] == side)
    return values[:count]


@kernel
def _describe(values: np.ndarray, threshold: float, row: np.ndarray) -> None:
    total, below = 0.0, 0
    for i in range(len(values)):
        total += values[i]
        below += values[i] < threshold
    mean = total / len(values)
    second, third, fourth = 0.0, 0.0, 0.0
    for i in range(len(values)):
        apart = values[i] - mean
        second += apart**2
        third += apart**3
        fourth += apart**4
    variance = second / len(values)
    varies = variance > 1e-14 * (1 + mean * mean)
    row[0], row[2], row[5] = mean, variance, 100 * below / len(values)
    row[1] = _median(values, mean, np.sqrt(variance)) if varies else mean
    row[3] = third / len(values) / variance**1.5 if varies else 0.0
    row[4] = fourth / len(values) / variance**2 - 3 if varies else 0.0


@kernel
def _median(values: np.ndarray, mean: float, deviation: float) -> float:
    """Exact. A median lies within one deviation of the mean, so a histogram there leaves few values to select from."""
    low, scale = np.float32(mean - deviation), np.float32(SELECT_BINS / (2 * deviation))
    bins = np.empty(len(values), np.uint8)
    for i in range(len(values)):
        bins[i] = min(max((values[i] - low) * scale, np.float32(0)), np.float32(SELECT_BINS - 1))
    counts = np.zeros(SELECT_BINS, np.int32)
    for i in range(len(values)):
        counts[bins[i]] += 1
    middle = 0.0
    for rank in ((len(values) - 1) // 2, len(values) // 2):
        chosen = 0
        while rank >= counts[chosen]:
            rank -= counts[chosen]
            chosen += 1
        candidates, found = np.empty(counts[chosen], np.float32), 0
        for i in range(len(values)):
            if bins[i] == chosen:
                candidates[found] = values[i]
                found += 1
        candidates.sort()
        middle += candidates[rank] / 2
    return middle
