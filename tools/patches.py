"""The Chest Imaging Platform's labelled patches, varied so that only the emphysema tells their classes apart."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import io, ndimage
from scipy.special import expit

from LungTextureQuantLib.core.scan import TISSUE_HU
from LungTextureQuantLib.features.patches import patch_features

from .scanners import simulate_breath, simulate_scanner

SOURCE_LABELS = {
    "NT": "normal",
    "PS": "paraseptal",
    "PL": "panlobular",
    "CL1": "mild",
    "CL2": "moderate",
    "CL3": "severe",
}
PATTERNS = tuple(SOURCE_LABELS.values())
NORMAL = PATTERNS.index("normal")
PARASEPTAL = PATTERNS.index("paraseptal")
USUAL_PIXEL_MM = 0.68
"""The patches carry no pixel size. This is that of a chest in 512 pixels."""
BORDER = 12
OFFSETS = np.moveaxis(np.indices((31 + 2 * BORDER,) * 2), 0, -1) - (15 + BORDER)

MIRRORED_OFFSETS = np.pad(
    OFFSETS[BORDER:-BORDER, BORDER:-BORDER], ((BORDER, BORDER), (BORDER, BORDER), (0, 0)), "reflect"
)
"""Real chest wall is mirrored with its patch. Half the simulated walls are too, so that this marks no class."""


def read_patches(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Patches without their duplicates, mirrored outwards to give filters room, and their index in ``PATTERNS``."""
    contents = io.loadmat(data / "emphysema-patches" / "EmphysemaPatches.mat")
    stacks = [np.moveaxis(stack, 2, 0) for stack in contents["EmphyPatch"][0]]
    labels = np.repeat(
        [PATTERNS.index(SOURCE_LABELS[name[0]]) for name in contents["classLabel"][0]], list(map(len, stacks))
    )
    first = np.sort(np.unique(np.concatenate(stacks), axis=0, return_index=True)[1])
    patches = np.concatenate(stacks)[first].astype(np.float32)
    return np.pad(patches, ((0, 0), (BORDER, BORDER), (BORDER, BORDER)), "reflect"), labels[first]


def varied_features(patches: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The features of one random variation of every patch."""
    varied = np.stack([_varied(patch, label, rng) for patch, label in zip(patches, labels, strict=True)])
    return patch_features(varied, rng.uniform(0.58, 0.85), rng.integers(-1, 2, (len(patches), 2))).values


def at_pleura(patches: np.ndarray, lining: str, rng: np.random.Generator) -> np.ndarray:
    """Features of patches under a pleura, with a lining as in ``_with_wall``, or with a sharp kernel's dark ``rim``.

    The real paraseptal examples are mostly bullae, and that rim is what small holes are most easily confused with.
    """
    walled = (_with_wall(simulate_breath(hu, np.exp(rng.uniform(-0.1, 0.6))), rng, lining) for hu in patches)
    scanned = [
        simulate_scanner(_with_passing_vessels(hu, rng), rng, "sharp") if lining == "rim" else simulate_scanner(hu, rng)
        for hu in walled
    ]
    return patch_features(np.stack(scanned), rng.uniform(0.58, 0.9)).values


def _varied(hu: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    """Nearly all paraseptal patches show chest wall and few others do, so the others are given some."""
    if rng.random() < 0.7:
        hu = simulate_breath(hu, np.exp(rng.uniform(-0.3, 1.0) if label == NORMAL else rng.uniform(-0.1, 0.45)))
    if rng.random() < 0.5:
        hu = _with_passing_vessels(hu, rng)
    if rng.random() < 0.25:
        hu = _with_opacity(hu, rng)
    if label != PARASEPTAL:
        wall = partial(_with_wall, lining="intact" if PATTERNS[label] in ("mild", "moderate", "severe") else "")
        for chance, add in ((0.45, wall), (0.12, wall), (0.3, _with_vessel), (0.15, _with_vessel)):
            if rng.random() < chance:
                hu = add(hu, rng)
    return simulate_scanner(hu, rng)


def _direction(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _with_opacity(hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ground glass, or a denser lobe, over part of the patch. The lung beside it is darker, and is no hole."""
    field = ndimage.gaussian_filter(rng.standard_normal(hu.shape), rng.uniform(2.5, 10))
    share = expit(((field - field.mean()) / field.std() - rng.uniform(-0.3, 1)) / rng.uniform(0.1, 0.6))
    return hu + share * (simulate_breath(hu, np.exp(rng.uniform(0.2, 1.6))) - hu)


def _with_passing_vessels(hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The faint streaks of vessels that fill only part of a thick slice."""
    for _ in range(rng.integers(1, 9)):
        across, along = np.moveaxis((OFFSETS - rng.uniform(-18, 18, 2)) @ _direction(rng), -1, 0)
        streak = np.exp(-0.5 * ((across / rng.uniform(0.8, 2.2)) ** 2 + (along / rng.uniform(2, 12)) ** 2))
        hu = hu + rng.uniform(0.04, 0.35) * streak * (TISSUE_HU - hu)
    return hu


def _with_wall(hu: np.ndarray, rng: np.random.Generator, lining: str) -> np.ndarray:
    """A curved pleura: sharp, or as gradual as a diaphragm that runs through a thick slice.

    Centrilobular emphysema leaves an ``intact`` lining under it. Paraseptal emphysema lines it with drawn ``cysts``,
    or with the patch's own ``holes``, whose deeper lung is then made intact.
    """
    offsets = OFFSETS if rng.random() < 0.5 else MIRRORED_OFFSETS
    across, along = np.moveaxis(offsets @ _direction(rng), -1, 0)
    depth = rng.uniform(1, 15) - across - rng.uniform(-0.015, 0.04) * along**2
    if lining in ("intact", "holes"):
        smooth = ndimage.gaussian_filter(hu, 1.0)
        intact = np.percentile(np.minimum(smooth, -800), rng.uniform(45, 70))
        mended = expit(rng.uniform(6, 12) - depth) if lining == "intact" else expit(depth - rng.uniform(8, 16))
        hu = hu + mended * np.maximum(intact - smooth, 0) * (1 if lining == "intact" else rng.uniform(0.6, 1))
    if lining == "cysts":
        size = rng.uniform(2.5, 7)
        place = rng.uniform(-26, -14)
        while place < 25:
            radius = size * rng.uniform(0.7, 1.3)
            distance = np.hypot((depth - 0.6 * radius) / rng.uniform(0.8, 1.3), along - place - radius)
            hu = hu + rng.uniform(0, 0.3) * np.exp(-((distance - radius) ** 2)) * (TISSUE_HU - hu)
            air = rng.uniform(-1000, -965) + 0.7 * (hu - ndimage.median_filter(hu, 3)).clip(-30, 30)
            hu = hu + expit((radius - 0.7 - distance) / 0.4) * (air - hu)
            place += 2 * radius + rng.exponential(2)
    softness = np.exp(rng.uniform(np.log(0.35), np.log(1.2 if lining in ("cysts", "holes") else 3.5)))
    return hu + expit(-depth / softness) * (rng.uniform(-60, TISSUE_HU) - hu)


def _with_vessel(hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A central vessel or bronchus, cut at any angle. The dark lumen of a bronchus is no emphysema."""
    across, along = np.moveaxis((OFFSETS - rng.uniform(-14, 14, 2)) @ _direction(rng), -1, 0)
    distance = np.hypot(across, along / np.exp(rng.uniform(0, 1.8)))
    radius = rng.uniform(1.5, 6)
    hu = hu + rng.uniform(0.3, 1) * expit((radius - distance) / 0.6) * (TISSUE_HU - hu)
    if radius > 3 and rng.random() < 0.6:
        hu = hu + expit((radius - 1.6 - distance) / 0.4) * (rng.uniform(-1000, -930) - hu)
    return hu
