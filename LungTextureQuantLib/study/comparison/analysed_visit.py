"""One visit as the comparison reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.calibration import Calibration
from ...core.geometry import Box, bounding_box
from ...core.scan import Scan
from ...core.volume import Volume
from ...io.results import Results
from ...motion.registration import MaskedScan
from ..registering import masked
from ..steps.density import ADULT_VOLUME_ML
from ..steps.prm import SOFTENING_REACH_MM

BASELINE = "baseline"
FOLLOWUP = "followup"
VISIT_TITLES = {BASELINE: "baseline", FOLLOWUP: "follow-up"}
"""By the name that keywords and files use, the word for sentences."""
MAPS_READ = ("lungs", "airways", "regions", "lobes", "prm")


@dataclass(frozen=True, eq=False)
class AnalysedVisit:
    """A visit's inspiration, and results of ``analyze`` with those of ``MAPS_READ`` that it gave."""

    scan: Scan
    results: Results

    @property
    def calibration(self) -> Calibration:
        return Calibration(**self.results.facts["calibration"])

    @property
    def pd15_scale(self) -> float | None:
        """The lungs' volume over the volume that PD15 is adjusted to. None if the analysis gave no PD15."""
        if not any(row.measure == "pd15" for row in self.results.measures):
            return None
        return self.results.measure("volume") / (self.results.record["settings"]["reference_volume"] or ADULT_VOLUME_ML)

    @cached_property
    def masked(self) -> MaskedScan:
        """The whole scan with its lungs, upright."""
        return masked(self.scan, self.results.maps["lungs"].volume.turned_towards().array)

    @cached_property
    def box(self) -> Box:
        """Around the lungs, with room for blurring."""
        return bounding_box(self.masked.lungs.array, SOFTENING_REACH_MM / self.scan.hu.geometry.spacing_mm)

    @cached_property
    def hu(self) -> Volume:
        """The scan's own HU in the box."""
        return self.scan.hu.cropped(self.box)

    def labels(self, name: str) -> Volume:
        """A label map in the box; all zero if the analysis gave none."""
        if name not in self.results.maps:
            return self.hu.with_array(np.zeros(self.hu.array.shape, np.uint8))
        return self.hu.with_array(np.ascontiguousarray(self.results.maps[name].volume.turned_towards().array[self.box]))
