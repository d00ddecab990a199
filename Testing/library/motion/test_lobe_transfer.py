import numpy as np

from LungTextureQuantLib import Geometry, Volume
from LungTextureQuantLib.motion.lobe_transfer import transfer_lobes


def test_lobes_follow_the_field_fill_their_own_lung_and_leave_an_undivided_one():
    grid = Geometry.upright((40, 10, 20), (2, 2, 2))
    sides, lobes, moving = np.zeros((3, *grid.shape), np.uint8)
    sides[5:30, :, :10], sides[5:30, :, 10:] = 1, 2
    lobes[5:15, :, 10:], lobes[15:30, :, 10:] = 5, 4
    moving[7:38, :, :9], moving[7:38, :, 9:] = 1, 2  # larger than the field explains
    inverse = Volume(np.broadcast_to(np.float32([0, 0, -10]), (*grid.shape, 3)), grid)
    expected = np.zeros_like(lobes)
    expected[7:20, :, 9:], expected[20:38, :, 9:] = 5, 4
    assert np.array_equal(transfer_lobes(Volume(lobes, grid), sides, Volume(moving, grid), inverse), expected)
