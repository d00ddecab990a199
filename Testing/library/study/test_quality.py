"""Inputs that would give a plausible wrong figure are put right, flagged or stopped."""

import numpy as np
import pytest
from scipy import ndimage

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.calibration import Calibration
from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.dicom_files import save, slices_of
from Testing.support.phantoms import TEST_SPACING_MM, codes_of, measures_of

ADJUSTED = {("lungs", "pd15"), ("lungs", "perc15_volume_adjusted")}


def volume_of(array, factors=1):
    spacing = np.multiply(TEST_SPACING_MM, factors)
    return ltq.Volume(np.ascontiguousarray(array), ltq.Geometry.upright(array.shape, spacing, (1, 1, 1)))


def analyze(array, factors=1, **options):
    return ltq.analyze(volume_of(array, factors), steps="density", **options)


def assert_stopped(check, words, array, factors=1, **options):
    with pytest.raises(ltq.LungTextureQuantError, match=f"{words}.*accept.{{1,3}}{check}"):
        analyze(array, factors, **options)


@pytest.fixture
def hu(phantom):
    return phantom.inspiration.array.copy()


@pytest.mark.parametrize("value", [0, -500, 1024, 3071])
@pytest.mark.parametrize("widths", [((0, 0), (30, 30), (20, 20)), ((2, 3), (0, 40), (0, 1))])
def test_a_frame_of_any_value_is_padding(hu, value, widths):
    loaded = load_scan(volume_of(np.pad(hu, widths, constant_values=value)))
    assert np.mean(loaded.hu.array != np.pad(hu, widths, constant_values=-1024)) < 1e-4
    assert not loaded.concerns


def test_room_air_within_a_round_frame_is_no_lung(hu, phantom_results):
    hu = np.pad(hu, ((0, 0), (40, 40), (10, 10)), mode="reflect")
    hu[:, :40] = hu[:, -40:] = np.random.default_rng(0).normal(-1000, 15, hu[:, :40].shape)
    y, x = np.indices(hu.shape[1:]) - np.array(hu.shape[1:])[:, None, None] / 2
    results = analyze(np.where(np.hypot(y, x) > 118, 0, hu))
    assert results.measure("volume") == pytest.approx(phantom_results.measure("volume"), rel=0.005)


def test_lungs_on_a_plain_background_keep_it(hu, phantom):
    cut_out = np.where(phantom.lungs.array > 0, hu, 0)
    assert np.array_equal(load_scan(volume_of(cut_out)).hu.array, cut_out)


@pytest.mark.parametrize(
    "damage",
    [
        lambda hu: 0 * hu,
        lambda hu: 0 * hu - 2000,
        lambda hu: hu + 1024,
        lambda hu: hu * (np.arange(len(hu)) < 80)[:, None],
    ],
    ids=["zero", "padding", "not rescaled", "half"],
)
def test_a_damaged_slice_is_named_and_its_neighbour_stands_in(hu, damage):
    expected = hu.copy()
    expected[50] = hu[49]
    hu[50] = damage(hu[50])
    loaded = load_scan(volume_of(hu))
    assert np.array_equal(loaded.hu.array, expected)
    assert [(item.code, "slice 51 from the feet" in item.problem) for item in loaded.concerns] == [
        ("damaged-slices", True)
    ]


def test_the_lung_beyond_a_blank_slice_is_kept_and_many_are_a_check(hu, phantom_results):
    hu[50] = 0
    results = analyze(hu)
    assert codes_of(results) == {"damaged-slices"}
    assert results.measure("volume") == pytest.approx(phantom_results.measure("volume"), rel=0.002)
    hu[50:56] = -1024
    assert_stopped("missing-slices", "6 blank or damaged slices", hu)


def test_blank_slices_at_the_end_cut_the_lungs_off(hu):
    hu[:40] = 0
    results = analyze(hu)
    assert "lungs-cut-off" in codes_of(results)
    assert not ADJUSTED & set(measures_of(results))


def test_spaced_slices_are_adjusted_only_if_they_cover_the_lungs(hu, phantom_results):
    part, whole = analyze(hu[35:60:5], (5, 1, 1)), analyze(hu[::5], (5, 1, 1))
    assert "lungs-cut-off" in codes_of(part) - codes_of(whole)
    assert not ADJUSTED & set(measures_of(part))
    assert whole.measure("pd15") == pytest.approx(phantom_results.measure("pd15"), abs=2)


def test_spaced_scans_of_unlike_coverage_are_not_swapped(phantom):
    inspiration = phantom.inspiration.cropped(np.s_[35:60:5, :, :])
    results = ltq.analyze(inspiration, phantom.expiration.cropped(np.s_[::5, :, :]), steps="lungs")
    assert results.measure("volume_expiration") > 1.05 * results.measure("volume")


def test_a_child_has_no_adult_reference_volume(hu, phantom_results):
    results = analyze(hu, 0.5)
    assert results.measure("volume") == pytest.approx(phantom_results.measure("volume") / 8, rel=0.02)
    assert codes_of(results) == {"small-chest"}
    assert not ADJUSTED & set(measures_of(results))
    own = analyze(hu, 0.5, reference_volume=results.measure("volume"))
    assert own.measure("pd15") == pytest.approx(1000 + own.measure("perc15_normalised"), abs=0.01)


@pytest.mark.parametrize("factors", [(1, 2, 2), (1000, 1, 1), (3, 1, 1), (0.1, 1, 1), (0.001, 1, 1)])
def test_a_spacing_that_makes_no_person(hu, factors):
    assert_stopped("lung-size", "", hu, factors)


def test_lungs_of_an_accepted_size_are_not_adjusted(hu):
    results = analyze(hu, (3, 1, 1), accept="lung-size")
    assert "accepted-lung-size" in codes_of(results)
    assert not ADJUSTED & set(measures_of(results))


@pytest.mark.parametrize("turns", [1, 3])
def test_a_header_that_is_turned_by_a_quarter(hu, turns):
    assert_stopped("orientation", "on its side", np.rot90(hu, turns, (1, 2)))


def test_a_mirrored_header_is_stopped_and_situs_inversus_can_be_accepted(hu, phantom_results):
    assert_stopped("orientation", "heart and aorta on the right", hu[:, :, ::-1])
    results = analyze(hu[:, :, ::-1], accept="orientation")
    assert results.measure("volume", "left") == pytest.approx(phantom_results.measure("volume", "right"), rel=0.01)


def test_spaced_slices_that_are_upside_down(hu):
    assert_stopped("orientation", "apices of the lungs below", hu[::-5], (5, 1, 1))


@pytest.mark.parametrize("project", [ndimage.minimum_filter1d, ndimage.maximum_filter1d])
def test_overlapping_slabs_with_no_header(hu, project):
    assert_stopped("slab", "MIP and MinIP", project(hu, 3, axis=0))


def test_minip_slabs_that_do_not_overlap(hu):
    assert_stopped("slab", "hardly any vessels", hu[:92].reshape(23, 4, *hu.shape[1:]).min(axis=1), (4, 1, 1))


def test_repeated_or_averaged_slices_are_no_slabs(hu):
    assert not codes_of(analyze(np.repeat(hu, 2, axis=0), (0.5, 1, 1)))
    assert not codes_of(analyze(ndimage.uniform_filter1d(hu, 3, axis=0)))


@pytest.mark.parametrize("has_metal", [True, False])
def test_streaks(hu, has_metal):
    y, x = np.indices(hu.shape[1:]) - np.array([125, 112])[:, None, None]
    hu[45:55] += (160 * np.cos(24 * np.arctan2(y, x))).astype(np.int16)
    if has_metal:
        hu[45:55, np.hypot(y, x) < 5] = 3071
    (finding,) = (item for item in analyze(hu).findings if item.code == "streaks")
    assert ("metal" in finding.message) == has_metal


@pytest.mark.parametrize(("offset", "effect"), [(50, "understate"), (-50, "overstate"), (120, "understate")])
def test_air_that_reads_wrong(hu, offset, effect):
    (finding,) = (item for item in analyze(hu + offset).findings if item.code == "air-offset")
    assert effect in finding.message


def test_an_expiration_given_alone(phantom, tmp_path):
    assert "shallow-breath" in codes_of(ltq.analyze(phantom.expiration, steps="lungs"))
    part = phantom.inspiration.cropped(np.s_[50:54, :, :])
    for number, (description, expected) in enumerate([("Thorax EXP 1.0", True), ("Chest insp/exp", False)]):
        folder = save(slices_of(part, SeriesDescription=description), tmp_path / str(number))
        assert ("named-expiration" in codes_of(ltq.analyze(folder, steps="lungs"))) == expected


def test_a_mask_that_is_cut_flat_is_stopped_or_else_not_adjusted(hu, phantom):
    mask = volume_of(phantom.lungs.array * (np.arange(len(hu)) > 45)[:, None, None])
    assert_stopped("lung-mask", "right lung flat after slice 46.*leaves out", hu, mask=mask)
    assert not ADJUSTED & set(measures_of(analyze(hu, mask=mask, accept="lung-mask")))


def test_a_mask_that_leaves_out_the_front_of_the_lungs(hu, phantom):
    mask = volume_of(phantom.lungs.array * (np.arange(hu.shape[1]) > 80)[:, None])
    assert_stopped("lung-mask", "leaves out .. ?% of the aerated lung", hu, mask=mask)


def test_part_of_one_lung_may_be_outlined_on_purpose(hu, phantom):
    mask = volume_of((phantom.lungs.array == 1) * (np.arange(len(hu)) > 45)[:, None, None].astype(np.uint8))
    assert codes_of(analyze(hu, mask=mask)) == {"one-lung", "partial-mask"}


def test_lungs_of_one_value_or_of_plain_air(hu, phantom):
    assert_stopped("lung-mask", "one constant value", np.where(phantom.lungs.array > 0, -900, hu))
    air = np.random.default_rng(0).normal(-1000, 15, hu.shape).round()
    assert_stopped(
        "lung-mask",
        "air and no tissue",
        np.where(phantom.lungs.array > 0, air, hu),
        mask=volume_of(phantom.lungs.array),
    )


def test_a_mask_that_takes_in_the_room(hu, phantom):
    mask = phantom.lungs.array.copy()
    mask[:, :14, :100], mask[:, :14, 125:] = 1, 2
    assert_stopped("lung-mask", "air outside the body", hu, mask=volume_of(mask))


def test_one_cavity_is_not_two_lungs(hu, phantom):
    cavity = ndimage.binary_closing(phantom.lungs.array > 0, np.ones((1, 1, 75)))
    lung = np.random.default_rng(0).choice(hu[phantom.lungs.array > 0], hu.shape)
    assert_stopped("lung-mask", "no mediastinum", np.where(cavity & (phantom.lungs.array == 0), lung, hu))


def test_pd15_is_the_normalised_percentile_at_the_reference_volume(phantom_results):
    density, volume = 1000 + phantom_results.measure("perc15_normalised"), phantom_results.measure("volume")
    assert phantom_results.measure("pd15") == pytest.approx(density * volume / 5500, abs=0.001)


def test_the_two_leading_figures_share_no_voxel(phantom):
    def high_air(volume):
        return volume.with_array(np.rint(50 + (volume.array - 50.0) * 1015 / 1050))

    inspiration = high_air(phantom.inspiration)
    results = ltq.analyze(inspiration, high_air(phantom.expiration), steps="prm,report")
    calibrated = Calibration(**results.facts["calibration"]).applied(inspiration.array)
    prm = results.maps["prm"].volume.array
    destroyed = (gaussian(calibrated, 1 / np.array(TEST_SPACING_MM)) < -950) & (prm > 0)
    assert np.mean(destroyed[prm > 0]) == pytest.approx(results.measure("laa950_normalised") / 100, abs=0.001)
    assert np.count_nonzero(destroyed & (prm == 2)) > 0.1 * np.count_nonzero(destroyed)
    trapped = np.isin(prm, (2, 3)) & ~destroyed
    assert results.measure("fsad_normalised") == pytest.approx(100 * np.mean(trapped[prm > 0]), abs=0.001)
    top = results.pages["report"].split("<nav>")[0]
    assert f"<b>{results.measure('fsad_normalised'):.1f} %</b>Gas trapping" in top
