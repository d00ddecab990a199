"""``change.nrrd``, and the share of each region that it marks."""

from collections.abc import Iterator

import numpy as np

from ...anatomy.regions import Regions
from ...core.filters import gaussian
from ...core.measures import CHANGE_SHARE
from ...core.outputs import Change, LabelClass
from ...core.palette import BLUE, GREEN, RED
from ...core.regridding import nearest_onto
from ...core.scan import AIR_HU
from ...core.volume import Volume
from ...features import change_map
from ...motion.registration import FIELD_MM
from ..measures import class_shares
from .density_changes import change_row
from .registered_visits import JACOBIAN_RANGE, RegisteredVisits

CLASSES = (
    LabelClass(change_map.STABLE, "stable", "Stable", GREEN),
    LabelClass(change_map.LOST, "lost", "Lost density", BLUE),
    LabelClass(change_map.GAINED, "gained", "Gained density", RED),
)
MARKED_LIMIT_PERCENT = 3.0
"""Of a region. A heuristic: simulated visits of unchanged lungs mark nothing, and no figure for real ones is known."""


def map_local_change(pair: RegisteredVisits, matched: tuple[Volume, Volume], doubt_hu: float) -> Volume:
    """The labels of ``CLASSES`` in the baseline's box, and 0 outside the lung that both visits show."""
    found = pair.registration
    grid = found.displacement.geometry
    # Both are blurred on their own grids and interpolated once, so that neither ends up with the softer vessels.
    earlier, later = (hu.with_array(gaussian(hu.array, FIELD_MM / 2 / hu.geometry.spacing_mm)) for hu in matched)
    baseline = earlier.resampled(grid).array - np.float32(AIR_HU)
    followup = pair.carry_back(later, grid, nearest=False) - np.float32(AIR_HU)
    followup *= found.mechanics.jacobian.array.clip(*JACOBIAN_RANGE)
    zones = pair.regions[0].zones
    lung = zones.resampled(grid, nearest=True, outside=0).array > 0
    lung &= pair.carry_back(pair.regions[1].zones, grid, nearest=True) > 0
    labels = Volume(change_map.map_change(baseline, followup, lung, FIELD_MM, doubt_hu), grid)
    return zones.with_array(nearest_onto(labels, zones.geometry) * (zones.array > 0))


def compare_marked(regions: Regions, labels: Volume) -> Iterator[Change]:
    """The percent of each region that lost or gained density, as a change from none."""
    for region, name, share, unit in class_shares(regions, labels.array, CHANGE_SHARE, CLASSES[1:]):
        yield change_row(region, name, 0.0, share, MARKED_LIMIT_PERCENT, unit)
