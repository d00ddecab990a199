"""Blurred shapes of known size in a block of noisy lung."""

import numpy as np
import pytest

from LungTextureQuantLib import Geometry, Volume
from LungTextureQuantLib.anatomy.vessels import SMALL, segment_vessels
from LungTextureQuantLib.core.filters import block_mean, gaussian

LUNG_HU, BLUR_MM, FINER = -860, 0.5, 3
THIN_MM, THICK_MM = np.array([1.25, 0.7, 0.7]), np.array([2.5, 0.7, 0.7])


def places_mm(spacing_mm):
    """Of a finer grid, in a cube of 50 mm around 0."""
    axes = [(np.arange(round(50 / step) * FINER) + 0.5) * step / FINER - 25 for step in spacing_mm]
    return np.meshgrid(*(axis.astype(np.float32) for axis in axes), indexing="ij", sparse=True)


def distance_from_axis_mm(spacing_mm, direction, shift_mm=0):
    z, y, x = places_mm(spacing_mm)
    places = z, y, x - shift_mm
    along = sum(place * step for place, step in zip(places, direction / np.linalg.norm(direction), strict=True))
    return np.sqrt(np.abs(sum(place**2 for place in places) - along**2))


def segment(shape, spacing_mm, hu=50, airways=None):
    share = block_mean(gaussian(shape, BLUR_MM * FINER / spacing_mm), [FINER] * 3)
    scan = LUNG_HU + share * (hu - LUNG_HU) + np.random.default_rng(0).normal(0, 25, share.shape)
    volume = Volume(scan.astype(np.int16), Geometry.upright(scan.shape, spacing_mm))
    return segment_vessels(volume, np.ones(scan.shape, np.uint8), airways)


@pytest.mark.parametrize(
    ("spacing_mm", "width_mm", "direction", "blood_hu"),
    [
        *((THIN_MM, width, (1, 0.5, 0.1), 50) for width in (2, 3, 5, 9)),
        *((THIN_MM, width, (0.4, 1, -0.1), 300) for width in (2, 3, 5)),
        *((THICK_MM, width, (0.7, 1, 0.1), 50) for width in (4, 7)),
    ],
)
def test_a_tube_has_its_volume(spacing_mm, width_mm, direction, blood_hu):
    """A wide vessel beside it shows the blood's density, as in a lung."""
    tube = distance_from_axis_mm(spacing_mm, direction, 10) < width_mm / 2
    trunk = distance_from_axis_mm(spacing_mm, (1, 0.2, 0), -14) < 4
    labels = segment(tube | trunk, spacing_mm, blood_hu)
    own = np.s_[2:-2, 5:-5, labels.shape[2] // 2 :]
    found = labels[own][labels[own] > 0]
    assert len(found) == pytest.approx(block_mean(tube, [FINER] * 3)[own].sum(), rel=0.15)
    assert np.mean(found == SMALL) == pytest.approx(float(np.pi * width_mm**2 / 4 < 5), abs=0.1)


@pytest.mark.parametrize("name", ["fissure", "consolidation", "nodule", "bronchus"])
def test_other_shapes_are_no_vessels(name):
    z, y, x = places_mm(THIN_MM)
    radius_mm = distance_from_axis_mm(THIN_MM, (1, 0.3, 0.2))
    shape = {
        "fissure": np.abs(z + 0.8 * y + 0.2 * x) < 0.5,
        "consolidation": z + 0.8 * y + 0.2 * x > 0,
        "nodule": z**2 + y**2 + x**2 < 10**2,
        "bronchus": (radius_mm > 3) & (radius_mm < 4),
    }[name]
    assert np.count_nonzero(segment(shape, THIN_MM)) < 0.05 * np.count_nonzero(shape) / FINER**3


def test_the_wall_of_a_known_airway_is_left_out_beside_its_artery():
    radius_mm = distance_from_axis_mm(THIN_MM, (1, 0, 0))
    artery = distance_from_axis_mm(THIN_MM, (1, 0, 0), 7.5) < 3
    wall = (radius_mm > 3) & (radius_mm < 4.5)
    lumen, in_wall, in_artery = (block_mean(part, [FINER] * 3) > 0.5 for part in (radius_mm < 3, wall, artery))
    found = segment(wall | artery, THIN_MM, airways=lumen) > 0
    assert found[in_wall].mean() < 0.05
    assert found[in_artery].mean() > 0.8
