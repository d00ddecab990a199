from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from LungTextureQuantLib.core.fingerprint import fingerprint
from LungTextureQuantLib.core.geometry import UPRIGHT_AXES, bounding_box
from LungTextureQuantLib.core.volume import Volume
from Testing.support.phantoms import points_of, shifted


@pytest.fixture
def oblique():
    image = sitk.GetImageFromArray(np.random.default_rng(0).random((4, 5, 6)))
    image.SetSpacing((0.5, 0.8, 2.0))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(Rotation.from_euler("xyz", (10, 20, -15), degrees=True).as_matrix().ravel())
    return image


def test_points_are_where_simpleitk_puts_them(oblique):
    volume = Volume.from_image(oblique)
    point = oblique.TransformIndexToPhysicalPoint((3, 2, 1))
    assert volume.geometry.points_at((1, 2, 3)) == pytest.approx(point)
    assert volume.geometry.indices_at(point) == pytest.approx((1, 2, 3))
    assert volume.to_image().TransformIndexToPhysicalPoint((3, 2, 1)) == pytest.approx(point)
    assert volume.geometry.voxel_ml == pytest.approx(0.8e-3)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_turning_moves_no_voxel_in_the_patient(oblique, order):
    volume = Volume.from_image(oblique)
    turned = volume.turned_towards(UPRIGHT_AXES[list(order)] * [[1], [-1], [-1]])
    indices = np.rint(volume.geometry.indices_at(points_of(turned))).astype(int)
    assert np.array_equal(volume.array[tuple(np.moveaxis(indices, -1, 0))], turned.array)
    assert fingerprint(turned.turned_towards()) == fingerprint(volume)


def test_resampling_a_ramp_is_exact_and_marks_the_outside(oblique):
    volume = Volume.from_image(oblique)
    ramp = volume.with_array(points_of(volume) @ (1, 2, 3))
    finer = ramp.resampled(volume.geometry.scaled(0.5).cropped(np.s_[1:-1, 1:-1, 1:-1]))
    assert finer.array == pytest.approx(points_of(finer) @ (1, 2, 3))
    assert (ramp.resampled(shifted(ramp, 100).geometry, outside=-7).array == -7).all()


def test_fingerprints_notice_voxels_and_geometry(oblique):
    volume = Volume.from_image(oblique)
    others = (volume, volume.with_array(volume.array[::-1]), shifted(volume, 0.01))
    assert len({fingerprint(other) for other in others}) == 3


def test_a_bounding_box_stops_at_the_arrays_edge():
    mask = np.zeros((5, 6, 7), bool)
    mask[1, 2:4, 6] = True
    assert bounding_box(mask, (2, 0, 1)) == np.s_[0:4, 2:4, 5:7]
