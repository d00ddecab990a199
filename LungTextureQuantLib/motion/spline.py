"""Cubic B-spline vector fields, evaluated at chosen voxels of a grid.

Positions and vectors are millimetres along the array axes, from the grid's first voxel.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import prange

from ..core.compiled import kernel, parallel_kernel


class Samples(NamedTuple):
    """Voxels of a grid in array order, with the spline's weights along each axis.

    Attributes:
        voxels: N × 3 indices.
        slice_starts: Where each slice's voxels begin in that list, and where the last slice's end.
        first_knot: For each index along any axis, the first of its four knots.
        weights: And those knots' weights.
    """

    voxels: np.ndarray
    slice_starts: np.ndarray
    first_knot: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Spline:
    """Coefficients of shape (z, y, x, 3). Knot ``k`` stands at ``(k - 1) * knot_mm``."""

    coefficients: np.ndarray
    knot_mm: float

    @classmethod
    def zero(cls, extent_mm: np.ndarray, knot_mm: float) -> "Spline":
        """The field that moves nothing, from the origin to ``extent_mm`` along (z, y, x), with knots ``knot_mm``
        apart.
        """
        return cls(np.zeros((*(np.floor(extent_mm / knot_mm).astype(int) + 4), 3), np.float32), knot_mm)

    def knots_mm(self) -> np.ndarray:
        """Each knot's position in millimetres from the origin, with shape (z, y, x, 3)."""
        return (np.moveaxis(np.indices(self.coefficients.shape[:3]), 0, -1) - 1) * self.knot_mm

    def with_coefficients(self, coefficients: np.ndarray) -> "Spline":
        """The spline on the same knots with other coefficients, of shape (z, y, x, 3) and in millimetres."""
        return Spline(np.ascontiguousarray(coefficients, np.float32), self.knot_mm)

    def subdivided(self, extent_mm: np.ndarray) -> "Spline":
        """The same field with knots half as far apart."""
        finer = Spline.zero(extent_mm, self.knot_mm / 2)
        values = self.coefficients
        for axis, count in enumerate(finer.coefficients.shape[:3]):
            old = np.moveaxis(values, axis, 0)
            new = np.empty((2 * len(old) - 3, *old.shape[1:]), np.float32)
            new[::2] = (old[:-1] + old[1:]) / 2
            new[1::2] = (old[:-2] + 6 * old[1:-1] + old[2:]) / 8
            values = np.moveaxis(new[:count], 0, axis)
        return Spline(np.ascontiguousarray(values), finer.knot_mm)

    def samples(self, mask: np.ndarray, voxel_mm: float) -> Samples:
        """Prepare to evaluate the field at the true voxels of a (z, y, x) mask, whose voxels are cubes of
        ``voxel_mm``.
        """
        place = np.arange(max(mask.shape)) * voxel_mm / self.knot_mm
        t = place % 1
        weights = np.stack([(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3], 1) / 6
        starts = np.concatenate([[0], np.cumsum(np.count_nonzero(mask, axis=(1, 2)))])
        return Samples(_listed(mask, starts), starts, place.astype(np.int64), weights.astype(np.float32))

    def at(self, samples: Samples) -> np.ndarray:
        """The field's N × 3 vectors.

        They are millimetres along (z, y, x), in the mask's C order.
        """
        return _evaluate(self.coefficients, *samples)

    def on_grid(self, shape: tuple[int, ...], voxel_mm: float) -> np.ndarray:
        """The field in millimetres at every voxel of a (z, y, x) grid from the origin, with shape (*shape, 3)."""
        return self.at(self.samples(np.ones(shape, bool), voxel_mm)).reshape(*shape, 3)

    def spread(self, samples: Samples, forces: np.ndarray) -> np.ndarray:
        """The transpose of ``at``: from a gradient by the samples' vectors to one by the coefficients.

        ``forces`` has shape (N, 3), and the result has the coefficients' shape.
        """
        gradient = np.zeros_like(self.coefficients)
        _spread(forces, *samples, gradient)
        return gradient


@kernel
def _interleaved(turn: int, count: int) -> int:
    """Even slices, then odd ones, so that each thread gets wide and narrow parts of the lungs alike."""
    evens = (count + 1) // 2
    return 2 * turn if turn < evens else 2 * (turn - evens) + 1


@parallel_kernel
def _listed(mask: np.ndarray, starts: np.ndarray) -> np.ndarray:
    voxels = np.empty((starts[-1], 3), np.int16)
    for z in prange(mask.shape[0]):
        n = starts[z]
        for y in range(mask.shape[1]):
            for x in range(mask.shape[2]):
                if mask[z, y, x]:
                    voxels[n, 0], voxels[n, 1], voxels[n, 2] = z, y, x
                    n += 1
    return voxels


@parallel_kernel
def _evaluate(
    coefficients: np.ndarray, voxels: np.ndarray, starts: np.ndarray, first: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    vectors = np.empty((len(voxels), 3), np.float32)
    rows, width = coefficients.shape[1], coefficients.shape[2] * 3
    flat = coefficients.reshape(coefficients.shape[0], rows, width)
    slices = len(starts) - 1
    for turn in prange(slices):
        z = _interleaved(np.int64(turn), slices)
        plane, row = np.empty((rows, width), np.float32), np.empty(width, np.float32)
        k, w = first[z], weights[z]
        for j in range(rows):
            for i in range(width):
                plane[j, i] = (
                    w[0] * flat[k, j, i]
                    + w[1] * flat[k + 1, j, i]
                    + w[2] * flat[k + 2, j, i]
                    + w[3] * flat[k + 3, j, i]
                )
        y = -1
        for n in range(starts[z], starts[z + 1]):
            if voxels[n, 1] != y:
                y = voxels[n, 1]
                k, w = first[y], weights[y]
                for i in range(width):
                    row[i] = (
                        w[0] * plane[k, i] + w[1] * plane[k + 1, i] + w[2] * plane[k + 2, i] + w[3] * plane[k + 3, i]
                    )
            x = voxels[n, 2]
            for c in range(3):
                i = 3 * first[x] + c
                vectors[n, c] = (
                    weights[x, 0] * row[i]
                    + weights[x, 1] * row[i + 3]
                    + weights[x, 2] * row[i + 6]
                    + weights[x, 3] * row[i + 9]
                )
    return vectors


@parallel_kernel
def _spread(
    forces: np.ndarray,
    voxels: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
) -> None:
    rows, width = gradient.shape[1], gradient.shape[2] * 3
    slices = len(starts) - 1
    planes = np.empty((slices, rows, width), np.float32)
    for turn in prange(slices):
        z = _interleaved(np.int64(turn), slices)
        plane, row = planes[z], np.empty(width, np.float32)
        plane.fill(0)
        row.fill(0)
        for n in range(starts[z], starts[z + 1]):
            y, x = voxels[n, 1], voxels[n, 2]
            for k in range(4):
                for c in range(3):
                    row[3 * (first[x] + k) + c] += weights[x, k] * forces[n, c]
            if n + 1 == starts[z + 1] or voxels[n + 1, 1] != y:
                for k in range(4):
                    target, weight = plane[first[y] + k], weights[y, k]
                    for i in range(width):
                        target[i] += weight * row[i]
                row.fill(0)
    flat = gradient.reshape(gradient.shape[0], rows, width)
    for j in prange(rows):
        for z in range(slices):
            for k in range(4):
                target, weight = flat[first[z] + k, j], weights[z, k]
                for i in range(width):
                    target[i] += weight * planes[z, j, i]
