"""Scoring lobes against points on fissures, which a model marked on sagittal slices before the method existed."""

import csv
from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy.spatial import KDTree

from LungTextureQuantLib.core.filters import binary_dilation, gaussian
from Testing.support.data import CHECKOUT

UNDIVIDED = 6
"""Right lung without a lobe. It can border on the lower lobe."""
LOBES_BESIDE = {1: ((1, 2, UNDIVIDED), (3,)), 2: ((1,), (2,)), 3: ((4,), (5,))}
"""For each fissure, the lobes above it and below it."""
OFFSET_MM = 7


def marked_lines(name):
    """Each line's fissure, and its points in LPS mm from front to back."""
    with (CHECKOUT / "Testing/real_ct/fissure_points.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["scan"] == name]
    for (fissure, _), own in groupby(rows, lambda row: (int(row["fissure"]), row["line"])):
        yield fissure, np.array([[float(row[key]) for key in ("l_mm", "p_mm", "s_mm")] for row in own])


def score_lobes(name, lobes, lungs):
    """Each point's mm to its boundary, and whether those 7 mm off it, in the lungs, are in the correct lobe.

    Where the boundary is withheld, the distance is infinite and the lobes count as wrong.
    """
    labels = lobes.with_array(np.where((lungs.array == 1) & (lobes.array == 0), np.uint8(UNDIVIDED), lobes.array))
    distances, hits, trees = [], [], {}
    for fissure, points in marked_lines(name):
        above, below = LOBES_BESIDE[fissure]
        if fissure not in trees:
            trees[fissure] = KDTree(_faces_mm(labels, above, below))
        distances += trees[fissure].query(points)[0].tolist()
        along = np.gradient(points, axis=0)
        upwards = np.cross((1, 0, 0), along / np.linalg.norm(along, axis=1, keepdims=True))
        for sign, expected in ((1, above), (-1, below)):
            indices = tuple(np.rint(lobes.geometry.indices_at(points + sign * OFFSET_MM * upwards)).astype(int).T)
            hits += np.isin(lobes.array[indices][lungs.array[indices] > 0], expected).tolist()
    return np.array(distances), np.array(hits)


def _faces_mm(lobes, above, below):
    first, second = (np.isin(np.arange(UNDIVIDED + 1), own)[lobes.array] for own in (above, below))
    faces = []
    for axis in range(3):
        meets = (first & np.roll(second, -1, axis)) | (second & np.roll(first, -1, axis))
        faces.append(np.transpose(np.unravel_index(np.flatnonzero(meets), meets.shape)) + np.eye(3)[axis] / 2)
    return lobes.geometry.points_at(np.concatenate(faces))


def averaged_to(hu, slice_mm):
    """Each new slice is the mean of the scan over its width."""
    grid = hu.geometry.with_spacing((slice_mm, *hu.geometry.spacing_mm[1:]))
    edges = np.arange(grid.shape[0] + 1) * slice_mm / hu.geometry.spacing_mm[0]
    covered = (edges[:, None] - np.arange(len(hu.array))).clip(0, 1)
    weights = np.diff(covered, axis=0).astype(np.float32)
    means = np.tensordot(weights / weights.sum(axis=1, keepdims=True), hu.array, 1)
    return type(hu)(np.rint(means).astype(np.int16), grid)


def erase_fissure(hu, lung, part):
    """Within 3 mm of a part of an oblique fissure, put lung from beside it, which has the same noise and no fissure.

    That lung is taken from across the fissure, since a shift along z would only move its steep parts a little.
    It is the darkest of four, so that the gap between the vessels stays, as it does at a real hole in a fissure.
    """
    spacing_mm = hu.geometry.spacing_mm
    band = np.argwhere(binary_dilation(part, spacing_mm, 3) & lung)
    shifts = np.rint(np.outer((-12, -8, 8, 12), (0.6, -0.8, 0)) / spacing_mm).astype(int)
    sources = (band + shifts[:, None]).clip(0, np.array(lung.shape) - 1)
    darkest = gaussian(hu.array, 2 / spacing_mm)[tuple(sources.T)].argmin(axis=1)
    erased = hu.array.copy()
    erased[tuple(band.T)] = hu.array[tuple(sources[darkest, np.arange(len(band))].T)]
    return hu.with_array(erased)


def lose_lobe(hu, lobes, vessels, lobe, collapsed_mm=0):
    """The scan, mask and vessels of one lung without a lobe. The others stretch to 85 % of the lung's volume.

    A collapsed lobe stays in the mask, as an airless layer of this thickness on its neighbours.
    """
    spacing_mm, lung = hu.geometry.spacing_mm, lobes > 0
    lost = binary_dilation(lobes == lobe, spacing_mm, 2) & lung
    kept = lung & ~lost
    stretch = max(0.85 * np.count_nonzero(lung) / np.count_nonzero(kept), 1) ** np.array([[0.5], [0.4], [0.1]])
    grid = replace(hu.geometry, steps_mm=hu.geometry.steps_mm * stretch)
    mask = binary_dilation(kept, spacing_mm, collapsed_mm) & lung if collapsed_mm else kept
    return type(hu)(np.where(lost, np.int16(30), hu.array), grid), mask, vessels * kept
