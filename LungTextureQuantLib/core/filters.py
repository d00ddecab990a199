"""Separable filters on 3D arrays. scipy's equivalents use one core and would dominate the run time.

Arrays have axes (z, y, x), and so have spacings, widths and factors. An infinite spacing along an axis keeps a
distance or a ball from reaching along it, so ``(np.inf, 0.7, 0.7)`` works slice by slice.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import prange
from numpy.typing import ArrayLike

from .compiled import inlined, kernel, parallel_kernel

SLAB_VOXELS = 2**24


def in_slabs(compute: Callable[..., np.ndarray], *arrays: np.ndarray, reach: int = 0) -> np.ndarray:
    """``compute(*arrays)`` with small temporaries, if each slice of its result depends on those within reach alone.

    The arrays and the result share their first axis, z. ``reach`` is in slices.
    """
    depth, size = len(arrays[0]), max(SLAB_VOXELS // max(arrays[0][:1].size, 1), 6 * reach, 1)
    if depth <= size + reach:
        return compute(*arrays)
    for start in range(0, depth, size):
        first = max(start - reach, 0)
        slab = compute(*(array[first : start + size + reach] for array in arrays))
        if not start:
            result = np.empty((depth, *slab.shape[1:]), slab.dtype)
        result[start : start + size] = slab[start - first :][:size]
    return result


def gaussian(array: np.ndarray, sigma: ArrayLike) -> np.ndarray:
    """Blur to float32, with ``sigma`` in voxels for each axis. Edges continue outwards.

    ``array`` and the result have shape (z, y, x). ``sigma`` is one standard deviation or three, and 0 leaves an
    axis alone. The kernel ends at three standard deviations.
    """
    taps = _bells(sigma)
    if array.dtype == np.float32:
        return _blurred(array, taps)
    return in_slabs(lambda slab: _blurred(slab, taps), array, reach=len(taps[0]) // 2)


def masked_gaussian(array: np.ndarray, mask: np.ndarray, sigma: ArrayLike, *, empty: float = 0.0) -> np.ndarray:
    """Blur using only the voxels of a mask. Far from the mask the result fades to ``empty``.

    ``array``, ``mask`` and the float32 result have shape (z, y, x). The mask may hold weights. ``sigma`` is in
    voxels, as for ``gaussian``.
    """
    taps, trace = _bells(sigma), np.float32(1e-4)

    def blurred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        total = _blurred(values * weights, taps)
        total += trace * np.float32(empty)
        total /= _blurred(weights, taps) + trace
        return total

    return in_slabs(blurred, array, mask, reach=len(taps[0]) // 2)


def _bells(sigma: ArrayLike) -> list[np.ndarray]:
    taps = []
    for width in np.broadcast_to(sigma, 3):
        radius = int(3 * width + 0.5)
        bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(width, 1e-3)) ** 2)
        taps.append((bell / bell.sum()).astype(np.float32))
    return taps


def _blurred(array: np.ndarray, taps: list[np.ndarray]) -> np.ndarray:
    return _filter(np.ascontiguousarray(array, np.float32), *taps, False)


def distance_to(mask: np.ndarray, spacing_mm: ArrayLike, limit_mm: float) -> np.ndarray:
    """Euclidean millimetres from each voxel to the nearest voxel of a mask, capped at a limit.

    ``mask`` is boolean, with axes (z, y, x). The result is float32 of its shape, and 0 within the mask. The time
    grows with ``limit_mm``.
    """
    squared = _squared_distance(mask, spacing_mm, limit_mm)
    return np.sqrt(squared, out=squared)


def _squared_distance(mask: np.ndarray, spacing_mm: ArrayLike, limit_mm: float) -> np.ndarray:
    squared = np.multiply(~mask, np.float32(limit_mm**2), order="C")
    steps = np.broadcast_to(spacing_mm, 3)
    radii = [min(int(limit_mm / step), size - 1) for step, size in zip(steps, mask.shape, strict=True)]
    costs = [(np.arange(-r, r + 1) * step) ** 2 if r else np.zeros(1) for r, step in zip(radii, steps, strict=True)]
    return _filter(squared, *(cost.astype(np.float32) for cost in costs), True)


def binary_dilation(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Grow a mask by a ball.

    ``mask`` and the result are boolean, with axes (z, y, x). ``spacing_mm`` is one number or one for each axis.
    """

    def grown(slab: np.ndarray) -> np.ndarray:
        return _squared_distance(slab, spacing_mm, radius_mm + 0.01) <= (radius_mm + 0.001) ** 2

    return in_slabs(grown, mask, reach=int((radius_mm + 0.01) / np.broadcast_to(spacing_mm, 3)[0]))


def binary_erosion(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Shrink a mask by a ball. The array's edge is no border.

    ``mask`` and the result are boolean, with axes (z, y, x). ``spacing_mm`` is one number or one for each axis.
    """
    return ~binary_dilation(~mask, spacing_mm, radius_mm)


def binary_closing(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Fill the gaps and dents that a ball cannot enter.

    ``mask`` and the result are boolean, with axes (z, y, x). ``spacing_mm`` is one number or one for each axis.
    """
    return binary_erosion(binary_dilation(mask, spacing_mm, radius_mm), spacing_mm, radius_mm)


def binary_opening(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Remove the parts that cannot hold a ball.

    ``mask`` and the result are boolean, with axes (z, y, x). ``spacing_mm`` is one number or one for each axis.
    """
    return binary_dilation(binary_erosion(mask, spacing_mm, radius_mm), spacing_mm, radius_mm)


def block_mean(array: np.ndarray, factors: ArrayLike) -> np.ndarray:
    """Means of whole-voxel blocks as float32, on the grid of ``Geometry.scaled(factors)``.

    ``factors`` are a block's voxels along (z, y, x). The result has shape ``ceil(array.shape / factors)``, and a
    block at the far edge is the mean of the voxels that it has.
    """
    sizes = np.asarray(factors, np.int64)
    means = np.zeros(-(-np.array(array.shape) // sizes), np.float32)
    _block_mean(
        np.ascontiguousarray(array, array.dtype if array.dtype in (bool, np.int16) else np.float32), sizes, means
    )
    return means


def block_repeat(array: np.ndarray, factors: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Give every voxel of ``shape`` the value of its block.

    ``array`` holds one value a block, as from ``block_mean``. ``factors`` and ``shape`` are in voxels along (z,
    y, x).
    """
    for axis in (2, 1, 0):
        array = np.take(array, np.arange(shape[axis]) // np.asarray(factors)[axis], axis)
    return array


def _filter(array: np.ndarray, *taps_and_rule: Any) -> np.ndarray:
    result = np.empty_like(array)  # numpy asks for large memory pages, and numba does not
    _filter_slices(array, result, *taps_and_rule)
    return result


@parallel_kernel
def _filter_slices(
    array: np.ndarray, result: np.ndarray, along_z: np.ndarray, along_y: np.ndarray, along_x: np.ndarray, least: bool
) -> None:
    """Along each axis in turn: the weighted sum of neighbours or, with ``least``, the least of neighbour plus tap."""
    for z in prange(array.shape[0]):
        _filter_slice(array, np.int64(z), along_z, along_y, along_x, least, result[z])


@kernel
def _filter_slice(
    array: np.ndarray,
    z: int,
    along_z: np.ndarray,
    along_y: np.ndarray,
    along_x: np.ndarray,
    least: bool,
    out: np.ndarray,
) -> None:
    depth, height, width = array.shape
    plane, padded = np.empty((height, width), np.float32), np.empty(width + len(along_x), np.float32)
    border = len(along_x) // 2
    for y in range(height):
        for k in range(len(along_z)):
            _add(plane[y], array[min(max(z + k - len(along_z) // 2, 0), depth - 1), y], along_z[k], k == 0, least)
    row = padded[border : border + width]
    for y in range(height):
        for k in range(len(along_y)):
            _add(row, plane[min(max(y + k - len(along_y) // 2, 0), height - 1)], along_y[k], k == 0, least)
        for k in range(border):
            padded[k], padded[border + width + k] = row[0], row[-1]
        for k in range(len(along_x)):
            _add(out[y], padded[k:], along_x[k], k == 0, least)


@inlined
def _add(row: np.ndarray, source: np.ndarray, tap: np.float32, is_first: bool, least: bool) -> None:
    if is_first:
        for x in range(len(row)):
            row[x] = source[x] + tap if least else source[x] * tap
    elif least:
        for x in range(len(row)):
            candidate = source[x] + tap
            row[x] = candidate if candidate < row[x] else row[x]
    else:
        for x in range(len(row)):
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
