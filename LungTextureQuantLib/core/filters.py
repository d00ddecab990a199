"""Separable filters on 3D arrays. scipy's equivalents use one core and would dominate the run time.

Arrays have axes (z, y, x), and so have spacings, widths and factors. An infinite spacing along an axis keeps a
distance or a ball from reaching along it, so ``(np.inf, 0.7, 0.7)`` works slice by slice.
"""

from collections.abc import Callable, Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .compiled import inlined, kernel, subroutine
from .geometry import bounding_box
from .threads import Span, run_in_spans

SLAB_VOXELS = 2**24
CACHED_VOXELS = 2**17
RUN_VOXELS = 2048
"""Filtered at a time, so that they stay in the processor's first cache."""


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


def slice_by_slice(compute: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """``compute(*arrays)`` for a few slices at a time, so that its temporaries stay in the processor's cache.

    The arrays and the result share their first axis, and each slice of the result depends on that slice alone.
    """
    first = compute(*(array[:1] for array in arrays))
    result = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)
    result[:1] = first
    size = max(CACHED_VOXELS // max(first.size, 1), 1)

    def fill(span: Span) -> None:
        for start in range(1 + size * span[0], 1 + size * span[1], size):
            result[start : start + size] = compute(*(array[start : start + size] for array in arrays))

    run_in_spans(fill, -(-(len(result) - 1) // size))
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

    reach = ((radius_mm + 0.01) / np.broadcast_to(spacing_mm, 3)).astype(int)
    dilated = np.zeros(mask.shape, bool)
    if mask.any():
        box = bounding_box(mask, reach)
        dilated[box] = in_slabs(grown, mask[box], reach=int(reach[0]))
    return dilated


def binary_erosion(mask: np.ndarray, spacing_mm: ArrayLike, radius_mm: float) -> np.ndarray:
    """Shrink a mask by a ball. The array's edge is no border.

    ``mask`` and the result are boolean, with axes (z, y, x). ``spacing_mm`` is one number or one for each axis.
    """
    eroded = np.zeros(mask.shape, bool)
    if mask.any():
        box = bounding_box(mask, 1)
        eroded[box] = ~binary_dilation(~mask[box], spacing_mm, radius_mm)
    return eroded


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


def spread_maximum(array: np.ndarray, axes: Iterable[int]) -> np.ndarray:
    """The greatest of each voxel and its two neighbours along each axis in turn, far sooner than scipy's filter."""
    values = np.ascontiguousarray(array.view(np.uint8) if array.dtype == bool else array)
    for axis in axes:
        if (length := values.shape[axis]) < 2 or not values.size:
            values = values.copy()
            continue
        step = prod(values.shape[axis + 1 :])
        flat, spread = values.ravel(), np.empty(values.size, values.dtype)  # flat, as a row is too short to be quick
        inner = spread[step:-step]
        np.maximum(np.maximum(flat[: -2 * step], flat[2 * step :], out=inner), flat[step:-step], out=inner)
        lines, spread_lines = flat.reshape(-1, length, step), spread.reshape(-1, length, step)
        for end, neighbour in ((0, 1), (-1, -2)):
            np.maximum(lines[:, end], lines[:, neighbour], out=spread_lines[:, end])
        values = spread.reshape(values.shape)
    return values.view(array.dtype)


def block_mean(array: np.ndarray, factors: ArrayLike) -> np.ndarray:
    """Means of whole-voxel blocks as float32, on the grid of ``Geometry.scaled(factors)``.

    ``factors`` are a block's voxels along (z, y, x). The result has shape ``ceil(array.shape / factors)``, and a
    block at the far edge is the mean of the voxels that it has.
    """
    sizes = np.asarray(factors, np.int64)
    if (sizes == 1).all():
        return array.astype(np.float32, order="C")
    means = np.zeros(-(-np.array(array.shape) // sizes), np.float32)
    values = np.ascontiguousarray(array, array.dtype if array.dtype in (bool, np.int16) else np.float32)
    run_in_spans(_block_mean, len(means), values, sizes, means)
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
    run_in_spans(_filter_slices, len(array), array, result, *taps_and_rule)
    return result


@kernel
def _filter_slices(
    span: Span,
    array: np.ndarray,
    result: np.ndarray,
    along_z: np.ndarray,
    along_y: np.ndarray,
    along_x: np.ndarray,
    least: bool,
) -> None:
    """Along each axis in turn: the weighted sum of neighbours or, with ``least``, the least of neighbour plus tap.

    Slices are padded and taken as flat, since a row is too short for vector instructions to pay.
    """
    depth, height, width = array.shape
    above, beside = len(along_y) // 2, len(along_x) // 2
    area, wide = height * width, width + 2 * beside
    plane = np.empty(max((height + 2 * above) * width, height * wide), np.float32)
    padded = np.empty(height * wide + 2 * beside, np.float32)
    starts = np.empty(max(len(along_z), len(along_y), len(along_x)), np.int64)
    for z in range(*span):
        flat = result.reshape(result.size)[z * area : (z + 1) * area]
        for k in range(len(along_z)):
            starts[k] = min(max(z + k - len(along_z) // 2, 0), depth - 1) * area
        _combine(array.reshape(array.size), starts, along_z, least, plane[above * width : above * width + area])

        for y in range(above):
            _copy(plane, above * width, plane, y * width, width)
            _copy(plane, (above + height - 1) * width, plane, (above + height + y) * width, width)
        for k in range(len(along_y)):
            starts[k] = k * width
        _combine(plane, starts, along_y, least, flat)

        for y in range(height):
            _copy(flat, y * width, padded, y * wide + beside, width)
            for k in range(beside):
                padded[y * wide + k], padded[(y + 1) * wide - 1 - k] = flat[y * width], flat[(y + 1) * width - 1]
        for k in range(len(along_x)):
            starts[k] = k
        _combine(padded, starts, along_x, least, plane[: height * wide - 2 * beside])
        for y in range(height):
            _copy(plane, y * wide, flat, y * width, width)


@subroutine
def _copy(source: np.ndarray, start: int, target: np.ndarray, to: int, count: int) -> None:
    for n in range(np.uint64(count)):  # unsigned indices skip the test for negative ones
        target[np.uint64(to) + n] = source[np.uint64(start) + n]


@subroutine
def _combine(source: np.ndarray, starts: np.ndarray, taps: np.ndarray, least: bool, out: np.ndarray) -> None:
    """Tap ``k`` applies to ``source[starts[k]:]``. After the first, of an odd number, they are taken two at a time."""
    for first in range(0, len(out), RUN_VOXELS):
        run = out[first : first + RUN_VOXELS]
        one, tap = source[starts[0] + first :], taps[0]
        for n in range(len(run)):
            run[n] = one[n] + tap if least else one[n] * tap
        for k in range(1, len(taps), 2):
            one, tap = source[starts[k] + first :], taps[k]
            other, next_tap = source[starts[k + 1] + first :], taps[k + 1]
            if least:
                for n in range(len(run)):
                    run[n] = _lesser(other[n] + next_tap, _lesser(one[n] + tap, run[n]))
            else:
                for n in range(len(run)):
                    run[n] = run[n] + tap * one[n] + next_tap * other[n]


@inlined
def _lesser(one: np.float32, other: np.float32) -> np.float32:
    return one if one < other else other


@kernel
def _block_mean(span: Span, array: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> None:
    depth, height, width = array.shape
    deep, down, across = sizes[0], sizes[1], sizes[2]
    columns = np.empty(width)
    for block_z in range(*span):
        first, last = block_z * deep, min((block_z + 1) * deep, depth)
        for block_y in range(means.shape[1]):
            top, bottom = block_y * down, min((block_y + 1) * down, height)
            columns.fill(0)
            for z in range(first, last):
                for y in range(top, bottom):
                    for x in range(width):
                        columns[x] += array[z, y, x]
            used = 0
            for x in range(width):
                used += columns[x] != 0
            for block_x in range(means.shape[2] if used else 0):  # most rows of a mask are empty, and stay 0
                left, right = block_x * across, min((block_x + 1) * across, width)
                total = 0.0
                for x in range(np.uint64(left), np.uint64(right)):
                    total += columns[x]
                means[block_z, block_y, block_x] = total / ((last - first) * (bottom - top) * (right - left))
