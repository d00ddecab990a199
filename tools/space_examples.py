"""Examples for the lung-space network: warped crops of clean scans, with planted disease.

The ranges of every random choice here are chosen wide enough to hold what chest CT shows.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from LungTextureQuantLib.anatomy.coarse_scan import coarsen_scan
from LungTextureQuantLib.anatomy.lungs import segment_airways
from LungTextureQuantLib.anatomy.space_grid import GRID_MM, smooth_for_grid
from LungTextureQuantLib.core.filters import (
    binary_dilation,
    binary_opening,
    block_mean,
    distance_to,
    gaussian,
    masked_gaussian,
)
from LungTextureQuantLib.core.scan import AIR_HU, Scan

CROP = (64, 64, 48)
"""Voxels along z, y and x: one lung, the mediastinum and some chest wall."""
POSITIONS_MM = [
    (axis - (size - 1) / 2).astype(np.float32) * GRID_MM
    for axis, size in zip(np.indices(CROP, sparse=True), CROP, strict=True)
]
BLURRED_EDGE_MM = 3.0
HILUM_WITHIN_MM = 20.0
STORED_SCALE = 1000.0
"""Shares are stored as whole numbers, beside the HU."""


class CleanScan(NamedTuple):
    """A scan whose threshold mask is right.

    Attributes:
        layers: (z, y, x, layer): HU; HU with the lungs' air replaced by water; the right and the left lung's share of
            the voxel; the airways' share; depth under the pleura in tenths of a millimetre.
        centres_mm: Of the right and the left lung, from the first voxel.
    """

    layers: np.ndarray
    spacing_mm: np.ndarray
    centres_mm: np.ndarray


def prepare_scan(scan: Scan, sides: np.ndarray) -> CleanScan:
    """Work out how the scan would look with airless lungs, leaving no trace of the pleura's blurred edge."""
    coarse = coarsen_scan(scan)
    spacing = coarse.spacing_mm
    airways = block_mean(segment_airways(scan, coarse), coarse.factors)
    hilum = binary_opening(coarse.hu > -200, spacing, 3.0) & binary_dilation(airways > 0.3, spacing, HILUM_WITHIN_MM)
    shares = [block_mean(sides == side, coarse.factors) * ~hilum for side in (1, 2)]
    share = shares[0] + shares[1]
    near = binary_dilation(share > 0.5, spacing, max(BLURRED_EDGE_MM, spacing[0]))
    wall = masked_gaussian(np.clip(coarse.hu, -100, 50), ~near & (coarse.hu > -200), 2.5 / spacing)
    airless = np.where(near, np.maximum(coarse.hu, wall * (1 - share)), coarse.hu)
    depth = distance_to((share < 0.5) & (airways < 0.3), spacing, 60.0)
    layers = [coarse.hu, airless, *(STORED_SCALE * part for part in (*shares, airways)), 10 * depth]
    stacked = np.stack([np.rint(smooth_for_grid(layer, spacing)).astype(np.int16) for layer in layers], axis=-1)
    return CleanScan(stacked, spacing, np.array([ndimage.center_of_mass(part) for part in shares]) * spacing)


class Examples:
    """Draws crops, each with the share of every class in each voxel."""

    def __init__(self, scans: list[CleanScan], seed: int) -> None:
        self.scans = scans
        self.rng = np.random.default_rng(seed)
        white = self.rng.standard_normal((160, 160, 160), np.float32)
        fields = {sigma: gaussian(white, sigma)[16:-16, 16:-16, 16:-16] for sigma in (0.3, 0.8, 1.5, 3, 6, 10)}
        self.fields = {sigma: (field - field.mean()) / field.std() for sigma, field in fields.items()}

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """HU of shape ``CROP``, and the classes' shares of shape (*CROP, class)."""
        rng = self.rng
        side = int(rng.integers(2))
        hu, airless, right, left, airways, depth = self._warp_crop(self.scans[rng.integers(len(self.scans))], side)
        lungs = [right / STORED_SCALE, left / STORED_SCALE]
        hu, airless, kept = self._vary_neighbours(hu, airless, lungs, side)
        lungs = [share * kept for share in lungs]
        lung = lungs[0] + lungs[1]
        depth = depth / 10
        is_own = lungs[side] > lungs[1 - side]
        own = ndimage.maximum_filter(is_own, 3) & (lungs[1 - side] <= lungs[side])
        inside = np.flatnonzero(lungs[side] > 0.5)
        fluid = np.zeros(CROP, np.float32)
        if rng.random() < 0.5:
            hu = hu + (airless - hu) * np.clip(rng.uniform(-0.1, 0.35) + 0.05 * self._noise(6), -0.1, 1)
        if len(inside) > 1000:
            for _ in range(rng.choice(4, p=(0.3, 0.45, 0.18, 0.07))):
                weight = self._shape_opacity(inside, depth) * (own if rng.random() < 0.7 else 1)
                weight *= 1 - np.clip(airways / STORED_SCALE * rng.choice((0, 1, 1.5)), 0, 1)
                hu = hu + weight * np.maximum(airless + lung * self._texture_opacity() - hu, 0)
            kind = rng.random()
            if kind < 0.24:
                level = self._shape_effusion(inside, depth) if kind < 0.21 else np.full(CROP, 99, np.float32)
                if rng.random() < 0.4:
                    collapsed = _step(level + rng.uniform(5, 25) + 6 * self._noise(3), 4) * own
                    hu = hu + collapsed * np.maximum(airless + lung * self._texture_opacity() - hu, 0)
                weight = _step(level, 4) * own
                hu = hu + weight * (np.minimum(airless, 400 * (1 - lung)) + lung * rng.uniform(-5, 22) - hu)
                fluid = weight * lung
            elif kind < 0.32:
                empty = self._shape_opacity(inside, depth) * own
                hu = hu + empty * (np.minimum(hu, airless + lung * AIR_HU) - hu)
        hu = self._vary_scanner(hu)
        return hu, np.stack([1 - lung, lung - fluid, fluid], axis=-1).clip(0, 1)

    def _noise(self, sigma: float) -> np.ndarray:
        """A smooth random field of unit variance; ``sigma`` is in voxels."""
        field = self.fields[sigma].transpose(*self.rng.permutation(2), 2)
        starts = self.rng.integers(np.array(field.shape) - CROP)
        window = tuple(slice(start, start + size) for start, size in zip(starts, CROP, strict=True))
        return field[window] * np.float32(self.rng.choice((-1, 1)))

    def _warp_crop(self, scan: CleanScan, side: int) -> np.ndarray:
        rng = self.rng
        stretch = rng.uniform((0.85, 0.85, 0.87), (1.45, 1.2, 1.15)) * rng.uniform(0.9, 1.1)
        stretch[2] *= -1 if rng.random() < 0.3 else 1
        matrix = (Rotation.from_rotvec(rng.normal(0, (0.12, 0.07, 0.09))).as_matrix() * stretch).astype(np.float32)
        centre = scan.centres_mm[side] + rng.normal((-15, 0, 0), (35, 15, 22))
        centre[2] += 0.15 * (scan.centres_mm[1 - side, 2] - scan.centres_mm[side, 2])
        warp_mm = rng.uniform(2, 11)
        indices = np.empty((3, *CROP), np.float32)
        for axis in range(3):
            turned = sum(matrix[axis, other] * POSITIONS_MM[other] for other in range(3))
            moved = turned + warp_mm * self._noise(10) + 0.2 * warp_mm * self._noise(3)
            indices[axis] = (moved + float(centre[axis])) / float(scan.spacing_mm[axis])
        if rng.random() < 0.5:  # a high diaphragm
            dome_mm = rng.normal((-70, -10, 0), (20, 25, 25)).tolist()
            bump = np.exp(-sum((axis - at) ** 2 for axis, at in zip(POSITIONS_MM, dome_mm, strict=True)) / 60**2 / 2)
            indices[0] -= rng.uniform(10, 55) / float(scan.spacing_mm[0]) * bump
        if rng.random() < 0.15:
            ends = scan.centres_mm[side, 0] + rng.uniform((-150, 30), (-30, 150))
            indices[0] = indices[0].clip(*(ends / scan.spacing_mm[0]))
        return _sample(scan.layers, indices)

    def _vary_neighbours(
        self, hu: np.ndarray, airless: np.ndarray, lungs: list[np.ndarray], side: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Plant what is dense and no lung: other organs, fat pads and a wide aorta.

        Returns:
            ``hu`` and ``airless`` with these, and the share of each voxel that they have left to the lung.
        """
        rng = self.rng
        lung = lungs[0] + lungs[1]
        kept = np.ones(CROP, np.float32)
        inside = np.flatnonzero(lungs[side] > 0.5)
        if len(inside) < 1000:
            return hu, airless, kept
        is_under = np.cumsum(lung, axis=0) < 0.2
        is_under &= lung.sum(axis=0) > 4
        soft = ((hu > -140) & (hu < 220) & (lung < 0.05)).astype(np.float32)
        under = gaussian(soft * is_under, 0.7)
        plants = []
        if rng.random() < 0.45:
            plants.append((under * _step(self._noise(6) - rng.uniform(-1, 1), 0.3), rng.uniform(-120, -70), False))
        if rng.random() < 0.45:
            plants.append((under * _step(self._noise(6) - rng.uniform(-2, 0.5), 0.3), rng.uniform(5, 70), False))
        if rng.random() < 0.15:
            plants.append((under * _step(self._noise(6) - 1.2, 0.2), AIR_HU, False))
        room = np.clip(3 * lung, 0, 1)
        if rng.random() < 0.35:
            normal = rng.normal((-1, -0.8, 0), (0.3, 0.6, 0.6))
            pad = _step(self._beyond_plane(inside, normal, rng.uniform(0.02, 0.15)), 4)
            plants.append((pad * room, rng.uniform(-125, -60), True))
        if rng.random() < 0.5 and (aorta := self._shape_aorta(lungs)) is not None:
            plants.append((aorta * np.maximum(room, soft), rng.choice((40, 40, 150)) + rng.normal(0, 8), True))
        for weight, plant_hu, displaces_lung in plants:
            hu = hu + weight * (float(plant_hu) - hu)
            airless = airless + weight * (float(plant_hu) - airless)
            if displaces_lung:
                kept *= 1 - weight
        return hu, airless, kept

    def _shape_aorta(self, lungs: list[np.ndarray]) -> np.ndarray | None:
        """From 0 to 1: a wide, winding tube along the back of the left lung's inner face, if the crop shows that."""
        rng = self.rng
        left = np.argwhere(lungs[1] > 0.5)
        right = np.argwhere(lungs[0] > 0.5)
        if len(left) < 8000 or len(right) < 100:
            return None
        row = int(np.quantile(left[:, 1], rng.uniform(0.55, 0.8)))
        is_mirrored = right[:, 2].mean() > left[:, 2].mean()
        column = np.quantile(left[left[:, 1] == row, 2], 0.94 if is_mirrored else 0.06)
        z, y, x = POSITIONS_MM
        bend = rng.uniform(0, 10) * np.sin(z / rng.uniform(35, 70) + rng.uniform(0, 7))
        top_mm = float(z.ravel()[int(np.quantile(left[:, 0], 0.85))])
        across = np.hypot(y - y.ravel()[row], x - x.ravel()[int(column)] - bend)
        return _step(rng.uniform(14, 23) - np.hypot(across, np.maximum(z - top_mm + 20, 0)), 4)

    def _point(self, inside: np.ndarray) -> list[float]:
        index = np.unravel_index(self.rng.choice(inside), CROP)
        return [float(axis.ravel()[at]) for axis, at in zip(POSITIONS_MM, index, strict=True)]

    def _beyond_plane(self, inside: np.ndarray, normal: np.ndarray, share: float) -> np.ndarray:
        """Millimetres beyond a bent plane that cuts off this share of the lung."""
        along = sum(
            float(part) * axis for part, axis in zip(normal / np.linalg.norm(normal), POSITIONS_MM, strict=True)
        )
        height = along + self.rng.uniform(0, 6) * self._noise(10)
        return height - float(np.quantile(height.ravel()[inside[::7]], 1 - share))

    def _shape_opacity(self, inside: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """From 0 to 1: a lobe, a wedge, a mass, a rind under the pleura, or patches."""
        rng = self.rng
        kind = rng.random()
        normal = rng.normal((-0.2, 0.5, 0))
        if kind < 0.35:
            level = self._beyond_plane(inside, normal, rng.uniform(0.05, 0.6))
        elif kind < 0.5:
            first = self._beyond_plane(inside, normal, rng.uniform(0.2, 0.7))
            level = np.minimum(first, self._beyond_plane(inside, rng.normal(size=3), rng.uniform(0.2, 0.7)))
        elif kind < 0.75:
            offsets = zip(POSITIONS_MM, self._point(inside), rng.uniform(0.6, 1.4, 3).tolist(), strict=True)
            level = rng.uniform(15, 65) - np.sqrt(sum(((axis - at) * scale) ** 2 for axis, at, scale in offsets))
        elif kind < 0.9:
            rind = rng.uniform(10, 35) - depth + 4 * self._noise(3)
            level = np.minimum(rind, self._beyond_plane(inside, normal, rng.uniform(0.15, 0.7)))
        else:
            level = 15 * (self._noise(rng.choice((3, 6))) - rng.uniform(-0.3, 1))
        roughness_mm = rng.choice((0, rng.uniform(1, 8)), p=(0.35, 0.65))
        return _step(level + float(roughness_mm) * self._noise(rng.choice((1.5, 3))), rng.choice((4, 4, 8, 16)))

    def _texture_opacity(self) -> np.ndarray:
        """HU of consolidation, with or without air bronchograms and spared lobules, or of ground glass."""
        rng = self.rng
        kind = rng.random()
        if kind < 0.18:
            return rng.uniform(-650, -250) + rng.uniform(40, 160) * self._noise(1.5)
        hu = rng.triangular(10, 35, 80)
        texture = hu + rng.uniform(0, 15) * self._noise(rng.choice((0.8, 1.5, 3)))
        if rng.random() < 0.5:
            tubes = np.clip(1 - np.hypot(self._noise(3), self._noise(3)) / rng.uniform(0.12, 0.35), 0, 1)
            texture -= rng.uniform(150, 700) * tubes * (self._noise(6) > -0.5)
        if rng.random() < 0.3:
            texture -= np.clip(self._noise(rng.choice((0.8, 1.5))) - rng.uniform(0.8, 2), 0, 1) * rng.uniform(200, 800)
        return texture

    def _shape_effusion(self, inside: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Millimetres into fluid that lies at the back, and climbs the pleura in a meniscus."""
        rng = self.rng
        normal = np.array([rng.uniform(-0.5, 0.1), 1, rng.normal(0, 0.12)])
        level = self._beyond_plane(inside, normal, rng.uniform(0.01, 0.4) * rng.uniform(0.3, 1))
        climb_mm = rng.uniform(15, 60) * (rng.random() < 0.85)
        return level + climb_mm * np.exp(-depth / rng.uniform(5, 18))

    def _vary_scanner(self, hu: np.ndarray) -> np.ndarray:
        """Other bone and contrast densities, less fat, noise, thick slices and a narrow field."""
        rng = self.rng
        hu = hu + (rng.uniform(0.45, 1.3) - 1) * np.maximum(hu - 60, 0)
        if rng.random() < 0.3:
            hu = hu + rng.uniform(-0.2, 0.5) * np.interp(hu, (-250, -100, 30), (0, 130, 0)).astype(np.float32)
        hu = hu + rng.normal(0, 5) + rng.uniform(0, 12) * self._noise(0.3) + rng.uniform(0, 7) * self._noise(6)
        if rng.random() < 0.2:
            hu = gaussian(hu.astype(np.float32), (rng.uniform(0.3, 0.9), 0.35, 0.35))
        if rng.random() < 0.1:
            radius = np.hypot(POSITIONS_MM[1], POSITIONS_MM[2] - rng.uniform(-70, 70))
            hu = np.where(radius > rng.uniform(135, 170), AIR_HU, hu)
        return hu.astype(np.float32)


def _step(level_mm: np.ndarray, width_mm: float) -> np.ndarray:
    return np.clip(0.5 + level_mm / float(width_mm), 0, 1)


@numba.njit(fastmath=True)
def _sample(layers: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Interpolate (z, y, x, layer) at (axis, *CROP) indices, to (layer, *CROP). Edges continue outwards."""
    points = indices.reshape(3, -1)
    values = np.zeros((6, points.shape[1]), np.float32)
    for point in range(points.shape[1]):
        z = min(max(points[0, point], 0), layers.shape[0] - 1.001)
        y = min(max(points[1, point], 0), layers.shape[1] - 1.001)
        x = min(max(points[2, point], 0), layers.shape[2] - 1.001)
        for k in range(int(z), int(z) + 2):
            for j in range(int(y), int(y) + 2):
                for i in range(int(x), int(x) + 2):
                    weight = np.float32((1 - abs(z - k)) * (1 - abs(y - j)) * (1 - abs(x - i)))
                    for layer in range(6):
                        values[layer, point] += weight * layers[k, j, i, layer]
    return values.reshape((6, *CROP))
