"""Reading both scans from the midway space.

A midway point ``x`` with half-displacement ``v`` is ``x - v`` in the fixed scan and ``x + v`` in the moving one.
All arrays share one isotropic grid, whose edge continues outwards. Vectors are millimetres along its axes.
"""

import numpy as np
from numba import prange

from ..core.compiled import kernel, parallel_kernel

CHUNK = 2048
ONE = np.float32(1)
ZERO = np.float32(0)


@kernel
def _cell(position: np.float32, size: int) -> tuple[int, np.float32, np.float32]:
    """The lower voxel, the fraction towards the next, and whether the position moves the value (1) or not (0)."""
    clamped = min(max(position, ZERO), np.float32(size - 1.001))
    index = int(clamped)
    return index, clamped - np.float32(index), ONE if clamped == position else ZERO


@kernel
def _value_and_slope(
    image: np.ndarray, z: np.float32, y: np.float32, x: np.float32
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    k, fz, free_z = _cell(z, image.shape[0])
    j, fy, free_y = _cell(y, image.shape[1])
    i, fx, free_x = _cell(x, image.shape[2])
    k0, j0, i0 = np.uint64(k), np.uint64(j), np.uint64(i)  # unsigned indices skip the test for negative ones
    k1, j1, i1 = np.uint64(k + 1), np.uint64(j + 1), np.uint64(i + 1)
    a, b, c, d = image[k0, j0, i0], image[k0, j1, i0], image[k1, j0, i0], image[k1, j1, i0]
    da, db, dc, dd = image[k0, j0, i1] - a, image[k0, j1, i1] - b, image[k1, j0, i1] - c, image[k1, j1, i1] - d
    a, b, c, d = a + fx * da, b + fx * db, c + fx * dc, d + fx * dd
    low, high = a + fy * (b - a), c + fy * (d - c)
    low_x, high_x = da + fy * (db - da), dc + fy * (dd - dc)
    slope_y = b - a + fz * (d - c - b + a)
    return low + fz * (high - low), free_z * (high - low), free_y * slope_y, free_x * (low_x + fz * (high_x - low_x))


@parallel_kernel
def sample(image: np.ndarray, voxels: np.ndarray, vectors: np.ndarray, per_mm: np.float32) -> np.ndarray:
    """Linear interpolation at ``voxels + vectors * per_mm``; ``per_mm`` is negative for the fixed scan.

    ``image`` has shape (z, y, x). ``voxels`` (indices) and ``vectors`` (mm) have shape (N, 3), and the result
    (N,).
    """
    values = np.empty(len(voxels), np.float32)
    for n in prange(len(voxels)):
        values[n] = _value_and_slope(
            image,
            np.float32(voxels[n, 0]) + vectors[n, 0] * per_mm,
            np.float32(voxels[n, 1]) + vectors[n, 1] * per_mm,
            np.float32(voxels[n, 2]) + vectors[n, 2] * per_mm,
        )[0]
    return values


@parallel_kernel
def warp(
    image: np.ndarray,
    scanned: np.ndarray,
    places: np.ndarray,
    at_z: np.ndarray,
    at_y: np.ndarray,
    at_x: np.ndarray,
    rounded: bool,
    values: np.ndarray,
    covered: np.ndarray,
) -> None:
    """Fill ``values`` and ``covered`` where the image was scanned. These arrays lie on the scans' own grids.

    Args:
        places: Shape (3, z, y, x), the image's indices that a coarse grid's voxels move to.
        at_z, at_y, at_x: The coarse grid's indices of the voxels to fill.
    """
    depth, height, width = image.shape
    for z in prange(len(at_z)):
        to_z, to_y, to_x = places[0], places[1], places[2]
        for y in range(len(at_y)):
            for x in range(len(at_x)):
                k = _value_and_slope(to_z, at_z[z], at_y[y], at_x[x])[0]
                j = _value_and_slope(to_y, at_z[z], at_y[y], at_x[x])[0]
                i = _value_and_slope(to_x, at_z[z], at_y[y], at_x[x])[0]
                is_inside = -0.5 <= k < depth - 0.5 and -0.5 <= j < height - 0.5 and -0.5 <= i < width - 0.5
                if is_inside and _value_and_slope(scanned, k, j, i)[0] == 1:
                    value = _value_and_slope(image, k, j, i)[0]
                    values[z, y, x], covered[z, y, x] = np.rint(value) if rounded else value, True


@parallel_kernel
def mismatch(
    fixed: np.ndarray, moving: np.ndarray, voxels: np.ndarray, half: np.ndarray, per_mm: np.float32, soft: np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """A robust difference of two images, and its gradient by each sample's half-displacement.

    The loss is ``r² / 2`` for small residuals and grows linearly past ``soft``. It is returned in parts to sum.

    The images have shape (z, y, x). ``voxels`` (indices), ``half`` (mm) and the gradient have shape (N, 3).
    """
    forces = np.empty((len(voxels), 3), np.float32)
    losses = np.empty((len(voxels) + CHUNK - 1) // CHUNK)
    for chunk in prange(len(losses)):
        loss = 0.0
        for n in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(voxels))):
            z, y, x = np.float32(voxels[n, 0]), np.float32(voxels[n, 1]), np.float32(voxels[n, 2])
            dz, dy, dx = half[n, 0] * per_mm, half[n, 1] * per_mm, half[n, 2] * per_mm
            f, fz, fy, fx = _value_and_slope(fixed, z - dz, y - dy, x - dx)
            m, mz, my, mx = _value_and_slope(moving, z + dz, y + dy, x + dx)
            root = np.sqrt(soft * soft + (m - f) * (m - f))
            loss += soft * (root - soft)
            pull = soft * (m - f) / root * per_mm
            forces[n, 0], forces[n, 1], forces[n, 2] = pull * (mz + fz), pull * (my + fy), pull * (mx + fx)
        losses[chunk] = loss
    return losses, forces


@parallel_kernel
def whole_displacement(half: np.ndarray, voxel_mm: float, sign: float) -> np.ndarray:
    """The displacement from the fixed scan to the moving one (``sign`` 1) or back (-1), at every voxel.

    Args:
        half: Shape (3, z, y, x), in the midway space.
    """
    _, depth, height, width = half.shape
    field = np.empty((depth, height, width, 3), np.float32)
    per_mm = np.float32(sign / voxel_mm)
    for z in prange(depth):
        along_z, along_y, along_x = half[0], half[1], half[2]
        for y in range(height):
            vz, vy, vx = ZERO, ZERO, ZERO
            for x in range(width):
                for _ in range(40):  # Newton's method for the midway point, from the neighbour's answer
                    k, j, i = np.float32(z) + vz * per_mm, np.float32(y) + vy * per_mm, np.float32(x) + vx * per_mm
                    rz, a, b, c = _value_and_slope(along_z, k, j, i)
                    ry, d, e, f = _value_and_slope(along_y, k, j, i)
                    rx, g, h, m = _value_and_slope(along_x, k, j, i)
                    rz, ry, rx = rz - vz, ry - vy, rx - vx
                    a, b, c = ONE - a * per_mm, -b * per_mm, -c * per_mm
                    d, e, f = -d * per_mm, ONE - e * per_mm, -f * per_mm
                    g, h, m = -g * per_mm, -h * per_mm, ONE - m * per_mm
                    det = max(a * (e * m - f * h) - b * (d * m - f * g) + c * (d * h - e * g), np.float32(0.2))
                    vz += (rz * (e * m - f * h) - b * (ry * m - f * rx) + c * (ry * h - e * rx)) / det
                    vy += (a * (ry * m - f * rx) - rz * (d * m - f * g) + c * (d * rx - ry * g)) / det
                    vx += (a * (e * rx - ry * h) - b * (d * rx - ry * g) + rz * (d * h - e * g)) / det
                    if abs(rz) + abs(ry) + abs(rx) < 0.02:
                        break
                field[z, y, x, 0], field[z, y, x, 1], field[z, y, x, 2] = 2 * sign * vz, 2 * sign * vy, 2 * sign * vx
    return field
