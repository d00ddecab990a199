"""Separable filters on 3D arrays. scipy's equivalents use one core and would dominate the run time."""

import numpy as np
from numba import prange
from numpy.typing import ArrayLike

from .compiled import kernel, parallel_kernel


def gaussian(array: np.ndarray, sigma: ArrayLike) -> np.ndarray:
    """Blur to float32, with ``sigma`` in voxels for each axis. Edges continue outwards."""
    result = np.ascontiguousarray(array, np.float32)
    for axis, width in enumerate(np.broadcast_to(sigma, 3)):
        radius = int(3 * width + 0.5)
        if radius and array.shape[axis] > 1:
            taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
            result = _filter_axis(result, (taps / taps.sum()).astype(np.float32), axis, False)
    return result.copy() if result is array else result


def masked_gaussian(array: np.ndarray, mask: np.ndarray, sigma: ArrayLike, *, empty: float = 0.0) -> np.ndarray:
    """Blur using only the voxels of a mask. Far from the mask the result fades to ``empty``."""
    trace = np.float32(1e-4)
    total = gaussian(array * mask, sigma)
    total += trace * np.float32(empty)
    total /= gaussian(mask, sigma) + trace
    return total


def distance_to(mask: np.ndarray, spacing_mm: ArrayLike, limit_mm: float) -> np.ndarray:
    """Euclidean millimetres from each voxel to the nearest voxel of a mask, capped at a limit."""
    squared = np.ascontiguousarray(np.where(mask, np.float32(0), np.float32(limit_mm**2)))
    for axis, step in enumerate(np.broadcast_to(spacing_mm, 3)):
        radius = min(int(limit_mm / step), mask.shape[axis] - 1)
        if radius:
            costs = (np.arange(-radius, radius + 1) * step) ** 2
            squared = _filter_axis(squared, costs.astype(np.float32), axis, True)
    return np.sqrt(squared, out=squared)


def dilated(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Grow a mask by a ball."""
    return distance_to(mask, spacing_mm, radius_mm + 0.01) <= radius_mm + 0.001


def eroded(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Shrink a mask by a ball. The array's edge is no border."""
    return ~dilated(~mask, spacing_mm, radius_mm)


def closed(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Fill the gaps and dents that a ball cannot enter."""
    return eroded(dilated(mask, spacing_mm, radius_mm), spacing_mm, radius_mm)


def opened(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Remove the parts that cannot hold a ball."""
    return dilated(eroded(mask, spacing_mm, radius_mm), spacing_mm, radius_mm)


def block_mean(array: np.ndarray, factors: ArrayLike) -> np.ndarray:
    """Means of whole-voxel blocks as float32, on the grid of ``Geometry.scaled(factors)``."""
    sizes = np.asarray(factors, np.int64)
    means = np.zeros(-(-np.array(array.shape) // sizes), np.float32)
    _block_mean(np.ascontiguousarray(array, np.float32), sizes, means)
    return means


def block_repeat(array: np.ndarray, factors: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Give every voxel of ``shape`` the value of its block."""
    for axis in (2, 1, 0):
        array = np.take(array, np.arange(shape[axis]) // np.asarray(factors)[axis], axis)
    return array


@parallel_kernel
def _filter_axis(array: np.ndarray, taps: np.ndarray, axis: int, least_sum: bool) -> np.ndarray:
    """Along one axis: the weighted sum of neighbours or, with ``least_sum``, the least of neighbour plus tap."""
    result = np.empty_like(array)
    for z in prange(array.shape[0]):
        _filter_slice(array, taps, axis, least_sum, np.int64(z), result[z])
    return result


@kernel
def _filter_slice(array: np.ndarray, taps: np.ndarray, axis: int, least_sum: bool, z: int, result: np.ndarray) -> None:
    depth, height, width = array.shape
    radius = len(taps) // 2
    padded = np.empty(width + 2 * radius, np.float32)
    for y in range(height):
        row = result[y]
        row[:] = np.inf if least_sum else 0
        if axis == 2:
            padded[:radius] = array[z, y, 0]
            padded[radius + width :] = array[z, y, -1]
            middle = padded[radius:]
            for x in range(width):
                middle[x] = array[z, y, x]
        for k in range(len(taps)):
            tap = taps[k]
            if axis == 0:
                source = array[min(max(z + k - radius, 0), depth - 1), y]
            elif axis == 1:
                source = array[z, min(max(y + k - radius, 0), height - 1)]
            else:
                source = padded[k:]
            if least_sum:
                for x in range(width):
                    candidate = source[x] + tap
                    row[x] = candidate if candidate < row[x] else row[x]
            else:
                for x in range(width):
                    row[x] += tap * source[x]


@parallel_kernel
def _block_mean(array: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> None:
    for block_z in prange(means.shape[0]):
        for block_y in range(means.shape[1]):
            rows = range(block_y * sizes[1], min((block_y + 1) * sizes[1], array.shape[1]))
            slices = range(block_z * sizes[0], min((block_z + 1) * sizes[0], array.shape[0]))
            for block_x in range(means.shape[2]):
                total, count = 0.0, 0
                for z in slices:
                    for y in rows:
                        for x in range(block_x * sizes[2], min((block_x + 1) * sizes[2], array.shape[2])):
                            total += array[z, y, x]
                            count += 1
                means[block_z, block_y, block_x] = total / count
