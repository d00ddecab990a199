"""A Hessian filter for whatever is bright and thin in two directions: lines and dots, but not sheets."""

import numpy as np
from numba import prange

from ..core.compiled import inlined, parallel_kernel


def measure_second_curvature(blurred: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The middle eigenvalue of the negated Hessian, in the image's unit per voxel².

    ``blurred`` is float32 with cubic voxels and axes (z, y, x). Only the voxels of the boolean ``where`` are measured.
    """
    curvature = np.zeros(blurred.shape, np.float32)
    _measure(blurred, where, curvature)
    return curvature


@parallel_kernel
def _measure(image: np.ndarray, where: np.ndarray, curvature: np.ndarray) -> None:
    for plane in prange(1, image.shape[0] - 1):
        z = np.int64(plane)
        for y in range(1, image.shape[1] - 1):
            for x in range(1, image.shape[2] - 1):
                if where[z, y, x]:
                    curvature[z, y, x] = _middle_eigenvalue(image, z, y, x)


@inlined
def _middle_eigenvalue(a: np.ndarray, z: int, y: int, x: int) -> float:
    """By the trigonometric solution of the cubic."""
    zz = 2.0 * a[z, y, x] - a[z - 1, y, x] - a[z + 1, y, x]
    yy = 2.0 * a[z, y, x] - a[z, y - 1, x] - a[z, y + 1, x]
    xx = 2.0 * a[z, y, x] - a[z, y, x - 1] - a[z, y, x + 1]
    zy = (a[z + 1, y - 1, x] + a[z - 1, y + 1, x] - a[z + 1, y + 1, x] - a[z - 1, y - 1, x]) / 4
    zx = (a[z + 1, y, x - 1] + a[z - 1, y, x + 1] - a[z + 1, y, x + 1] - a[z - 1, y, x - 1]) / 4
    yx = (a[z, y + 1, x - 1] + a[z, y - 1, x + 1] - a[z, y + 1, x + 1] - a[z, y - 1, x - 1]) / 4
    mean = (zz + yy + xx) / 3
    zz, yy, xx = zz - mean, yy - mean, xx - mean
    spread = np.sqrt((zz * zz + yy * yy + xx * xx + 2 * (zy * zy + zx * zx + yx * yx)) / 6) + 1e-12
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return mean - 2 * spread * np.sin(np.arcsin(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3)
