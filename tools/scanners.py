"""Making lung look as another scanner, or another breath, would show it."""

import numpy as np
from scipy import ndimage

from LungTextureQuantLib.core.scan import AIR_HU, FLOOR_HU, TISSUE_HU


def simulate_breath(hu: np.ndarray, factor: float) -> np.ndarray:
    """Multiply the tissue content of the parenchyma, as a shallower breath does. Air and vessels stay."""
    tissue = (hu - AIR_HU) / (TISSUE_HU - AIR_HU)
    local = np.clip(ndimage.gaussian_filter(tissue, 0.8, axes=(-2, -1)), 0, 1)
    denser = factor * local / (1 + (factor - 1) * local)
    return hu + (denser - local) * (TISSUE_HU - AIR_HU)


def simulate_scanner(hu: np.ndarray, rng: np.random.Generator, kernel: str = "") -> np.ndarray:
    """Apply a random kernel, dose and error of calibration, slice by slice."""

    def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
        return ndimage.gaussian_filter(image, sigma, axes=(-2, -1))

    kernel = kernel or rng.choice(["same", "soft", "sharp"], p=[0.4, 0.3, 0.3])
    if kernel == "soft":
        hu = blurred(hu, rng.uniform(0.4, 1.0))
    elif kernel == "sharp":
        hu = hu + rng.uniform(0.3, 2.2) * (hu - blurred(hu, rng.uniform(0.8, 2.4)))
    if rng.random() < 0.55:
        white = rng.standard_normal(hu.shape, dtype=np.float32)
        if rng.random() < 0.3:
            noise = blurred(white, rng.uniform(0.1, 0.6))
            most_hu = 75
        else:  # filtered back-projection leaves little noise at low frequencies
            noise = blurred(white, rng.uniform(0.3, 0.7)) - rng.uniform(0.5, 1.0) * blurred(white, 1.5)
            most_hu = 80 if kernel == "sharp" else 45
        hu = hu + noise * (rng.uniform(5, most_hu) / noise.std())
    hu = hu + rng.normal(0, 7) * np.clip((TISSUE_HU - hu) / (TISSUE_HU - AIR_HU), 0, 1)
    return np.maximum(hu, FLOOR_HU).astype(np.float32)
