"""Making lung look as another scanner would show it."""

import numpy as np

from LungTextureQuantLib.core.scan import AIR_HU, FLOOR_HU, TISSUE_HU

from .section import Section


def simulate_scanner(section: Section, is_sharp: bool) -> np.ndarray:
    """The section's HU with a random kernel, dose and error of calibration. A sharp one is only ever softened."""
    hu = section.hu
    kernel = section.rng.choice(["same", "soft", "sharp"], p=[0.45, 0.55, 0] if is_sharp else [0.4, 0.2, 0.4])
    if kernel == "soft":
        hu = section.blurred(hu, section.uniform(0.3, 0.85))
    elif kernel == "sharp":
        hu = hu + section.uniform(0.3, 2.2) * (hu - section.blurred(hu, section.uniform(0.55, 1.7)))
    if section.happens(0.25 if is_sharp else 0.55):
        white = section.rng.standard_normal(hu.shape, dtype=np.float32)
        if section.happens(0.4):
            noise = section.blurred(white, section.uniform(0.05, 0.45))
            most_hu = 55
        else:  # filtered back-projection leaves little noise at low frequencies
            noise = section.blurred(white, section.uniform(0.2, 0.5))
            noise -= section.uniform(0.5, 1.0) * section.blurred(white, 1.0)
            most_hu = 80 if kernel == "sharp" else 45
        hu = hu + noise * (section.uniform(5, most_hu) / noise.std())
    air_error_hu = float(section.rng.normal(0, 9)) + section.uniform(0, 5) * section.field(20)
    hu = hu + air_error_hu * np.clip((TISSUE_HU - hu) / (TISSUE_HU - AIR_HU), 0, 1)
    return np.maximum(hu, FLOOR_HU).astype(np.float32)
