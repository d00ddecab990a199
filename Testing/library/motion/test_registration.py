import numpy as np
import pytest

from LungTextureQuantLib.core.filters import distance_to
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.motion.registration import register
from LungTextureQuantLib.study.phantom import make_phantom, to_inspiration
from LungTextureQuantLib.study.registering import _found_lungs, masked
from Testing.support.breathing import values_at


@pytest.fixture(scope="module")
def scans():
    phantom = make_phantom((2.0, 1.2, 1.2))
    return [masked(scan, _found_lungs(scan)) for scan in map(load_scan, (phantom.inspiration, phantom.expiration))]


@pytest.mark.guards("The registration's error on the phantom, by depth")
def test_the_phantom_is_registered_as_well_under_the_pleura_as_in_deep_lung(scans):
    fixed, moving = scans
    depth_mm = distance_to(moving.lungs.array == 0, moving.hu.geometry.spacing_mm, 12)
    voxels = np.argwhere(depth_mm > 0)[::17]
    targets, depths_mm = moving.hu.geometry.points_at(voxels), depth_mm[*voxels.T]
    points = to_inspiration(targets)
    errors_mm = np.linalg.norm(points + values_at(register(fixed, moving).displacement, points) - targets, axis=1)
    assert errors_mm[depths_mm < 2.5].mean() < 0.22
    assert errors_mm[depths_mm > 8].mean() < 0.19


def test_a_scan_does_not_move_against_itself(scans):
    assert np.abs(register(scans[0], scans[0]).displacement.array).max() < 1e-3
