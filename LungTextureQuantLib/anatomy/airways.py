"""Following the airway tree from the trachea without leaking into the lung.

The limits here are heuristics, with no published source.
"""

import heapq

import numpy as np

from ..core.compiled import kernel

ABOVE_AIR_HU = (170.0, 140.0, 110.0, 80.0, 50.0, 25.0)
"""Lumen thresholds to try, most generous first. A thin bronchus reads well above air."""
WALL_ABOVE_AIR_HU = 300.0
MAX_CHORD_MM = 45.0
MAX_CALIBRE_MM = 0.75 * MAX_CHORD_MM
MAX_WIDENING = 1.3
WIDENING_SLACK_MM = 2.0
"""A bronchus is narrower than slack + widening × the bottleneck on the way to it."""
MAX_BRANCH_ML = 45.0
"""More than this beyond the trachea is a leak, whatever its shape."""
RAYS = np.array([ray for ray in np.ndindex(3, 3, 3) if ray > (1, 1, 1)]) - 1


def grow_airways(hu: np.ndarray, trachea: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The lumen connected to the trachea.

    A voxel's calibre is the median of 13 wall-to-wall chords through it. Bronchi only narrow, so a voxel much
    wider than the narrowest point on the best way to it is lung, even if emphysema has made it as dark as air.

    Args:
        hu: Lightly smoothed, float32.
        trachea: Its lumen, or part of it.
    """
    if not trachea.any():
        return trachea
    air = float(np.median(hu[trachea]))
    seeds = np.argwhere(trachea & (hu <= air))
    limit = np.count_nonzero(trachea) + int(2 * MAX_BRANCH_ML * 1000 / spacing_mm.prod())
    for margin in ABOVE_AIR_HU:
        tree, count = _grow(hu, seeds, spacing_mm, air + margin, air + WALL_ABOVE_AIR_HU, limit)
        if count < limit:
            return tree | trachea
    return trachea


@kernel
def _calibre(hu: np.ndarray, z: int, y: int, x: int, spacing: np.ndarray, wall: float, chords: np.ndarray) -> float:
    for ray in range(len(RAYS)):
        dz, dy, dx = RAYS[ray]
        step = np.sqrt((dz * spacing[0]) ** 2 + (dy * spacing[1]) ** 2 + (dx * spacing[2]) ** 2)
        chord = step
        for sign in (-1, 1):
            k, j, i = z + sign * dz, y + sign * dy, x + sign * dx
            while chord < MAX_CHORD_MM and _inside(hu, k, j, i) and hu[k, j, i] < wall:
                chord += step
                k, j, i = k + sign * dz, j + sign * dy, i + sign * dx
        chords[ray] = chord
    chords.sort()
    return chords[len(chords) // 2]


@kernel
def _inside(array: np.ndarray, z: int, y: int, x: int) -> bool:
    return 0 <= z < array.shape[0] and 0 <= y < array.shape[1] and 0 <= x < array.shape[2]


@kernel
def _grow(
    hu: np.ndarray, seeds: np.ndarray, spacing: np.ndarray, lumen: float, wall: float, limit: int
) -> tuple[np.ndarray, int]:
    """Flood along the widest ways first, so that each voxel is reached with its largest bottleneck."""
    seen = np.zeros(hu.shape, np.bool_)
    tree = np.zeros(hu.shape, np.bool_)
    chords = np.empty(len(RAYS))
    front = [(-_calibre(hu, s[0], s[1], s[2], spacing, wall, chords), s[0], s[1], s[2]) for s in seeds]
    heapq.heapify(front)
    for seed in seeds:
        seen[seed[0], seed[1], seed[2]] = True
    count = 0
    while front and count < limit:
        negated_bottleneck, z, y, x = heapq.heappop(front)
        tree[z, y, x] = True
        count += 1
        for dz, dy, dx in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)):
            k, j, i = z + dz, y + dy, x + dx
            if _inside(hu, k, j, i) and not seen[k, j, i] and hu[k, j, i] < lumen:
                seen[k, j, i] = True
                calibre = _calibre(hu, k, j, i, spacing, wall, chords)
                if calibre < min(WIDENING_SLACK_MM - MAX_WIDENING * negated_bottleneck, MAX_CALIBRE_MM):
                    heapq.heappush(front, (max(negated_bottleneck, -calibre), k, j, i))
    return tree, count
