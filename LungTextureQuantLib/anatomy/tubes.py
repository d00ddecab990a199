"""Hessian filters for bright tubes."""

import numpy as np

from ..core.compiled import inlined, kernel, subroutine
from ..core.threads import Span, run_in_spans

MIN_ROUNDNESS = 0.4
"""The lesser over the greater curvature across a tube. It is 1 for a round tube, and 0 for a fissure or a wall."""
MAX_CURVATURE_ALONG = 0.5
"""Over the lesser curvature across. It is 0 for a straight tube, and 1 for a ball."""
MAX_OFFSET_VOXELS = 1.0
"""From the axis, as slope over curvature. The flank of a mass is curved like a tube, but slopes."""


def measure_tubeness(blurred: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The lesser curvature near a bright tube's axis, in the image's unit per voxel², and 0 for any other shape.

    ``blurred`` is float32 with cubic voxels and axes (z, y, x). Only the voxels of the boolean ``where`` are measured.
    """
    tubeness = np.zeros(blurred.shape, np.float32)
    run_in_spans(_measure_tubeness, len(blurred), blurred, where, tubeness)
    return tubeness


@kernel
def _measure_tubeness(span: Span, image: np.ndarray, where: np.ndarray, tubeness: np.ndarray) -> None:
    for z in range(max(span[0], 1), min(span[1], len(image) - 1)):
        for y in range(1, image.shape[1] - 1):
            for x in range(1, image.shape[2] - 1):
                if where[z, y, x] and _is_concave(image, z, y, x):
                    greater, lesser, along = _curvatures(image, z, y, x)
                    is_round = lesser > MIN_ROUNDNESS * greater and abs(along) < MAX_CURVATURE_ALONG * lesser
                    if is_round and _slope(image, z, y, x) < MAX_OFFSET_VOXELS * greater:
                        tubeness[z, y, x] = lesser


def measure_second_curvature(blurred: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The middle eigenvalue of the negated Hessian, in the image's unit per voxel².

    It is high in whatever is bright and thin in two directions: lines and dots, but not sheets.
    ``blurred`` is float32 with cubic voxels and axes (z, y, x). Only the voxels of the boolean ``where`` are measured.
    """
    curvature = np.zeros(blurred.shape, np.float32)
    run_in_spans(_measure_second_curvature, len(blurred), blurred, where, curvature)
    return curvature


@kernel
def _measure_second_curvature(span: Span, image: np.ndarray, where: np.ndarray, curvature: np.ndarray) -> None:
    for z in range(max(span[0], 1), min(span[1], len(image) - 1)):
        for y in range(1, image.shape[1] - 1):
            for x in range(1, image.shape[2] - 1):
                if where[z, y, x]:
                    curvature[z, y, x] = _curvatures(image, z, y, x)[1]


@subroutine
def _is_concave(a: np.ndarray, z: int, y: int, x: int) -> bool:
    """Whether the curvatures have a positive sum, as those of a tube have."""
    around = np.float64(a[z - 1, y, x]) + a[z + 1, y, x] + a[z, y - 1, x] + a[z, y + 1, x]
    return 6.0 * a[z, y, x] > around + a[z, y, x - 1] + a[z, y, x + 1]


@subroutine
def _slope(a: np.ndarray, z: int, y: int, x: int) -> float:
    squares = (a[z + 1, y, x] - a[z - 1, y, x]) ** 2 + (a[z, y + 1, x] - a[z, y - 1, x]) ** 2
    return np.sqrt(squares + (a[z, y, x + 1] - a[z, y, x - 1]) ** 2) / 2


@inlined
def _curvatures(a: np.ndarray, z: int, y: int, x: int) -> tuple[float, float, float]:
    """The eigenvalues of the negated Hessian, the greatest first.

    The cubic's trigonometric solution needs the cosine of a third of an angle. From a parabola, two steps of Newton's
    method on 4 x³ − 3 x find it to 13 digits, in a fraction of the time that ``arccos`` and ``cos`` take.
    """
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
    cosine = determinant / (2 * spread * spread * spread)
    size = abs(cosine) if abs(cosine) < 1 else 1.0
    root = np.sqrt(0.75) + size * (0.1616 - 0.0276 * size)
    for _ in range(2):
        root = (8 * root * root * root + size) / (12 * root * root - 3)
    rest = 3 - 3 * root * root
    apart = np.sqrt(rest if rest > 0 else 0.0)
    far, middle, near = 2 * spread * root, spread * (apart - root), -spread * (apart + root)
    return (mean + far, mean + middle, mean + near) if cosine > 0 else (mean - near, mean - middle, mean - far)
