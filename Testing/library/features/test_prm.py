import numpy as np
import pytest

from LungTextureQuantLib.features.prm import HISTOGRAM_EDGES_HU, hu_at, joint_histogram, largest_shift, prm_classes


def test_classes_use_strict_thresholds():
    inspiration = np.array([-950, -950, -951, -951, -499])
    expiration = np.array([-856, -857, -857, -856, -900])
    assert prm_classes(inspiration, expiration).tolist() == [1, 2, 3, 4, 5]


def test_air_fractions_follow_the_scans_own_air_and_blood():
    assert hu_at(0.9, air_hu=-980, blood_hu=20) == pytest.approx(-880)


def test_only_lung_near_an_uncertain_threshold_can_change_its_class():
    inspiration, expiration = np.array([-990.0, -955, -953, -900]), np.array([-900.0, -900, -900, -850])
    assert largest_shift(inspiration, expiration, (-950, -856), (12, 0)) == 50
    assert largest_shift(inspiration, expiration, (-950, -856), (0, 12)) == 25
    assert largest_shift(inspiration, expiration, (-950, -856), (2, 2)) == 0


def test_the_histogram_has_a_row_for_each_inspiration_density():
    counts = joint_histogram(np.array([-952.0, -951, 0]), np.array([-702.0, -703, -900]))
    row, column = np.searchsorted(HISTOGRAM_EDGES_HU, [-952, -702]) - 1
    assert counts[row, column] == counts.sum() == 2
