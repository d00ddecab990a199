"""What looks like disease and is none: bronchi, mosaic attenuation, dependent haze, motion and streaks."""

import numpy as np
from scipy import ndimage

from LungTextureQuantLib.core.scan import AIR_HU, TISSUE_HU
from LungTextureQuantLib.features.structures import Structure

from .section import Section, ramp

DARKEST_HEALTHY_HU = -932.0


def change_density(section: Section, factor: np.ndarray | float) -> None:
    """Multiply the parenchyma's tissue content, as a shallower breath does. Air and vessels stay."""
    level = (section.level - AIR_HU) / (TISSUE_HU - AIR_HU)
    least = (DARKEST_HEALTHY_HU - AIR_HU) / np.maximum(section.level - AIR_HU, 1)
    factor = np.maximum(factor, np.minimum(least, 1))

    def gained_hu(tissue: np.ndarray) -> np.ndarray:
        return (factor * tissue / (1 + (factor - 1) * tissue) - tissue) * (TISSUE_HU - AIR_HU)

    tissue = ((section.blurred(section.hu, 0.8) - AIR_HU) / (TISSUE_HU - AIR_HU)).clip(0, 1)
    section.hu += gained_hu(tissue) * section.blurred(section.lung, 0.7)
    section.level = section.level + gained_hu(level.clip(0, 1))


def plant_mosaic(section: Section) -> None:
    """Lobules and segments that trap air, or that are less perfused."""
    field = section.field(section.log_uniform(6, 20)) + 0.2 * section.field(3)
    dark = section.blurred(field > section.uniform(-0.3, 1.2), section.uniform(0.7, 4))
    change_density(section, 1.08 - section.uniform(0.15, 0.42) * dark)


def plant_dependent_haze(section: Section) -> None:
    behind_mm = np.pad(section.lung, ((0, 0), (0, 60), (0, 0)), "edge")[:, ::-1].cumsum(axis=1)[:, ::-1][:, :-60]
    behind_mm = section.blurred(behind_mm * np.float32(section.pixel_mm), 2)
    chord_mm = section.blurred(section.lung, 6)
    gradient = section.uniform(0, 0.09) * np.exp(-behind_mm / 25)
    haze = section.uniform(0.03, 0.22) * np.exp(-behind_mm / section.uniform(3, 8)) * ramp(chord_mm - 0.2, 0.3)
    section.fill((gradient + haze * (1 + 0.3 * section.field(10)).clip(0)) * section.lung)


def plant_motion(section: Section) -> None:
    """A beating heart doubles its border and the vessels near it, and leaves a dark band beside them."""
    zone = ramp(section.field(18) - section.uniform(0, 1), 0.8)
    offset = (0, *section.rng.normal(0, 3 / section.pixel_mm, 2).round().astype(int))
    smooth = section.blurred(np.minimum(section.hu, TISSUE_HU), 0.7)
    moved = np.roll(smooth, offset, (0, 1, 2)) - smooth
    opposite = section.blurred(np.roll(smooth, np.negative(offset), (0, 1, 2)) - smooth, 1.2)
    ghost = zone * section.uniform(0.1, 0.5) * moved
    section.hu += ghost - (zone * section.uniform(0.02, 0.14) * opposite).clip(-70, 70)
    section.mark(Structure.SOLID, ramp(ghost - 170, 60))


def plant_streaks(section: Section) -> None:
    """From the shoulders, or from contrast medium in a vein."""
    _, rows, columns = section.hu.shape
    y, x = np.indices((rows, columns), np.float32) * np.float32(section.pixel_mm)
    centre = section.rng.uniform(-0.5, 1.5, 2) * rows * section.pixel_mm
    distance_mm, angle = np.hypot(y - centre[0], x - centre[1]), np.arctan2(y - centre[0], x - centre[1])
    rays = ndimage.gaussian_filter1d(section.rng.standard_normal((2, 1600)), section.log_uniform(1, 10), mode="wrap")
    pattern = (rays / rays.std())[:, ((angle / (2 * np.pi) + 0.5) * 1599).astype(int)]
    section.hu += (section.uniform(8, 28) * pattern * np.minimum(1, 40 / (distance_mm + 1))).astype(np.float32)


def plant_bronchi(section: Section, where: np.ndarray, widest_radius_mm: float) -> None:
    """Tubes of air with a wall, cut at any angle. Most have their artery beside them."""
    places = np.argwhere(where[0] & section.lung[0])
    if not len(places):
        return
    lumina, walls = np.zeros((2, len(section.heights_mm), *section.hu.shape[1:]), np.float32)
    for row, column in section.rng.choice(places, section.rng.integers(1, 4 + len(places) // 900)):
        radius_mm = section.uniform(0.8, widest_radius_mm)
        wall_mm = section.uniform(0.3, 0.6) + 0.15 * radius_mm
        axis = section.rng.normal(size=3) * (1.2, 1, 1)
        axis /= np.linalg.norm(axis)
        reach = int(20 / section.pixel_mm)
        box = np.s_[:, max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        rows, columns = (
            np.arange(side.start, side.start + size) for side, size in zip(box[1:], lumina[box].shape[1:], strict=True)
        )
        heights = section.heights_mm - section.uniform(0, 2 * section.thickness_mm)
        offsets = np.ix_(heights, (rows - row) * section.pixel_mm, (columns - column) * section.pixel_mm)
        length_mm = section.uniform(4, 14)
        from_axis = _distance_to_segment(offsets, axis, length_mm, np.zeros(3))
        lumen = ramp(radius_mm - from_axis, 0.6)
        wall = ramp(radius_mm + wall_mm - from_axis, 0.6) * section.uniform(0.55, 1)
        if section.happens(0.8):
            artery_mm = min(radius_mm, 2.2) * section.uniform(0.7, 1.3)
            aside = np.cross(axis, section.rng.normal(size=3))
            aside *= (radius_mm + wall_mm + artery_mm) / np.linalg.norm(aside)
            wall = np.maximum(wall, ramp(artery_mm - _distance_to_segment(offsets, axis, length_mm, aside), 0.6))
        np.maximum(lumina[box], lumen, out=lumina[box])
        np.maximum(walls[box], wall, out=walls[box])
    solid, lumen = section.scanned(walls * (1 - lumina)) * section.lung, section.scanned(lumina) * section.lung
    smooth = section.blurred(section.hu, 0.6)
    section.hu += lumen * (AIR_HU + section.uniform(0, 25) - smooth) + solid * (TISSUE_HU - smooth).clip(0)
    section.mark(Structure.SOLID, ramp(solid - 0.2, 0.1) * (section.opacities[2] < 0.5))
    section.mark(Structure.LUMEN, ramp(lumen - 0.55, 0.3))


def _distance_to_segment(
    offsets: tuple[np.ndarray, ...], axis: np.ndarray, half_length_mm: float, centre: np.ndarray
) -> np.ndarray:
    z, y, x = ((offset - start).astype(np.float32) for offset, start in zip(offsets, centre, strict=True))
    along = z * float(axis[0]) + y * float(axis[1]) + x * float(axis[2])
    within = along.clip(-half_length_mm, half_length_mm)
    return np.sqrt(np.maximum(z * z + y * y + x * x - 2 * along * within + within * within, 0))
