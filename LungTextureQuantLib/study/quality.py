"""Findings about one scan that bear on how far its numbers can be trusted."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..anatomy.calibration import Calibration
from ..anatomy.lungs import Lungs
from ..anatomy.sides import LEFT, RIGHT
from ..core.outputs import Finding
from ..core.scan import INSPIRATION, PARENCHYMA_BELOW_HU, Scan

THICK_ABOVE_MM = 2.6
NOISY_ABOVE_HU = 40.0
SHALLOW_ABOVE_HU = -810.0
CUT_FROM_MM2 = 500.0


def scan_findings(
    role: str, scan: Scan, lungs: Lungs, airways: np.ndarray, outside_field: np.ndarray, calibration: Calibration
) -> Iterator[Finding]:
    def finding(code: str, message: str) -> Finding:
        return Finding(code if role == INSPIRATION else f"{role}-{code}", f"The {role} {message}")

    if cuts := _cut_edges(scan, lungs.sides > 0, outside_field):
        yield finding("lungs-cut-off", f"cuts off the lungs {' and '.join(cuts)}. Measures cover the scanned part.")
    for side, name in ((RIGHT, "right"), (LEFT, "left")):
        if not (lungs.sides == side).any():
            yield finding("one-lung", f"has no {name} lung in its mask. Check the mask unless that is expected.")
    if lungs.pleural_air_ml:
        yield finding(
            "pleural-air",
            f"has {lungs.pleural_air_ml:.0f} mL of air in its slices that looks like a pneumothorax, and was left "
            "out of the lungs. A flat bulla can look the same: check the mask.",
        )
    if not scan.is_contiguous:
        yield finding("in-plane", "has no contiguous slices, so each slice was analysed alone.")
    elif not airways.any():
        yield finding("no-trachea", "shows no trachea that could be followed. Large bronchi may count as lung.")
    thickness = scan.acquisition.slice_thickness_mm or scan.is_contiguous * scan.hu.geometry.spacing_mm[0]
    if thickness > THICK_ABOVE_MM:
        yield finding("thick-slices", f"has {thickness:.3g} mm slices, which hide small holes and lower LAA.")
    if (calibration.noise_hu or 0) > NOISY_ABOVE_HU:
        yield finding(
            "noise",
            f"has {calibration.noise_hu:.0f} HU of noise, from a sharp kernel or a low dose. That alone raises LAA "
            "and lowers Perc15.",
        )
    if calibration.has_contrast:
        yield finding("contrast", f"has contrast (aorta {calibration.aorta_hu:.0f} HU), which makes lung denser.")
    hu = calibration.applied(scan.hu.array[:, ::3, ::3][lungs.sides[:, ::3, ::3] > 0])
    parenchyma = hu[hu < PARENCHYMA_BELOW_HU]
    if role == INSPIRATION and len(parenchyma) and np.median(parenchyma) > SHALLOW_ABOVE_HU:
        yield finding(
            "shallow-breath",
            f"has dense lungs (median {np.median(parenchyma):.0f} HU), as in an expiration, a shallow breath or "
            "diffuse disease. Emphysema may be understated.",
        )


def _cut_edges(scan: Scan, lung: np.ndarray, outside_field: np.ndarray) -> list[str]:
    spacing = scan.hu.geometry.spacing_mm
    rim = ndimage.binary_dilation(outside_field, iterations=2, border_value=1)
    areas = {"at the edge of the field of view": np.count_nonzero(lung[:, rim]) / 2 * spacing[0] * spacing[1]}
    if scan.is_contiguous:
        areas["at the top"], areas["at the base"] = np.count_nonzero(lung[[-1, 0]], axis=(1, 2)) * spacing[1:].prod()
    return [place for place, area in areas.items() if area > CUT_FROM_MM2]
