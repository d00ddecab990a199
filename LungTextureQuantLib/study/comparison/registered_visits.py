"""Two visits after registration: the lung that both show, in the baseline's regions, and the breath between them."""

from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ...anatomy.mask_labels import LOBES
from ...anatomy.regions import Regions
from ...core.geometry import Geometry
from ...core.regridding import blurred_onto, nearest_onto
from ...core.volume import Volume
from ...motion.lobe_transfer import transfer_lobes
from ...motion.mechanics import mechanics
from ...motion.registration import Registration
from .analysed_visit import AnalysedVisit

LOBE_LABELS = len(LOBES) + 1
JACOBIAN_RANGE = (0.25, 4.0)
"""No breath changes lung by more. It keeps a fold from dividing by zero."""
SIMILAR_BREATH = (0.8, 1.25)
"""The follow-up's lung volume over the baseline's. A heuristic."""


class RegisteredVisits(NamedTuple):
    """Each visit stays on its own grid, since interpolating one of them would blur it and narrow its histogram.

    Attributes:
        regions: The baseline's, within the lung that both scans show, in the box of each visit.
    """

    visits: tuple[AnalysedVisit, AnalysedVisit]
    registration: Registration
    regions: tuple[Regions, Regions]

    @classmethod
    def of(cls, baseline: AnalysedVisit, followup: AnalysedVisit, found: Registration) -> "RegisteredVisits":
        first = Regions(baseline.labels("regions"), baseline.labels("lobes"))
        lung = (first.zones.array > 0).view(np.uint8)
        later_lung = followup.hu.with_array((followup.labels("lungs").array > 0).view(np.uint8))
        carried = transfer_lobes(first.zones.with_array(joint_labels(first)), lung, later_lung, found.inverse)
        second = Regions(*map(later_lung.with_array, np.divmod(carried, LOBE_LABELS)))
        regions = (
            first.within(_is_scanned(followup, found.displacement, baseline.hu.geometry)),
            second.within(_is_scanned(baseline, found.inverse, followup.hu.geometry)),
        )
        return cls((baseline, followup), found, regions)

    @property
    def volume_ratio(self) -> float:
        """The follow-up's over the baseline's, of the lung that both show."""
        earlier, later = (np.count_nonzero(own.zones.array) * own.zones.geometry.voxel_ml for own in self.regions)
        return float(later / earlier)

    @property
    def has_similar_breath(self) -> bool:
        return SIMILAR_BREATH[0] < self.volume_ratio < SIMILAR_BREATH[1]

    def inverse_jacobian(self) -> np.ndarray:
        """In the follow-up's box, each voxel's volume at baseline over its volume at follow-up."""
        jacobian = mechanics(self.registration.inverse).jacobian
        return blurred_onto(jacobian, self.visits[1].hu.geometry, 0).clip(*JACOBIAN_RANGE)

    def carry_back(self, volume: Volume, onto: Geometry, *, nearest: bool) -> np.ndarray:
        """A volume in the follow-up's space, on a grid in the baseline's. It is 0 where the volume does not reach."""
        transform = _as_transform(self.registration.displacement)
        return volume.resampled(onto, nearest=nearest, outside=0, transform=transform).array


def joint_labels(regions: Regions) -> np.ndarray:
    """Zone and lobe as one uint8 label: ``LOBE_LABELS`` times the zone, plus the lobe."""
    return regions.zones.array * np.uint8(LOBE_LABELS) + regions.lobes.array


def _is_scanned(other: AnalysedVisit, field: Volume, onto: Geometry) -> np.ndarray:
    """Whether the field carries each voxel of a grid into the other visit's field of view."""
    scanned = other.masked.scanned.resampled(field.geometry, nearest=True, outside=0, transform=_as_transform(field))
    return nearest_onto(scanned, onto)


def _as_transform(field: Volume) -> sitk.Transform:
    return sitk.DisplacementFieldTransform(field.with_array(field.array.astype(np.float64)).to_image())
