"""The last fit, to textures that are taken after both scans have been warped half way.

A filter in a scan's own space spans more lung in the exhaled scan than in the inhaled one, and the exhaled lung is
denser. Both displace a vessel's texture by a fraction of a voxel. In the midway space, and at one inflation, the two
scans are filtered alike.

The pleura is the strongest edge, and where it seems to lie changes with inflation by a fraction of a voxel. How much
depends on the scans, so one offset is fitted along with the field. Without it, the pleura would bend the lung beneath.
"""

import numpy as np

from ..core.compiled import kernel
from ..core.filters import gaussian, slice_by_slice
from ..core.progress import Progress
from ..core.threads import Span, run_in_spans
from .pyramid import texture_of
from .refinement import ROBUST_FROM, Level, Stage, fit_data
from .sampling import CHUNK
from .spline import Spline

TEXTURE_BLUR_VOXELS = 0.35
"""Keeps a texture nearly linear over the move that is left."""
MAX_DIVERGENCE = 0.7
"""Of the half-displacement, as far as density follows it. That is a fourfold change of volume between the scans."""
PLEURA_BLUR_VOXELS = 2.5
"""Of the lungs' masks. It sets how deep the pleura's influence reaches."""
OUTSIDE_BELOW_SHARE = 0.3
"""Of that blurred mask. From here up to 1, a dense voxel counts ever more as lung, and ever less as chest wall."""
PARENCHYMA_TISSUE = 0.2
"""The content of the lung that shares a voxel with the chest wall. These three were set on the phantom, and on
simulated expirations of LIDC-IDRI-0001, -0003 and RIDER-1129164940."""


def match_midway(level: Level, half: Spline, mask: np.ndarray, stage: Stage, progress: Progress) -> Spline:
    """Descend on the textures' difference, taken as linear in the move from ``half``, which is within a voxel.

    The boolean ``mask`` has the level's shape (z, y, x). ``half`` and the result are in millimetres.
    """
    residuals, slopes, by_offset = _linearise(level, half, mask)
    samples = half.samples(mask, level.voxel_mm)
    residuals -= np.einsum("ij,ij->i", slopes, half.at(samples))
    # The offset with the least squared residuals is linear in the vectors, so the field alone is searched for.
    by_offset /= np.float32(np.sqrt(_dot(by_offset, by_offset)) or 1)
    offset_at_zero, offset_slopes = -_dot(by_offset, residuals), -by_offset[:, None] * slopes
    soft = np.float32(ROBUST_FROM)

    def data(vectors: np.ndarray) -> tuple[float, np.ndarray]:
        offset = np.float32(offset_at_zero + _dot(offset_slopes, vectors))
        sums, forces = np.empty((-(-len(vectors) // CHUNK), 2)), np.empty_like(vectors)
        run_in_spans(_mismatch, len(sums), residuals, slopes, vectors, by_offset, offset, soft, sums, forces)
        loss, pull_on_offset = sums.sum(axis=0).tolist()
        return loss, slice_by_slice(lambda own, through: own + pull_on_offset * through, forces, offset_slopes)

    return fit_data(level, half, samples, data, stage, progress)


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """In double precision and without BLAS, whose last digits would vary with its threads."""
    return float(np.einsum("i,i", one.ravel(), other.ravel(), dtype=float))


def _linearise(level: Level, half: Spline, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At the mask's N voxels: the moving texture less the fixed one, and its slopes.

    Those by the half-displacement are N × 3. Those by the pleura's offset are N, and have no unit of their own.
    """
    divergence = _measure_divergence(level, half)
    tissues, lungs = level.midway(
        half, (level.fixed.tissue, level.moving.tissue), (level.fixed.lung, level.moving.lung)
    )
    lung = gaussian((lungs[0] + lungs[1]) / 2, PLEURA_BLUR_VOXELS)
    del lungs
    fixed, moving = (
        gaussian(texture_of(slice_by_slice(_compress_lung, tissue, sign * divergence, lung)), TEXTURE_BLUR_VOXELS)
        for tissue, sign in zip(tissues, (-1, 1), strict=True)
    )
    residuals = moving[mask] - fixed[mask]
    fixed += moving
    slopes = [np.gradient(fixed, level.voxel_mm, axis=axis)[mask] for axis in range(3)]
    inwards = sum(np.gradient(lung, axis=axis)[mask] * slope for axis, slope in enumerate(slopes))
    return residuals, np.column_stack(slopes), inwards * divergence[mask]


def _measure_divergence(level: Level, half: Spline) -> np.ndarray:
    """About the logarithm of the moving scan's volume over the midway one, and of that over the fixed scan's."""
    field = half.on_grid(level.fixed.tissue.shape, level.voxel_mm)
    divergence = np.zeros(field.shape[:3], np.float32)
    for axis in range(3):
        divergence += np.gradient(field[..., axis], level.voxel_mm, axis=axis)
    return divergence.clip(-MAX_DIVERGENCE, MAX_DIVERGENCE, out=divergence)


def _compress_lung(tissue: np.ndarray, divergence: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """The tissue content in the midway space, given the blurred mask.

    A voxel on the pleura is partly chest wall, which holds no air. Compressing it as if it were dense lung would move
    the edge, so there only the part that is parenchyma changes.
    """
    factor = np.exp(divergence)
    parenchyma = np.minimum(tissue, PARENCHYMA_TISSUE)
    share = ((1 - tissue) / (1 - PARENCHYMA_TISSUE)).clip(0, 1)
    on_pleura = tissue + share * (_compress(parenchyma, factor) - parenchyma)
    depth = ((lung - OUTSIDE_BELOW_SHARE) / (1 - OUTSIDE_BELOW_SHARE)).clip(0, 1)
    return on_pleura + depth * (_compress(tissue, factor) - on_pleura)


def _compress(tissue: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The tissue content once each voxel's air is divided by a factor. Air and solid tissue stay as they are."""
    return tissue * factor / (1 + tissue.clip(0, 1) * (factor - 1))


@kernel
def _mismatch(
    span: Span,
    residuals: np.ndarray,
    slopes: np.ndarray,
    half: np.ndarray,
    by_offset: np.ndarray,
    offset: np.float32,
    soft: np.float32,
    sums: np.ndarray,
    forces: np.ndarray,
) -> None:
    """The loss of ``sampling.mismatch``, for residuals that are given at a half-displacement and an offset of zero.

    ``sums`` gets each chunk's loss, and its slope by the offset.
    """
    for chunk in range(*span):
        loss = pull_on_offset = 0.0
        for n in range(np.uint64(chunk * CHUNK), np.uint64(min((chunk + 1) * CHUNK, len(residuals)))):
            by_z, by_y, by_x = slopes[n, 0], slopes[n, 1], slopes[n, 2]
            residual = residuals[n] + by_z * half[n, 0] + by_y * half[n, 1] + by_x * half[n, 2] + by_offset[n] * offset
            root = np.sqrt(soft * soft + residual * residual)
            loss += soft * (root - soft)
            pull = soft * residual / root
            pull_on_offset += pull * by_offset[n]
            forces[n, 0], forces[n, 1], forces[n, 2] = pull * by_z, pull * by_y, pull * by_x
        sums[chunk, 0], sums[chunk, 1] = loss, pull_on_offset
