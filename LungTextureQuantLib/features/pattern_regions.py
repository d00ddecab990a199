"""The cubes of lung that the autoencoder sees (Li et al., Sci Rep 11:4916, 2021).

A region is a uint8 array of shape (channels, 32, 32, 32). 0 is no lung, and 1 to 255 are codes for the values.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.filters import binary_erosion, block_mean, masked_gaussian
from ..core.regridding import blurred_onto
from ..core.scan import AIR_HU, TISSUE_HU
from ..core.volume import Volume
from .density import NORMALISING_MM

SPACING_MM = 0.625
SIZE = 32
STRIDE = 16
MIN_LUNG_SHARE = 0.25
"""A region with less lung is too little to go by."""
PLEURA_MM = 2.0
KNEE = 0.08
"""Above this tissue fraction the codes widen. On a linear scale, vessels would drown the parenchyma."""
FRACTIONS = KNEE * np.sinh(np.linspace(np.arcsinh(-0.05 / KNEE), np.arcsinh(1 / KNEE), 255))
JACOBIANS = np.linspace(0.15, 1.42, 255)
VALUES = np.pad([AIR_HU + (TISSUE_HU - AIR_HU) * FRACTIONS, JACOBIANS], ((0, 0), (1, 0)), constant_values=np.nan)
"""By channel and code: calibrated HU, and the Jacobian."""


@dataclass(frozen=True, eq=False)
class LungChannels:
    """A subject's lungs, ready to be cut into regions.

    Attributes:
        codes: For each channel, a volume of 0.625 mm voxels with a border of ``STRIDE`` around the lungs' box.
        lung: The lung that they stand for, on the scan's own voxels.
    """

    codes: tuple[Volume, ...]
    lung: Volume

    def regions(self, corners: np.ndarray) -> np.ndarray:
        """Those whose first voxels are at the given indices.

        ``corners`` has shape (N, 3), along (z, y, x). The result is uint8 codes of shape (N, channels, SIZE,
        SIZE, SIZE).
        """
        boxes = [tuple(slice(start, start + SIZE) for start in corner) for corner in corners.tolist()]
        return np.array([[channel.array[box] for channel in self.codes] for box in boxes], np.uint8)

    def window_shares(self) -> Volume:
        """The share of lung in each place of a window that moves by ``STRIDE``. Voxel ``i`` has corner ``16 i``."""
        blocks = self.codes[0].geometry.scaled(STRIDE)
        shares = block_mean(self.codes[0].array > 0, (STRIDE,) * 3)
        shares = np.lib.stride_tricks.sliding_window_view(shares, (2, 2, 2)).mean(axis=(3, 4, 5))
        return Volume(shares, replace(blocks, shape=shares.shape, origin_mm=blocks.points_at((0.5, 0.5, 0.5))))

    def random_corners(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Of regions spread evenly through the lung.

        The result has shape (count, 3): voxel indices along (z, y, x), as ``regions`` takes them.
        """
        shares = self.window_shares().array
        windows = np.argwhere(shares >= MIN_LUNG_SHARE)
        weights = shares[*windows.T].astype(float)
        homes = STRIDE * rng.choice(windows, count, p=weights / weights.sum())
        corners = homes + rng.integers(-STRIDE // 2, STRIDE // 2, homes.shape)
        corners = corners.clip(0, np.array(self.codes[0].geometry.shape) - SIZE)
        has_lung = [self.regions(corner[None])[0, 0].astype(bool).mean() >= MIN_LUNG_SHARE for corner in corners]
        return np.where(np.array(has_lung)[:, None], corners, homes)

    def example(self, centre_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """HU and, if there is one, the Jacobian of the region around an LPS point. NaN is no lung."""
        grid = self.codes[0].geometry
        corner = np.rint(grid.indices_at(centre_mm) - (SIZE - 1) / 2).astype(int).clip(0, np.array(grid.shape) - SIZE)
        hu, *jacobian = decode_regions(self.regions(corner[None]))[0]
        return hu, jacobian[0] if jacobian else None


def lung_channels(
    hu: Volume, air_and_blood_hu: tuple[float, float], lung: np.ndarray, counted: np.ndarray, jacobian: Volume | None
) -> LungChannels:
    """Blur to one resolution, leave out the pleura, rescale from air to blood, and resample.

    Args:
        lung: The lung with its vessels.
        counted: The voxels that are to get a cluster.
        jacobian: On any grid with the same directions.
    """
    spacing = hu.geometry.spacing_mm
    air_hu, blood_hu = air_and_blood_hu
    inner = binary_erosion(lung, np.minimum(spacing, PLEURA_MM), PLEURA_MM)  # by one slice, however thick
    smooth = masked_gaussian(hu.array, inner, NORMALISING_MM / spacing)
    smooth -= air_hu
    smooth /= KNEE * (blood_hu - air_hu)
    intensity = _as_codes(hu.with_array(np.arcsinh(smooth, out=smooth)), *np.arcsinh(FRACTIONS[[0, -1]] / KNEE))
    smooth *= inner
    if jacobian is not None:
        jacobian = _as_codes(jacobian.with_array(jacobian.array.astype(np.float32)), *JACOBIANS[[0, -1]])
    return LungChannels(_resampled(intensity, hu.with_array(inner), jacobian), hu.with_array(counted))


def _resampled(intensity: Volume, lung: Volume, jacobian: Volume | None) -> tuple[Volume, ...]:
    """Linearly, between lung voxels alone. The intensity is 0 in the others."""
    grid = lung.geometry.with_spacing(SPACING_MM)
    shape = tuple(STRIDE * (-(-size // STRIDE) + 2) for size in grid.shape)
    codes = np.zeros((1 + (jacobian is not None), *shape), np.uint8)
    within = codes[:, *(slice(STRIDE, STRIDE + size) for size in grid.shape)]
    for start in range(0, grid.shape[0], STRIDE):
        slab = grid.cropped(np.s_[start : start + STRIDE, :, :])
        own = within[:, start : start + STRIDE]
        values, share = (blurred_onto(volume.around(slab), slab, 1e-3) for volume in (intensity, lung))
        np.copyto(own[0], values / np.maximum(share, 0.5), where=share >= 0.5, casting="unsafe")
        if jacobian is not None:
            np.copyto(own[1], blurred_onto(jacobian, slab, 1e-3), where=share >= 0.5, casting="unsafe")
    padded = replace(grid, shape=shape, origin_mm=grid.points_at((-STRIDE,) * 3))
    return tuple(Volume(channel, padded) for channel in codes)


def _as_codes(values: Volume, low: float, high: float) -> Volume:
    """In place. They are half a code too high, since the cast rounds down."""
    codes = values.array
    codes -= low
    codes *= 254 / (high - low)
    codes += 1.5
    return values.with_array(codes.clip(1.5, 255.5, out=codes))


def decode_regions(regions: np.ndarray) -> np.ndarray:
    """The values that the codes stand for, with channels along the second axis.

    ``regions`` is uint8 with shape (N, channels, ...). The result is float32 of that shape: HU, then the
    Jacobian.
    """
    return np.stack([VALUES[channel, regions[:, channel]] for channel in range(regions.shape[1])], 1, dtype=np.float32)


def median_values(regions: np.ndarray) -> np.ndarray:
    """Of the lung in each region and channel.

    ``regions`` has shape (N, channels, z, y, x). The result is (N, channels): HU, then the Jacobian.
    """
    codes = np.sort(regions[..., 1::3, 1::3, 1::3].reshape(*regions.shape[:2], -1), axis=-1, kind="stable")
    middle = codes.shape[-1] - 1 - np.count_nonzero(codes, axis=-1, keepdims=True) // 2
    return decode_regions(np.take_along_axis(codes, middle, axis=-1))[..., 0]
