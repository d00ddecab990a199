"""What air and blood read in this scan, and how noisy it is.

The limits here are heuristics, with no published source.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from ..core.filters import binary_dilation, binary_erosion, block_mean, gaussian, masked_gaussian
from ..core.geometry import bounding_box
from ..core.scan import AIR_HU, FLOOR_HU, TISSUE_HU, Scan
from .coarse_scan import CoarseScan
from .components import centre_of
from .sides import LEFT

PLAUSIBLE_AIR_HU = (-1050.0, -900.0)
BLANK_BELOW_HU = -1010.0
"""Darker on average than air: padding, which resampling or added noise has made uneven."""
CONTRAST_FROM_HU = 90.0
AORTA_CORE_MM = 7.0
AORTA_SAMPLE_MM = AORTA_CORE_MM - 2
AORTA_HEIGHTS = (0.35, 0.6)
"""The aorta is looked for in ``AORTA_SLICES`` between these shares of the left lung's height."""
AORTA_SLICES = 9
MIN_LEFT_LUNG_SLICES = 10
AORTA_RANGE_HU = (0, 700)
AORTA_FROM_MIDLINE_MM = (-5, 55)
"""Towards the patient's left."""
AORTA_BEFORE_CENTRE_MM = 15
AORTA_BEFORE_BACK_MM = 25
"""It lies at most the first in front of the left lung's centre, and at least the second in front of its back."""
AORTA_BLUR_MM = 1.2
UNEVENNESS_BACKGROUND_MM = 4.0
UNEVENNESS_WINDOW_MM = 2.5
MAX_UNEVENNESS_HU = 60
WRAP_BLUR_MM = 11.0
UNEVENNESS_HU_PER_SCORE = 400
MIN_AORTA_SCORE = 0.03
"""A place's score is the share of left lung around it, less its unevenness."""
MAX_AORTA_SCATTER_MM = 12

MIN_LUNG_AREA_SHARE = 0.3
"""Air is measured in the slices that have this share of the largest lung area."""
TRACHEA_MARGIN_MM = 3.0
TRIMMED_SHARE = 0.2
OUTSIDE_SLICE_STRIDE = 8
SOLID_FROM_HU = -850
OUTSIDE_BAND_MM = (6.0, 25.0)
"""The distances from anything solid between which outside air is measured."""
FIELD_MARGIN_MM = 4.0
OUTSIDE_BLUR_MM = 3.0
PADDING_BLUR_MM = 4.0
MIN_PADDING_EXCESS = 0.12
MIN_AIR_VOXELS = 20

NOISE_HEIGHTS = (0.3, 0.45, 0.6)
"""Of the slices in which noise is measured, as shares of the lungs' height."""
NOISE_BLUR_MM = 2.5
SOFT_TISSUE_WITHIN_HU = 300
EVEN_WINDOW_MM = 5
EVEN_WITHIN_HU = 40
MIN_NOISE_VOXELS = 100
SD_PER_MAD = 1.4826
"""A normal distribution's standard deviation over its median absolute deviation."""


@dataclass(frozen=True)
class Calibration:
    """Reference values of one scan.

    Attributes:
        trachea_hu, outside_hu: Air in the trachea and just outside the skin, where the scan shows them.
        aorta_hu: The descending aorta, contrast included.
        noise_hu: Standard deviation in the body's soft tissue.
        trachea_mean_hu: Steadier under noise than the median above, but raised where the scanner clips.
        rejected_trachea_hu: What the trachea reads, if that is too far from air to calibrate by.
    """

    trachea_hu: float | None = None
    outside_hu: float | None = None
    aorta_hu: float | None = None
    noise_hu: float | None = None
    trachea_mean_hu: float | None = None
    rejected_trachea_hu: float | None = None

    @property
    def air_hu(self) -> float:
        """Air in the lungs. Scatter raises it above the air outside, though less than in the mediastinum."""
        measured = [value for value in (self.trachea_hu, self.outside_hu) if value is not None]
        return float(np.mean(measured)) if measured else AIR_HU

    def with_trachea_within(self, excess_hu: float) -> "Calibration":
        """With a trachea that reads at most so much above the air outside."""
        if self.trachea_hu is None or self.outside_hu is None:
            return self
        return replace(self, trachea_hu=min(self.trachea_hu, self.outside_hu + excess_hu))

    @property
    def has_contrast(self) -> bool:
        """Judged against the air outside, since some files have every value shifted."""
        shift = max((self.outside_hu or AIR_HU) - AIR_HU, 0)
        return self.aorta_hu is not None and self.aorta_hu - shift > CONTRAST_FROM_HU

    @property
    def blood_hu(self) -> float:
        """The aorta's value, or that of plain soft tissue where it is unknown or holds contrast."""
        return TISSUE_HU if self.aorta_hu is None or self.has_contrast else self.aorta_hu

    def applied(self, hu: np.ndarray) -> np.ndarray:
        """Float32 HU after the linear map that puts air at -1000 and leaves soft tissue where it is."""
        gain = np.float32((TISSUE_HU - AIR_HU) / (TISSUE_HU - self.air_hu))
        calibrated = np.multiply(hu, gain, dtype=np.float32)
        calibrated += np.float32(TISSUE_HU * (1 - gain))
        return calibrated


def calibrate(scan: Scan, coarse: CoarseScan, lungs: np.ndarray) -> Calibration:
    left_lung = block_mean(lungs == LEFT, coarse.factors) > 0.5
    aorta = _descending_aorta(coarse, left_lung)
    aorta_hu = round(float(np.median(coarse.hu[aorta])), 1) if aorta.any() else None
    trachea, outside = _air(scan, coarse, lungs)
    medians = [_air_median(scan, coarse, blocks) for blocks in (trachea, outside)]
    trachea_hu, outside_hu = (hu if hu and PLAUSIBLE_AIR_HU[0] < hu < PLAUSIBLE_AIR_HU[1] else None for hu in medians)
    rejected_hu = medians[0] if trachea_hu is None else None
    mean_hu = None if trachea_hu is None else round(_trimmed_mean(coarse.hu[trachea]), 1)
    return Calibration(trachea_hu, outside_hu, aorta_hu, _noise(scan, coarse, lungs), mean_hu, rejected_hu)


def _trimmed_mean(values: np.ndarray) -> float:
    """As ``scipy.stats.trim_mean``, whose import would be a third of a worker's start."""
    cut = int(TRIMMED_SHARE * len(values))
    return float(np.partition(values, (cut, len(values) - cut - 1))[cut : len(values) - cut].mean())


def _air(scan: Scan, coarse: CoarseScan, lungs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Blocks in the trachea and outside the skin, at the level of the lungs and so below the shoulders."""
    in_plane = np.array([np.inf, *coarse.spacing_mm[1:]])
    area = np.count_nonzero(lungs[:: coarse.factors[0]], axis=(1, 2))
    levels = area > MIN_LUNG_AREA_SHARE * area.max()
    trachea, outside = np.zeros((2, *coarse.body.shape), bool)
    trachea[levels] = binary_erosion(coarse.trachea[levels], in_plane, TRACHEA_MARGIN_MM)
    levels &= np.cumsum(levels) % OUTSIDE_SLICE_STRIDE == 1
    near, far = (binary_dilation(coarse.hu[levels] > SOLID_FROM_HU, in_plane, radius) for radius in OUTSIDE_BAND_MM)
    unscanned = binary_dilation(coarse.outside_field[None], in_plane, FIELD_MARGIN_MM)
    outside[levels] = far & ~near & ~coarse.body[levels] & ~unscanned
    outside[levels] &= ~_uneven_padding(scan, coarse, np.flatnonzero(levels), outside[levels])
    smooth = gaussian(coarse.hu[levels], OUTSIDE_BLUR_MM / in_plane)
    outside[levels] &= smooth > BLANK_BELOW_HU
    if outside.any():  # cushions, blankets and clothes are in this band too, and only the darker half is plain air
        outside[levels] &= smooth <= np.quantile(smooth[outside[levels]], 0.5)
    return trachea, outside


def _uneven_padding(scan: Scan, coarse: CoarseScan, levels: np.ndarray, band: np.ndarray) -> np.ndarray:
    """In some slices of blocks: padding that has been given noise, so that half of it is at the floor or below.

    Noisy air reaches the floor too, but less often. Its share follows from the noise in ``band``. It cannot be
    read off the band, in which a foam cushion would pass for the air, and the air for padding.
    """
    if not band.any():
        return band
    in_plane = np.array([np.inf, *coarse.spacing_mm[1:]])
    slices, (_, down, across) = scan.hu.array[levels * coarse.factors[0]], coarse.factors
    share = masked_gaussian(block_mean(slices <= FLOOR_HU, (1, down, across)), band, PADDING_BLUR_MM / in_plane)
    grain = slices[:, ::down, ::across] - masked_gaussian(coarse.hu[levels], band, PADDING_BLUR_MM / in_plane)
    middle, upper = np.quantile(grain[band], (0.5, ndtr(1)))  # the lower half may be clipped
    of_air = float(ndtr((FLOOR_HU - AIR_HU) / max(upper - middle, 1)))
    is_padding = band & (share > max((of_air + 0.5) / 2, of_air + MIN_PADDING_EXCESS))
    return binary_dilation(is_padding, in_plane, FIELD_MARGIN_MM)


def _air_median(scan: Scan, coarse: CoarseScan, blocks: np.ndarray) -> float | None:
    """A median, because many scanners clip at -1024 HU, which would raise a mean. Blanked air gives None."""
    values = scan.hu.array[tuple(slice(None, None, factor) for factor in coarse.factors)][blocks]
    if len(values) < MIN_AIR_VOXELS or np.mean(values == values.min()) > 0.5:
        return None
    return float(np.median(values))


def _descending_aorta(coarse: CoarseScan, left_lung: np.ndarray) -> np.ndarray:
    """In each slice at mid-lung, the even disc of soft tissue left of the spine that the left lung wraps most."""
    aorta = np.zeros_like(left_lung)
    if np.count_nonzero(left_lung.any(axis=(1, 2))) < MIN_LEFT_LUNG_SLICES:  # too few slices to agree on a place
        return aorta
    heights, rows, _ = bounding_box(left_lung)
    span = heights.stop - heights.start
    pixel = coarse.spacing_mm[1:]
    lowest, highest = (heights.start + share * span for share in AORTA_HEIGHTS)
    planes = np.unique(np.linspace(lowest, highest, AORTA_SLICES).astype(int))
    hu = coarse.hu[planes]
    lung = left_lung[planes]
    in_plane = np.array([np.inf, *pixel])
    per_mm = np.array([0, *1 / pixel])
    smooth = gaussian(hu, AORTA_BLUR_MM * per_mm)
    detail = (smooth - gaussian(smooth, UNEVENNESS_BACKGROUND_MM * per_mm)).clip(-MAX_UNEVENNESS_HU, MAX_UNEVENNESS_HU)
    unevenness = np.sqrt(gaussian(detail**2, UNEVENNESS_WINDOW_MM * per_mm))
    y, x = np.indices(hu.shape[1:]) * pixel[:, None, None]
    middle_y = centre_of(left_lung)[1] * pixel[0]
    middle_x = coarse.midline * pixel[1]
    in_reach = (x > middle_x + AORTA_FROM_MIDLINE_MM[0]) & (x < middle_x + AORTA_FROM_MIDLINE_MM[1])
    in_reach &= (y > middle_y - AORTA_BEFORE_CENTRE_MM) & (y < rows.stop * pixel[0] - AORTA_BEFORE_BACK_MM)
    like_blood = (smooth > AORTA_RANGE_HU[0]) & (smooth < AORTA_RANGE_HU[1])
    possible = binary_erosion(like_blood, in_plane, AORTA_CORE_MM) & in_reach
    score = np.where(possible, gaussian(lung, WRAP_BLUR_MM * per_mm) - unevenness / UNEVENNESS_HU_PER_SCORE, -1)
    centres = np.array([np.unravel_index(plane.argmax(), plane.shape) for plane in score])
    found = score.max(axis=(1, 2)) > MIN_AORTA_SCORE
    if found.any():
        found &= np.linalg.norm((centres - np.median(centres[found], axis=0)) * pixel, axis=1) < MAX_AORTA_SCATTER_MM
    if 2 * found.sum() > len(planes):
        aorta[planes[found], *centres[found].T] = True
        aorta[planes] = binary_dilation(aorta[planes], in_plane, AORTA_SAMPLE_MM)
    return aorta


def _noise(scan: Scan, coarse: CoarseScan, lungs: np.ndarray) -> float | None:
    """The robust spread of soft tissue around its local mean, in slices through the lungs."""
    used = np.flatnonzero(lungs.any(axis=(1, 2)))
    hu = scan.hu.array[np.unique(np.quantile(used, NOISE_HEIGHTS, method="nearest"))]
    smooth = gaussian(hu, np.array([0, *NOISE_BLUR_MM / scan.hu.geometry.spacing_mm[1:]]))
    size = (1, *np.ceil(EVEN_WINDOW_MM / scan.hu.geometry.spacing_mm[1:]).astype(int))
    even = (np.abs(smooth) < SOFT_TISSUE_WITHIN_HU) & (ndimage.morphological_gradient(smooth, size) < EVEN_WITHIN_HU)
    return round(SD_PER_MAD * float(np.median(np.abs(hu - smooth)[even])), 1) if even.sum() > MIN_NOISE_VOXELS else None
