"""Ground glass, fibrosis and consolidation of known extent, planted in real lung."""

import numpy as np

from LungTextureQuantLib.core.scan import AIR_HU, TISSUE_HU
from LungTextureQuantLib.features.structures import Structure
from LungTextureQuantLib.models.opacities import CONSOLIDATION, FIBROTIC, GROUND_GLASS

from .emphysema import destroy
from .mimics import plant_bronchi
from .section import Section, ramp

GROUND_GLASS_FROM_HU = -735.0
GROUND_GLASS_ABOVE_HU = 105.0
"""The faintest that is planted: in itself, and above the healthy lung of the same breath."""


def plant_ground_glass(section: Section) -> None:
    zone = _patchy_zone(section)
    faintest_hu = max(GROUND_GLASS_FROM_HU, section.reference_hu + GROUND_GLASS_ABOVE_HU)
    target_hu = faintest_hu + (-300 - faintest_hu) * section.uniform(0, 1) ** 1.8
    grain = section.uniform(0.03, 0.25) * section.field(section.log_uniform(1, 5)) + 0.15 * section.field(8)
    share = np.maximum(target_hu - section.level, 60) / (TISSUE_HU - np.minimum(section.level, -500)) * (1 + grain)
    if section.happens(0.55):  # infection is mottled, and gathers around the vessels
        mottle = section.uniform(0.2, 0.55) * section.field(section.log_uniform(1.6, 4.5))
        cuffs = section.blurred(section.structures[Structure.SOLID], section.uniform(0.8, 2.5))
        share = share * (1 + mottle).clip(0.15) + section.uniform(0, 0.7) * cuffs
    if section.happens(0.25):  # thickened septa, as in crazy paving
        share += section.uniform(0.05, 0.25) * _network(section, section.uniform(6, 18), 0.8)
    section.fill(zone * share * (1 - section.structures[Structure.LUMEN]))
    _mark(section, GROUND_GLASS.value, zone)
    if section.happens(0.5):
        plant_bronchi(section, zone > 0.7, 2.0)


def plant_patchy_haze(section: Section) -> None:
    """Haze that spares some lobules, which look like holes beside it. It is an opacity only if dense enough."""
    field = section.field(section.log_uniform(3, 16)) + section.uniform(0, 0.25) * section.field(2.5)
    zone = section.blurred(field > section.uniform(-1.1, 0.6), section.log_uniform(0.6, 3)) * section.lung
    added_hu = section.uniform(35, 200)
    section.fill(zone * added_hu / (TISSUE_HU - section.reference_hu) * (1 - section.structures[Structure.LUMEN]))
    if added_hu > max(GROUND_GLASS_ABOVE_HU, GROUND_GLASS_FROM_HU - section.reference_hu):
        _mark(section, GROUND_GLASS.value, zone)
    else:
        section.level = section.level + zone * added_hu


def plant_consolidation(section: Section) -> None:
    field = section.field(section.log_uniform(4, 22)) + _outer_bias(section) - section.uniform(0, 1.5)
    if section.happens(0.3):
        field = _nodules(section)
    field += section.uniform(0.03, 0.35) * section.field(section.uniform(1.2, 3))
    zone = section.blurred((field > 0) & section.lung, section.uniform(0.5, 1.6))
    if section.happens(0.6):
        halo = ramp(field + section.uniform(0.15, 0.6), 0.4) * section.lung
        section.fill(halo * section.uniform(0.2, 0.45) * (1 + 0.3 * section.field(2)))
        _mark(section, GROUND_GLASS.value, halo)
    airless = (section.uniform(0.82, 1.2) + section.uniform(0.03, 0.2) * section.field(1.8)).clip(0, 1)
    filled = np.maximum(zone, section.blurred(zone > 0.3, 1.5) * (section.depth_mm < 2.5)) * airless
    section.fill(filled, section.uniform(10, 90))
    section.mark(Structure.PARENCHYMA, ramp(zone - 0.35, 0.4))
    _mark(section, CONSOLIDATION.value, zone)
    if section.happens(0.7):
        plant_bronchi(section, zone > 0.8, 1.8)


def plant_fibrosis(section: Section) -> None:
    """Reticulation or honeycombing under the pleura, with coarser lines and traction bronchiectasis further in."""
    reach_mm = section.log_uniform(7, 30)
    edge = reach_mm * (1 + 0.45 * section.field(9)) - section.depth_mm
    zone = ramp(edge, reach_mm * 0.6) * ramp(section.field(22) + section.uniform(0, 2), 0.5) * section.lung
    haze = section.uniform(0, 0.11) * (1 + 0.5 * section.field(section.uniform(1.5, 4)))
    if section.happens(0.22):
        apart_mm = section.uniform(4, 10)
        centres = section.scatter_points(apart_mm)
        nearest, second = section.ball_distances(centres, apart_mm * section.rng.uniform(0.45, 0.9, len(centres)))
        cysts = section.scanned(ramp(np.minimum(-nearest, second - nearest - section.uniform(0.9, 2.0)), 0.7))
        destroy(section, zone * cysts * section.uniform(0.6, 1), 1.0)
        section.fill(zone * (1 - cysts) * (section.uniform(0.35, 0.8) + haze))
    else:
        lines = _network(section, section.log_uniform(3.2, 10), section.uniform(0.6, 1.3))
        lines *= (1 + section.uniform(0.3, 0.9) * section.field(section.uniform(1.2, 3))).clip(0)
        specks = section.uniform(0, 0.12) * section.field(0.9) * section.field(2).clip(0)
        outer = 0.75 + 0.6 * np.exp(-section.depth_mm / 5)
        section.fill(zone * outer * (section.log_uniform(0.17, 0.7) * lines + haze + specks))
    if section.happens(0.6):
        coarse = _network(section, section.uniform(9, 20), 0.7) * section.field(4).clip(0, 1)
        section.fill(section.uniform(0.15, 0.5) * coarse * section.blurred(zone, 5) * section.lung)
    pleura = ramp(section.uniform(0.5, 2) * section.field(1.6) - section.depth_mm + 0.5, 1.2)
    section.fill(0.7 * zone * pleura)
    section.mark(Structure.PARENCHYMA, zone * (1 - section.structures[Structure.SOLID]))
    _mark(section, FIBROTIC.value, zone)
    if section.happens(0.7):
        plant_bronchi(section, (section.blurred(zone, 6) > 0.1) & (section.depth_mm > 5), 3.2)


def _network(section: Section, apart_mm: float, width_mm: float) -> np.ndarray:
    """The walls between cells, as the slices show them."""
    centres = section.scatter_points(apart_mm)
    nearest, second = section.ball_distances(centres, np.zeros(len(centres)), min(apart_mm, 8.9))
    return section.scanned(ramp(width_mm - (second - nearest), 1.0) * (second < 8.9))


def _nodules(section: Section) -> np.ndarray:
    """Positive within a few masses of 10 to 40 mm, and falling by 1 in 8 mm."""
    places = np.argwhere(section.lung[0])
    places = section.rng.choice(places, section.rng.integers(2, 7)) if len(places) else places
    centres = np.column_stack([section.rng.normal(section.thickness_mm, 2, len(places)), places * section.pixel_mm])
    radii_mm = np.exp(section.rng.uniform(np.log(5.5), np.log(20), len(places)))
    return -section.scanned(section.ball_distances(centres, radii_mm, 9.0)[0]) / 8 + 0.12 * section.field(4)


def _patchy_zone(section: Section) -> np.ndarray:
    field = section.field(section.log_uniform(5, 25)) + _outer_bias(section) - section.uniform(-0.6, 1.2)
    if section.happens(0.3):
        field = _nodules(section)
    zone = section.blurred(field + 0.15 * section.field(2.5) > 0, section.log_uniform(0.7, 3.5))
    return zone * section.lung


def _outer_bias(section: Section) -> np.ndarray:
    return section.uniform(0, 1.2) * (np.exp(-section.depth_mm / 15) - 0.4)


def _mark(section: Section, value: int, zone: np.ndarray) -> None:
    section.opacities *= 1 - zone
    section.opacities[value - 1] += zone
    section.level = section.level + zone * np.maximum(section.blurred(section.hu, 2) - section.level, 0)
    section.level = section.level.clip(AIR_HU)
