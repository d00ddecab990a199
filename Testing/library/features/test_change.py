import numpy as np
import pytest

from LungTextureQuantLib.features import density_change
from LungTextureQuantLib.features.air_drift import agree_on_drift, measure_airway_air, measure_room_air
from LungTextureQuantLib.features.change_map import GAINED, LOST, STABLE, map_change
from LungTextureQuantLib.features.density_change import BIN_CENTRES_HU, Histogram, count_by_label, propagate_limit

SHAPE = (60, 60, 60)
FROM_CENTRE_MM = 2 * np.linalg.norm(np.indices(SHAPE) - 30, axis=0)
LUNG = FROM_CENTRE_MM < 52
PATCH = FROM_CENTRE_MM < 20


def changed_by(factor, where=PATCH, **keywords):
    baseline, noise = np.random.default_rng(0).normal([[[[120]]], [[[0]]]], 10, (2, *SHAPE)).astype(np.float32)
    return map_change(baseline, np.where(where, factor * baseline, baseline) + noise, LUNG, 2.0, **keywords)


@pytest.mark.parametrize(("factor", "label"), [(0.8, LOST), (1.2, GAINED)])
def test_a_fifth_is_outlined_where_it_is(factor, label):
    labels = changed_by(factor)
    assert np.mean(labels[PATCH] == label) > 0.75
    assert np.all(labels[LUNG & (FROM_CENTRE_MM > 24)] == STABLE)
    assert not labels[FROM_CENTRE_MM > 60].any()


def test_consolidation_does_not_spill_far_over_its_edge():
    labels = changed_by(8)
    assert np.all(labels[PATCH] == GAINED) and np.all(labels[LUNG & (FROM_CENTRE_MM > 27)] == STABLE)


def test_what_two_scans_of_one_lung_can_show_is_stable():
    assert np.all(changed_by(0.87)[LUNG] == STABLE)
    assert np.all(changed_by(0.8, doubt_hu=10)[LUNG] == STABLE)


def test_a_loss_of_the_whole_lung_is_not_taken_for_scatter():
    assert np.all(changed_by(0.75, LUNG)[LUNG] == LOST)


def test_a_histogram_gives_the_statistics_of_its_voxels():
    hu = np.random.default_rng(0).normal(-900, 30, 100_000).astype(np.float32)
    counts = count_by_label(hu, np.ones(len(hu), np.uint8), 2)[1]
    histogram = Histogram(BIN_CENTRES_HU[counts > 0], counts[counts > 0])
    assert histogram.percentile(15) == pytest.approx(np.percentile(hu, 15), abs=0.1)
    assert histogram.share_below(-950) == pytest.approx(100 * np.mean(hu < -950), abs=0.01)
    limit = propagate_limit(Histogram.mean, histogram, (0.9, 1.1), shift_hu=3)
    assert limit == pytest.approx(0.1 * (hu.mean() + 1000) + 3, abs=0.05)


def test_a_sponge_keeps_its_mass():
    assert density_change.correct_breath(np.array([-880.0, -1000.0]), np.array([1.2, 2])) == pytest.approx(
        [-900, -1000]
    )


@pytest.mark.parametrize(
    ("shifts", "expected"), [([10, 14], (10, 2)), ([-9, -5], (-5, 2)), ([-2, 8], (0, 3)), ([6], (6, 6)), ([], (0, 0))]
)
def test_only_the_drift_that_all_air_shows_is_corrected(shifts, expected):
    assert agree_on_drift(shifts) == expected


def test_noise_clipping_and_padding_leave_the_air_value_alone(phantom):
    grid = phantom.inspiration.geometry
    noisy = np.rint(phantom.inspiration.array + np.random.default_rng(0).normal(5, 35, grid.shape)).clip(-1024)
    noisy[:, :, :30] = -1024
    lung = phantom.lungs.array > 0
    assert measure_room_air(noisy, lung, np.array([4, 4, 4])) == pytest.approx(-995, abs=2)
    assert measure_room_air(np.where(noisy < -900, -1024, noisy), lung, grid.spacing_mm) is None
    room = np.zeros(grid.shape, bool)
    room[:, 2:14, 40:] = True
    assert measure_airway_air(noisy, room, grid.spacing_mm) == pytest.approx(-995, abs=1)
    assert measure_airway_air(noisy, room & False, grid.spacing_mm) is None
