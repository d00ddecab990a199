"""The Chest Imaging Platform's labelled patches, set into real lung so that they have a hilum and a pleura."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import io

from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.core.scan import AIR_HU
from LungTextureQuantLib.features.patches import patch_masks
from LungTextureQuantLib.features.structures import Structure

from .section import Section, ramp

SOURCE_LABELS = {
    "NT": "normal",
    "PS": "paraseptal",
    "PL": "panlobular",
    "CL1": "mild",
    "CL2": "moderate",
    "CL3": "severe",
}
PATTERNS = tuple(SOURCE_LABELS.values())
NORMAL, PARASEPTAL, PANLOBULAR, MILD, MODERATE, SEVERE = range(len(PATTERNS))
USUAL_PIXEL_MM = 0.68
"""The patches carry no pixel size. This is that of a chest in 512 pixels."""
SIDE = 31
OVERLAP = 5
LABELLED_WITHIN = {MILD: 6, PARASEPTAL: 6}
"""Pixels from the centre. These patches are centred on their lesion; the others show their pattern throughout."""
DARKEST_INTACT_HU = -900.0
HOLE_BELOW = 0.6
"""Of the tissue content of the patch's intact parenchyma."""


class Patches(NamedTuple):
    """Each array but ``labels`` has shape (N, 31, 31). ``lesions`` is the share of hole or cyst, from density."""

    hu: np.ndarray
    lung: np.ndarray
    lesions: np.ndarray
    solid: np.ndarray
    labels: np.ndarray


def read_patches(data: Path) -> Patches:
    """Without their duplicates, in the order of their density, and labelled by their index in ``PATTERNS``."""
    contents = io.loadmat(data / "emphysema-patches" / "EmphysemaPatches.mat")
    stacks = [np.moveaxis(stack, 2, 0) for stack in contents["EmphyPatch"][0]]
    labels = np.repeat(
        [PATTERNS.index(SOURCE_LABELS[name[0]]) for name in contents["classLabel"][0]], list(map(len, stacks))
    )
    hu, first = np.unique(np.concatenate(stacks), axis=0, return_index=True)
    order = np.argsort(np.median(hu, axis=(1, 2)), kind="stable")
    hu, labels = hu[order].astype(np.float32), labels[first[order]]
    smooth = gaussian(hu, np.array([0, 1, 1]) * 0.9 / USUAL_PIXEL_MM)
    intact = np.nanpercentile(np.where(smooth < -750, smooth, np.nan), 65, axis=(1, 2))
    intact = np.fmax(intact, DARKEST_INTACT_HU)[:, None, None]
    lesions = ramp(HOLE_BELOW - (smooth - AIR_HU) / (intact - AIR_HU), 0.25) * (labels != NORMAL)[:, None, None]
    return Patches(hu, patch_masks(hu, USUAL_PIXEL_MM), lesions.astype(np.float32), smooth > intact + 170, labels)


def plant_patches(section: Section, patches: Patches, label: int) -> None:
    """Replace part of the parenchyma by a quilt of like patches. Large vessels and the pleura stay."""
    chosen = np.flatnonzero((patches.labels == label) & (patches.hu.mean(axis=(1, 2)) < -800))
    hu, lesions, solid, is_labelled = _quilt(section, patches, chosen, label)
    smooth = section.blurred(section.hu, 0.8)
    is_kept = ramp(section.blurred(smooth, 0.8) - section.level - 130, 160)
    rim = ramp(section.uniform(1, 5) - section.depth_mm, 3)
    zone = ramp(section.field(25) + section.uniform(0, 2.5), 0.3) * section.lung * (1 - rim) * (1 - is_kept)
    intact_hu = max(float(np.percentile(section.blurred(hu, 1.0), 65)), DARKEST_INTACT_HU)
    section.hu += (intact_hu - section.level) * (1 - is_kept) * section.blurred(section.lung, 0.7)
    section.hu += zone * (hu - section.hu)
    section.level = np.full_like(section.level, intact_hu)
    section.reference_hu = intact_hu + 15
    section.mark(Structure.PARENCHYMA, zone)
    section.mark(Structure.SOLID, zone * solid)
    section.mark(Structure.HOLE, ramp(zone - 0.7, 0.3) * lesions)
    section.pattern[(section.blurred(zone, 2) > 0.6) & (is_labelled > 0.5)] = label
    if label == PANLOBULAR:
        section.panlobular = zone


def replace_by_paraseptal(section: Section, patches: Patches) -> None:
    """These patches bring their own chest wall, so the section becomes a sheet of them, each with its mirror image."""
    _, rows, columns = section.hu.shape
    side = SIDE + 2 * 12
    grid = section.rng.choice(np.flatnonzero(patches.labels == PARASEPTAL), (rows // side + 1, columns // side + 1))

    def sheet(stack: np.ndarray, mode: str = "reflect") -> np.ndarray:
        tiles = np.pad(stack[grid], ((0, 0), (0, 0), (12, 12), (12, 12)), mode)  # type: ignore[call-overload]
        return np.stack([np.block([list(row) for row in tiles])[:rows, :columns]] * 2)

    section.hu, section.lung = sheet(patches.hu), sheet(patches.lung)
    section.is_known = sheet(np.ones_like(patches.lung), "constant")
    section.level = np.full_like(section.level, -880)
    section.fissure_mm = np.full_like(section.fissure_mm, 40)
    section.structures[:] = 0
    section.opacities[:] = 0
    section.mark(Structure.SOLID, sheet(patches.solid).astype(np.float32))
    section.mark(Structure.CYST, sheet(patches.lesions))
    section.pattern[sheet(np.broadcast_to(_labelled(PARASEPTAL), patches.hu.shape), "constant")] = PARASEPTAL


def _labelled(label: int) -> np.ndarray:
    return np.hypot(*np.indices((SIDE, SIDE)) - SIDE // 2) <= LABELLED_WITHIN.get(label, SIDE)


def _quilt(section: Section, patches: Patches, chosen: np.ndarray, label: int) -> np.ndarray:
    """HU, lesions, vessels and where the label holds, each with shape (2, y, x)."""
    _, rows, columns = section.hu.shape
    edge = np.minimum(np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1]) + 1, OVERLAP + 1) / (OVERLAP + 1)
    window = np.outer(edge, edge)
    quilt = np.zeros((4, rows + 2 * SIDE, columns + 2 * SIDE), np.float32)
    middle = section.rng.integers(len(chosen))
    alike = chosen[max(middle - 15, 0) : middle + 15]
    for y in range(0, rows + SIDE, SIDE - OVERLAP):
        for x in range(0, columns + SIDE, SIDE - OVERLAP):
            n = section.rng.choice(alike)
            tile = np.stack([patches.hu[n], patches.lesions[n], patches.solid[n], _labelled(label)])
            tile = np.rot90(tile[:, :: section.rng.choice([-1, 1])], int(section.rng.integers(4)), (1, 2))
            quilt[:, y : y + SIDE, x : x + SIDE] += window * tile
    y, x = section.rng.integers(OVERLAP, SIDE, 2)
    return np.stack([quilt[:, y : y + rows, x : x + columns]] * 2, axis=1)
