"""Our own features on the emphysema database."""

import numpy as np

from ..anatomy.calibration import Calibration, calibrate
from ..anatomy.coarse_scan import coarsen_scan
from ..anatomy.lungs import segment_airways, segment_lungs
from ..features.feature_table import FeatureTable
from ..features.patches import patch_features
from ..io.emphysema_database import SPACING_MM, EmphysemaDatabase
from ..io.scans import load_scan
from ..models.subtypes import CENTRILOBULAR, NORMAL, PARASEPTAL

PATCH_CLASSES = (NORMAL, CENTRILOBULAR, PARASEPTAL)
CALIBRATION_SLICES = 9


def calibrated_features(database: EmphysemaDatabase) -> FeatureTable:
    """A row for each patch."""
    return patch_features(calibrated_patches(database), SPACING_MM[0])


def calibrated_patches(database: EmphysemaDatabase) -> np.ndarray:
    """Patches show no air, so they take the value that air has in the first few slices."""
    air = []
    for item in database.slices[:CALIBRATION_SLICES]:
        scan = load_scan(item.path, spacing_mm=SPACING_MM)
        coarse = coarsen_scan(scan)
        air.append(calibrate(scan, coarse, segment_lungs(scan, coarse, segment_airways(scan, coarse)).sides).air_hu)
    return Calibration(outside_hu=float(np.median(air))).applied(database.patches)
