"""Blurring and resampling in one pass, between grids with the same directions."""

import numpy as np
from numpy.typing import ArrayLike

from .compiled import kernel
from .geometry import Geometry
from .threads import Span, run_in_spans
from .volume import Volume


def places_on(grid: Geometry, other: Geometry) -> list[np.ndarray]:
    """For each axis, the continuous indices in ``other`` of the grid's voxels. Its edge continues outwards."""
    first, step = other.indices_at(grid.origin_mm), grid.spacing_mm / other.spacing_mm
    return [
        (first[axis] + step[axis] * np.arange(grid.shape[axis])).round(6).clip(0, other.shape[axis] - 1)
        for axis in range(3)
    ]


def nearest_onto(volume: Volume, grid: Geometry) -> np.ndarray:
    array = volume.array
    for axis, places in enumerate(places_on(grid, volume.geometry)):
        array = np.take(array, (places + 0.5).astype(int), axis)
    return array


def blurred_onto(volume: Volume, grid: Geometry, sigma_mm: ArrayLike, cap: float = np.inf) -> np.ndarray:
    """A float32 Gaussian mean around each voxel of the grid, with values above ``cap`` lowered to it.

    Where ``sigma_mm`` is under about half a voxel, this is linear interpolation.
    """
    source, tables = volume.geometry, []
    sigmas = np.broadcast_to(sigma_mm, 3) / source.spacing_mm
    for places, sigma, size in zip(places_on(grid, source), sigmas, source.shape, strict=True):
        reach = max(int(np.ceil(2.7 * sigma)), 1)
        indices = places.astype(int)[:, None] + np.arange(1 - reach, reach + 1)
        offsets = np.abs(indices - places[:, None])
        weights = np.exp(-0.5 * (offsets / sigma) ** 2) if sigma > 0.42 else np.maximum(1 - offsets, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        tables += [indices.clip(0, size - 1).astype(np.uint64), weights.astype(np.float32)]
    array = volume.array if volume.array.dtype == np.int16 else volume.array.astype(np.float32, copy=False)
    result = np.empty(grid.shape, np.float32)
    run_in_spans(_regrid, len(result), np.ascontiguousarray(array), np.float32(cap), tables, result)
    return result


def _regrid(span: Span, array: np.ndarray, cap: np.float32, tables: list[np.ndarray], result: np.ndarray) -> None:
    """``tables`` has each axis's sources and weights. Only the first pass is compiled for each type of voxel."""
    plane = np.empty(array.shape[1:], np.float32)
    for z in range(*span):
        _mix_slices(array.reshape(len(array), -1), cap, tables[0][z], tables[1][z], plane.ravel())
        _regrid_plane(plane, *tables[2:], result[z])


@kernel
def _mix_slices(slices: np.ndarray, cap: np.float32, sources: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out.fill(0)
    for k in range(len(sources)):
        source, weight = slices[sources[k]], weights[k]
        if weight > 0:
            for i in range(len(out)):
                value = np.float32(source[i])
                out[i] += weight * (value if value < cap else cap)


@kernel
def _regrid_plane(
    plane: np.ndarray, from_y: np.ndarray, by_y: np.ndarray, from_x: np.ndarray, by_x: np.ndarray, out: np.ndarray
) -> None:
    """Rows are mixed and turned into columns, twice."""
    for sources, weights, turned in (
        (from_y, by_y, np.empty((plane.shape[1], len(out)), np.float32)),
        (from_x, by_x, out),
    ):
        mixed = np.empty((len(sources), plane.shape[1]), np.float32)
        for y in range(len(sources)):
            row = mixed[y]
            row.fill(0)
            for k in range(sources.shape[1]):
                source, weight = plane[sources[y, k]], weights[y, k]
                for x in range(len(row)):
                    row[x] += weight * source[x]
        for y in range(turned.shape[0]):
            for x in range(turned.shape[1]):
                turned[y, x] = mixed[x, y]
        plane = turned
