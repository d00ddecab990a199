"""Emphysema of known extent, planted in real lung."""

import numpy as np

from LungTextureQuantLib.core.filters import binary_dilation, distance_to
from LungTextureQuantLib.core.scan import AIR_HU
from LungTextureQuantLib.features.structures import Structure

from .section import Section, ramp


def plant_holes(section: Section) -> None:
    """Centrilobular holes, from a few of 2 mm to confluent ones that leave only septa and vessels."""
    apart_mm = section.log_uniform(4.5, 16)
    centres = section.scatter_points(apart_mm)
    severity = section.uniform(-0.3, 1) + section.uniform(0.1, 0.5) * section.values_at(section.field(18), centres)
    kept = section.rng.random(len(centres)) < 2 * severity + 0.1
    radii_mm = apart_mm * (0.18 + 0.5 * severity.clip(0, 1)) * section.rng.lognormal(0, 0.22, len(centres))
    radii_mm = np.maximum(radii_mm, 1.4)
    nearest, second = section.ball_distances(centres[kept], radii_mm[kept])
    roughness = section.uniform(0.02, 0.11) * apart_mm * section.resampled(section.field(apart_mm / 5))
    holes = ramp(-nearest + roughness.clip(-1.2, 1.2), section.uniform(0.6, 2.0))
    septa = ramp(section.uniform(0, 1.5) - (second - nearest), 0.8) * section.uniform(0, 1)
    spared_mm = section.uniform(1, 7)
    intact = ramp(spared_mm - section.depth_mm + 1.5 * section.field(5), 3)
    lesion = section.scanned(holes * (1 - septa)) * (1 - intact) * section.lung
    strength = (section.uniform(0.6, 1) + 0.08 * section.field(4)).clip(0.45, 1)
    destroy(section, lesion * strength, section.uniform(0, 0.6))
    if section.happens(0.3):  # displaced septa and the lobule's central artery
        section.fill(section.uniform(0.02, 0.12) * section.scanned(septa * holes) * section.lung)
    if section.happens(0.4):
        arteries = section.ball_distances(centres[kept] * (0, 1, 1), np.full(kept.sum(), 0.1))[0, :1]
        section.fill(section.uniform(0.1, 0.5) * section.blurred(ramp(0.4 - arteries, 0.7), 0.5) * lesion)
    _mark_outside_vessels(section, Structure.HOLE, ramp(lesion - 0.45, 0.5))


def plant_panlobular(section: Section) -> None:
    """Evenly destroyed lung with thinned vessels."""
    zone = ramp(section.field(25) + section.uniform(-0.3, 2), section.uniform(0.1, 0.8)) * section.lung
    remains_hu = AIR_HU + np.maximum(section.uniform(8, 42) + section.uniform(2, 9) * section.field(3), 0)
    destroy(section, zone * (1 - (remains_hu - AIR_HU) / np.maximum(section.level - AIR_HU, 50)), 0.6)
    _mark_outside_vessels(section, Structure.HOLE, ramp(zone - 0.65, 0.4))
    section.panlobular = zone


def plant_cysts(section: Section, *, are_faint: bool) -> None:
    """A row of paraseptal cysts or bullae under the pleura or along a fissure, or single ones.

    Faint ones are small, lie close together and keep up to half of the lung's tissue, as in minimal disease.
    """
    along_fissure = bool(section.fissure_mm.min() < 2) and section.happens(0.15 if are_faint else 0.5)
    under_mm = section.fissure_mm if along_fissure else np.minimum(section.depth_mm, _depth_in_plane(section) + 3)
    radius_mm = section.log_uniform(1.7, 7) if section.happens(0.85) else section.uniform(7, 16)
    radius_mm = section.uniform(1.9, 3.8) if are_faint else radius_mm
    centres = section.scatter_points(radius_mm * section.uniform(1.15, 1.9))
    centres[:, 0] = section.thickness_mm + (centres[:, 0] - section.thickness_mm) * 0.7
    is_walled = radius_mm > 4 or section.happens(0.5)
    depths_mm = section.values_at(under_mm, centres)
    kept = (depths_mm > min(0.45 * radius_mm, 2.0) * (not along_fissure)) & (
        depths_mm < max(section.uniform(0.6, 1.6 if is_walled else 1.3) * radius_mm, 2.6)
    )
    kept &= section.values_at(section.field(12), centres) > section.uniform(-1.2, 0.8)
    fewest = 0.3 if are_faint else 0.15
    kept &= section.rng.random(len(centres)) < section.log_uniform(fewest, 1.6) * min(radius_mm / 4, 1)
    kept &= section.values_at(section.airway_mm, centres) > 10 + radius_mm
    radii_mm = radius_mm * section.rng.lognormal(0, 0.25, kept.sum())
    nearest, second = section.ball_distances(centres[kept], radii_mm)
    surface = nearest + section.uniform(0.05, 0.3) * radius_mm * section.resampled(section.field(radius_mm / 1.5)).clip(
        -1, 1
    )
    deepest_mm = max(radius_mm * section.uniform(1.1, 3.2), 4.5)
    surface = np.maximum(surface, section.resampled(under_mm) - deepest_mm)
    space = section.lung
    if section.happens(0.35):  # they bulge into the fat
        space = binary_dilation(space, (np.inf, section.pixel_mm, section.pixel_mm), section.uniform(1, 4))
    cysts = section.scanned(ramp(-surface, 0.6 if is_walled else 1.5) * section.resampled(space))
    smooth = section.blurred(section.hu, 0.6)
    emptied_hu = (
        AIR_HU
        + section.uniform(0.2, 0.5) * (np.minimum(section.level, section.reference_hu + 40) - AIR_HU) * are_faint
        + section.uniform(0, 0.35) * (section.reference_hu - AIR_HU) * (not are_faint)
        + 0.8 * (section.hu - smooth).clip(-45, 45) * (smooth < -700)
    )
    cysts *= (smooth < -200) | (section.depth_mm < 3)  # large vessels stay
    if space is section.lung:  # and so does the blur of the chest wall
        emptied_hu += np.maximum(smooth - section.level, 0) * ramp(1.2 - _depth_in_plane(section), 1.5)
    section.hu += cysts * (emptied_hu - section.hu)
    walls = np.maximum(ramp(0.4 - np.abs(surface), 0.6), ramp(0.8 - (second - nearest), 1.2) * (surface < 0))
    density = section.log_uniform(0.04, 0.5) * (1 + 0.5 * section.field(3)) * is_walled
    section.lung = section.lung | (cysts > 0.5)
    section.fill(density * section.scanned(walls) * section.lung)
    section.depth_mm = np.maximum(section.depth_mm, section.lung * np.float32(1))
    _mark_outside_vessels(section, Structure.CYST, ramp(cysts - 0.45, 0.4))


def destroy(section: Section, share: np.ndarray, pruning: float) -> None:
    """Take away that share of the parenchyma with its texture, and ``pruning`` times as much of its small vessels."""
    detail = section.blurred(section.hu, 0.8) - section.level
    texture = detail.clip(-30, 30)
    section.hu -= share * (section.level - AIR_HU + 0.7 * texture + pruning * (detail - texture).clip(0, 250))
    section.level = section.level - share * (section.level - AIR_HU)


def _mark_outside_vessels(section: Section, structure: Structure, share: np.ndarray) -> None:
    is_bright = ramp(section.blurred(section.hu, 0.8) + 760, 100)
    section.mark(structure, share * (1 - is_bright * section.structures[Structure.SOLID]))


def _depth_in_plane(section: Section) -> np.ndarray:
    return distance_to(~section.lung, (np.inf, section.pixel_mm, section.pixel_mm), 30.0)
