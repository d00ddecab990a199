"""How the protocols of two visits differ, what of that can be matched, and what forbids a verdict.

The limits here are heuristics, with no published source.
"""

from typing import NamedTuple

import numpy as np

from ...anatomy.calibration import Calibration
from ...core.filters import gaussian
from ...core.outputs import Finding
from ...core.scan import Acquisition
from ...core.volume import Volume
from ...features.air_drift import agree_on_drift, measure_airway_air, measure_room_air
from ...features.density import NORMALISING_MM
from ...features.kernel_matching import matching_widths, restore_clipped, soften_kernel
from .analysed_visit import VISIT_TITLES, AnalysedVisit

SAME_SHARPNESS_WITHIN = 1.04
"""Narrower than for an expiration, since a tenth more sharpness already lowers PD15 by about 4 g/L."""
MAX_SOFTENING_MM = 1.0
SAME_THICKNESS_WITHIN = 1.1
MAX_THICKNESS_RATIO = 2.05
"""Just over the step from 1.25 to 2.5 mm."""
MAX_AORTA_DIFFERENCE_HU = 40.0
"""Between a visit with contrast and one without. Less is a plain scan near the limit of that finding."""
SAME_NOISE_WITHIN = 1.2
BOX_VARIANCE = 1 / 12
"""Of a slice's profile, over the square of its width."""


class Matching(NamedTuple):
    """What makes two visits alike. Each pair of values is the baseline's and the follow-up's.

    Attributes:
        softening_mm: The widths for ``soften_kernel``.
        slice_mm: The slices' widths. The thinner are blurred to the thicker.
        air_hu: What air is taken to read.
        air_doubt_hu: By how much the difference of those two may be wrong.
        has_same_noise: Whether measures in the scans' own HU can be compared.
        obstacles: Sentences that say why no verdict can be given.
    """

    softening_mm: tuple[float, float]
    slice_mm: tuple[float, float]
    air_hu: tuple[float, float]
    air_doubt_hu: float
    has_same_noise: bool
    obstacles: list[str]


def match_protocols(baseline: AnalysedVisit, followup: AnalysedVisit) -> tuple[Matching, list[Finding]]:
    """Judge two visits by their voxels, and by their headers where they have any."""
    visits = (baseline, followup)
    calibrations = (baseline.calibration, followup.calibration)
    slice_mm = (round(baseline.scan.slice_width_mm, 3), round(followup.scan.slice_width_mm, 3))
    thickness_ratio = max(slice_mm) / min(slice_mm)
    softening_mm = (0.0, 0.0)
    if not _name_one_kernel(baseline.scan.acquisition, followup.scan.acquisition):
        scans = ((visit.masked.hu, visit.masked.lungs) for visit in visits)
        softening_mm = matching_widths(*scans, same_within=SAME_SHARPNESS_WITHIN)
    findings = []
    obstacles = []
    for title, width_mm in zip(VISIT_TITLES.values(), softening_mm, strict=True):
        if width_mm > MAX_SOFTENING_MM:
            obstacles.append(f"The {title} has a much sharper kernel, which softening does not fully undo.")
        elif width_mm:
            findings.append(Finding("kernels-matched", f"The {title} is the sharper scan, and was softened to match."))
    thicknesses = f"The slices are {slice_mm[0]:.3g} mm thick at baseline and {slice_mm[1]:.3g} mm at follow-up."
    if thickness_ratio > MAX_THICKNESS_RATIO:
        obstacles.append(thicknesses)
    elif thickness_ratio > SAME_THICKNESS_WITHIN:
        findings.append(Finding("slices-matched", f"{thicknesses} The thinner were blurred to match."))
    obstacles += _contrast_obstacles(*calibrations)
    findings += _header_findings(baseline.scan.acquisition, followup.scan.acquisition)
    shifts = _air_shifts(baseline, followup)
    if not shifts:
        message = "The visits show no plain air in the same place, so air is taken to read the same in both."
        findings.append(Finding("air-unmatched", message))
    drift_hu, air_doubt_hu = agree_on_drift(shifts)
    air_hu = (calibrations[0].air_hu, calibrations[0].air_hu + drift_hu)
    noises = [own.noise_hu for own in calibrations if own.noise_hu]
    has_same_noise = len(noises) == 2 and max(noises) <= SAME_NOISE_WITHIN * min(noises)
    has_same_noise &= not any(softening_mm) and thickness_ratio <= SAME_THICKNESS_WITHIN
    return Matching(softening_mm, slice_mm, air_hu, air_doubt_hu, has_same_noise, obstacles), findings


def matched_hu(visit: AnalysedVisit, matching: Matching, index: int) -> Volume:
    """A visit's box as float32 HU, with air at -1000, the softer kernel, the thicker slices and the normalising blur.

    ``index`` is 0 for the baseline and 1 for the follow-up.
    """
    hu = restore_clipped(visit.hu, visit.labels("lungs"))
    if matching.softening_mm[index]:
        hu = soften_kernel(hu, matching.softening_mm[index])
    variances = np.full(3, NORMALISING_MM**2)
    variances[0] += BOX_VARIANCE * (max(matching.slice_mm) ** 2 - matching.slice_mm[index] ** 2)
    calibrated = Calibration(trachea_hu=matching.air_hu[index]).applied(hu.array)
    return hu.with_array(gaussian(calibrated, np.sqrt(variances) / hu.geometry.spacing_mm))


def _name_one_kernel(first: Acquisition, second: Acquisition) -> bool:
    """Then what differs in the chest wall's contrast is the patient's build or posture, and is left alone."""
    return bool(first.kernel and first.scanner) and first == second


def _air_shifts(baseline: AnalysedVisit, followup: AnalysedVisit) -> list[float]:
    """The follow-up's air less the baseline's, in each place that both show."""
    airways = (_measure_airway_air(baseline), _measure_airway_air(followup))
    if None in airways:  # too narrow for that measure
        airways = (baseline.calibration.trachea_hu, followup.calibration.trachea_hu)
    pairs = (airways, (_measure_room_air(baseline), _measure_room_air(followup)))
    return [later - earlier for earlier, later in pairs if earlier is not None and later is not None]


def _measure_airway_air(visit: AnalysedVisit) -> float | None:
    return measure_airway_air(visit.hu.array, visit.labels("airways").array > 0, visit.hu.geometry.spacing_mm)


def _measure_room_air(visit: AnalysedVisit) -> float | None:
    return measure_room_air(visit.scan.hu.array, visit.masked.lungs.array > 0, visit.hu.geometry.spacing_mm)


def _contrast_obstacles(first: Calibration, second: Calibration) -> list[str]:
    if first.aorta_hu is None or second.aorta_hu is None or first.has_contrast == second.has_contrast:
        return []
    if abs(first.aorta_hu - second.aorta_hu) <= MAX_AORTA_DIFFERENCE_HU:
        return []
    return [
        f"Only one visit has contrast, which makes lung denser: the aorta reads {first.aorta_hu:.0f} HU at baseline "
        f"and {second.aorta_hu:.0f} HU at follow-up."
    ]


def _header_findings(first: Acquisition, second: Acquisition) -> list[Finding]:
    pairs = {"scanner": (first.scanner, second.scanner), "tube voltage": (first.kvp, second.kvp)}
    differing = [name for name, values in pairs.items() if all(values) and values[0] != values[1]]
    if not differing:
        return []
    message = f"The visits differ in {' and '.join(differing)}. Changes may scatter more than the limits allow for."
    return [Finding("scanners-differ", message)]
