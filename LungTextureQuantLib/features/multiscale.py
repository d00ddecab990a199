"""Multi-scale features: local distributions of several maps (Bragman et al., MICCAI 2014)."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.compiled import kernel, subroutine
from ..core.progress import SILENT, Progress
from ..core.regridding import blurred_onto
from ..core.threads import Span, run_in_spans
from ..core.volume import Volume

STATISTICS = ("mean", "median", "variance", "skewness", "kurtosis")
SELECT_BINS = 256
LANES = 64
"""Sums are kept in so many parts, since a single running sum cannot be vectorised."""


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
    rows = np.empty((len(points), 6))
    arrays = np.ascontiguousarray(image, np.float32), lungs, np.ascontiguousarray(points), chords
    run_in_spans(_describe_balls, len(points), *arrays, int((2 * chords[:, 2] + 1).sum()), threshold, rows)
    return rows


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


@kernel
def _describe_balls(
    span: Span,
    image: np.ndarray,
    lungs: np.ndarray,
    points: np.ndarray,
    chords: np.ndarray,
    size: int,
    threshold: float,
    rows: np.ndarray,
) -> None:
    values, bins = np.empty(size, np.float32), np.empty(size, np.uint8)
    for n in range(*span):
        count = _gather(image, lungs, points[n], chords, values)
        own, row = values[:count], rows[n]
        mean, variance = _describe(own, threshold, row)
        row[1] = _median(own, bins, mean, np.sqrt(variance)) if variance else mean


@subroutine
def _gather(image: np.ndarray, lungs: np.ndarray, point: np.ndarray, chords: np.ndarray, values: np.ndarray) -> int:
    z, y, x = point[0], point[1], point[2]
    side, count = lungs[z, y, x], np.uint64(0)
    for chord in range(len(chords)):
        k, j, half = z + chords[chord, 0], y + chords[chord, 1], chords[chord, 2]
        if 0 <= k < image.shape[0] and 0 <= j < image.shape[1]:
            for i in range(np.uint64(max(x - half, 0)), np.uint64(min(x + half + 1, image.shape[2]))):
                values[count] = image[k, j, i]
                count += np.uint64(lungs[k, j, i] == side)
    return int(np.int64(count))


@subroutine
def _describe(values: np.ndarray, threshold: float, row: np.ndarray) -> tuple[float, float]:
    """Fill a row but for its median. Returns the mean, and the variance or 0 if that is mere rounding."""
    sums, below = np.empty((4, LANES)), 0
    sums.fill(0)
    totals, squares, cubes, fourths = sums[0], sums[1], sums[2], sums[3]
    for i in range(len(values)):
        below += values[i] < threshold
    for start in range(0, len(values), LANES):
        run = values[start : start + LANES]
        for i in range(len(run)):
            totals[i] += run[i]
    mean = totals.sum() / len(values)
    for start in range(0, len(values), LANES):
        run = values[start : start + LANES]
        for i in range(len(run)):
            apart = run[i] - mean
            square = apart * apart
            squares[i] += square
            cubes[i] += square * apart
            fourths[i] += square * square
    variance = squares.sum() / len(values)
    varies = variance > 1e-14 * (1 + mean * mean)
    row[0], row[2], row[5] = mean, variance, 100 * below / len(values)
    row[3] = cubes.sum() / len(values) / variance**1.5 if varies else 0.0
    row[4] = fourths.sum() / len(values) / variance**2 - 3 if varies else 0.0
    return mean, variance if varies else 0.0


@subroutine
def _median(values: np.ndarray, bins: np.ndarray, mean: float, deviation: float) -> float:
    """Exact. A median lies within one deviation of the mean, so a histogram there leaves few values to select from."""
    low, scale = np.float32(mean - deviation), np.float32(SELECT_BINS / (2 * deviation))
    for i in range(len(values)):
        place = (values[i] - low) * scale
        place = place if place > np.float32(0) else np.float32(0)
        bins[i] = np.int32(place if place < np.float32(SELECT_BINS - 1) else np.float32(SELECT_BINS - 1))
    counts = np.empty((SELECT_BINS, 4), np.int32)  # neighbours often share a bin, and would wait for each other
    counts.fill(0)
    for i in range(len(values)):
        counts[bins[i], i & 3] += 1
    lower, upper = (len(values) - 1) // 2, len(values) // 2
    first, last, before, passed = 0, -1, 0, 0
    while passed <= upper:
        last += 1
        if passed <= lower:
            first, before = last, passed
        passed += counts[last, 0] + counts[last, 1] + counts[last, 2] + counts[last, 3]
    found, first_bin, further_bins = np.uint64(0), np.uint8(first), np.uint8(last - first)
    for i in range(len(values)):
        values[found] = values[i]
        found += np.uint64(np.uint8(bins[i] - first_bin) <= further_bins)
    candidates = values[: passed - before]
    return _select(candidates, lower - before) / 2 + _select(candidates, upper - before) / 2


@subroutine
def _select(values: np.ndarray, rank: int) -> float:
    """The value of a rank, by Hoare's partitions, in place."""
    left, right = 0, len(values) - 1
    while left < right:
        pivot, i, j = values[rank], left, right
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        if j < rank:
            left = i
        if rank < i:
            right = j
    return values[rank]
