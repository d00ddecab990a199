"""Simulated disease, set into real lung."""

import numpy as np
from scipy import ndimage

from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.core.scan import AIR_HU, TISSUE_HU


def random_field(
    shape: tuple[int, ...], spacing_mm: np.ndarray, size_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """Smooth noise of unit variance."""
    margins = np.ceil(2 * size_mm / spacing_mm).astype(int)
    field = gaussian(rng.standard_normal(shape + 2 * margins, dtype=np.float32), size_mm / spacing_mm)
    field = field[tuple(slice(margin, -margin) for margin in margins)]
    return (field - field.mean()) / field.std()


def dense_lung(hu: np.ndarray, spacing_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same lung with ground glass, consolidation, reticulation or honeycombing throughout."""
    grain = random_field(hu.shape, spacing_mm, rng.uniform(1.0, 3.0), rng)
    kind = rng.choice(["ground glass", "consolidation", "reticulation", "honeycombing"], p=[0.45, 0.2, 0.2, 0.15])
    if kind == "ground glass":
        filled = rng.uniform(0.25, 0.55) * (1 + rng.uniform(0.05, 0.4) * grain)
    elif kind == "consolidation":
        filled = rng.uniform(0.7, 1.1) + rng.uniform(0.1, 0.4) * grain
    else:
        walls = np.abs(grain) < (rng.uniform(0.2, 0.4) if kind == "reticulation" else rng.uniform(0.4, 0.65))
        filled = ndimage.gaussian_filter(walls.astype(np.float32), 0.6 / spacing_mm) + rng.uniform(0, 0.15)
        if kind == "honeycombing":
            hu = AIR_HU + 0.3 * (hu - AIR_HU)
            filled = filled - filled.min()
    return hu + np.clip(filled, 0, 1) * np.maximum(TISSUE_HU - hu, 0)


def destroyed_lung(hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same lung with nearly all its parenchyma gone, and its vessels thinned."""
    background = np.minimum(ndimage.gaussian_filter(hu, 1.0, axes=(1, 2)), np.percentile(hu, 35)) - AIR_HU
    return AIR_HU + (hu - AIR_HU - background) * rng.uniform(0.2, 0.8) + background * rng.uniform(0.0, 0.25)
