import numpy as np
import pytest

from LungTextureQuantLib.core.geometry import Geometry
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.models.paraseptal_vote import vote_on_paraseptal
from LungTextureQuantLib.models.subtypes import CENTRILOBULAR, CLASSES, NORMAL, PARASEPTAL

GRID = Geometry.upright((30, 9, 9), (2.5, 5.25, 5.25))
Z, Y, X = np.indices(GRID.shape)


def voted(labels, lesions, in_plane=False):
    classes = np.eye(len(CLASSES), dtype=np.float32)[labels - 1]
    result = vote_on_paraseptal(classes, Volume(np.float32(lesions + 0 * Z), GRID), in_plane)
    assert result.sum(axis=-1) == pytest.approx(1, abs=1e-4)
    return result.argmax(axis=-1) + 1


def test_stripes_go_unless_the_slices_stand_alone():
    stripes = np.where(Z % 8 > 5, PARASEPTAL.value, CENTRILOBULAR.value)
    assert np.all(voted(stripes, 0.5) == CENTRILOBULAR.value)
    assert np.array_equal(voted(stripes, 0.5, in_plane=True), stripes)


def test_intact_lung_beside_cysts_takes_their_subtype_and_normal_lung_stays():
    labels = np.select([X < 2, X == 2], [PARASEPTAL.value, CENTRILOBULAR.value], NORMAL.value)
    assert np.array_equal(voted(labels, np.where(X < 2, 0.5, 0.01)), np.where(X <= 2, PARASEPTAL.value, NORMAL.value))


def test_a_row_of_cysts_stays_beside_as_many_holes():
    labels = np.where(X < 2, PARASEPTAL.value, CENTRILOBULAR.value)
    assert np.array_equal(voted(labels, 0.4), labels)
