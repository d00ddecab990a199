"""The automatic mask, on real scans changed to be as hospitals and diseases make them."""

import numpy as np
import pytest
from scipy import ndimage

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.calibration import Calibration
from LungTextureQuantLib.core.filters import binary_dilation, binary_erosion, block_mean, gaussian
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import shared
from Testing.support.phantoms import codes_of, dice, measures_of

pytestmark = pytest.mark.real_ct


class Chest:
    """A scan at 2.5 × 1.3 × 1.3 mm, which keeps these tests quick, and its own results."""

    def __init__(self, name):
        hu = load_scan(shared(f"data/{name}")).hu
        factors = (round(2.5 / hu.geometry.spacing_mm[0]), 2, 2)
        self.scan = ltq.Volume(block_mean(hu.array, factors).round(), hu.geometry.scaled(factors))
        self.hu, self.spacing = self.scan.array, self.scan.geometry.spacing_mm
        self.results, self.sides = self.analyze(self.hu)
        self.airways = self.results.maps["airways"].volume.array > 0
        self.air_hu = self.results.facts["calibration"]["trachea_hu"] - 8
        self.noise = np.random.default_rng(0).standard_normal(self.hu.shape, dtype=np.float32)

    def analyze(self, hu):
        results = ltq.analyze(hu if isinstance(hu, ltq.Volume) else self.scan.with_array(hu), steps="density")
        return results, results.maps["lungs"].volume.array

    def painted(self, mask, hu):
        return self.hu + gaussian(mask, 0.5) * (hu + 8 * self.noise - self.hu)

    def ball(self, index, radius_mm):
        axes = zip(np.indices(self.hu.shape, sparse=True), index, self.spacing, strict=True)
        return np.sqrt(sum(((axis - centre) * mm) ** 2 for axis, centre, mm in axes)) < radius_mm

    def on_right_pleura(self, height):
        """The right lung's outermost voxel, at a share of its height."""
        voxels = np.argwhere(self.sides == 1)
        level = voxels[voxels[:, 0] == int(np.quantile(voxels[:, 0], height))]
        return level[level[:, 2].argmin()]

    def assert_sides(self, sides, least=0.99, expected=None):
        expected = self.sides if expected is None else expected
        assert min(dice(sides == side, expected == side) for side in (1, 2)) > least


@pytest.fixture(scope="module", params=["near-normal-dicom", "emphysema.nii.gz"])
def chest(request):
    return Chest(request.param)


def test_the_sides_are_apart_and_the_trachea_is_out(chest):
    for side in (1, 2):
        sizes = np.bincount(ndimage.label(chest.sides == side)[0].ravel())[1:]
        assert sizes.max() > 0.999 * sizes.sum()
    right, left = (ndimage.center_of_mass(chest.sides == side)[2] for side in (1, 2))
    assert right < left
    assert 0.4 < chest.results.measure("awv") < 1.5
    assert np.median(chest.hu[chest.airways]) < -930
    top = np.flatnonzero(chest.sides.any(axis=(1, 2)))[-1] - 10
    assert not (binary_dilation(chest.airways, chest.spacing, 1.5) & (chest.sides > 0))[top].any()
    calibration = chest.results.facts["calibration"]
    assert (calibration["trachea_hu"], calibration["aorta_hu"]) == pytest.approx((-977, 36), abs=8)


@pytest.mark.parametrize("padding", [-2000, -2048, -3024])
def test_padding_changes_nothing(chest, padding):
    y, x = np.indices(chest.hu.shape[1:]) - 127.5
    results, _ = chest.analyze(np.where(np.hypot(y, x) > 128, padding, chest.hu))
    assert measures_of(results) == pytest.approx(measures_of(chest.results), rel=1e-3, abs=0.01)


@pytest.mark.parametrize("radius_mm", [150, 125, 110, 90])
def test_a_field_of_view_that_cuts_the_body_or_the_lungs(chest, radius_mm):
    centre = ndimage.center_of_mass(chest.sides > 0)
    outside = np.hypot(*(np.indices(chest.hu.shape[1:]).T - centre[1:]).T) * chest.spacing[1] > radius_mm
    results, sides = chest.analyze(np.where(outside, -3024, chest.hu))
    chest.assert_sides(sides, 0.98, chest.sides * ~outside)
    assert not sides[:, outside].any()
    assert "lungs-cut-off" in codes_of(results) or radius_mm == 150


def test_a_scan_cropped_to_the_lungs(chest):
    box = ndimage.find_objects(binary_erosion(chest.sides > 0, chest.spacing, 4).astype(int))[0]
    results, sides = chest.analyze(chest.scan.cropped(box))
    chest.assert_sides(sides, 0.98, chest.sides[box])
    assert "lungs-cut-off" in codes_of(results)


def test_a_sharp_low_dose_kernel(chest):
    results, sides = chest.analyze(np.maximum(2 * chest.hu - gaussian(chest.hu, (0, 1, 1)) + 90 * chest.noise, -1024))
    chest.assert_sides(sides, 0.985)
    assert "noise" in codes_of(results)
    assert results.measure("awv") < 1.5


@pytest.mark.parametrize("factors", [(2, 1, 1), (3, 1, 1)])
def test_thick_slices(chest, factors):
    results, _ = chest.analyze(ltq.Volume(block_mean(chest.hu, factors), chest.scan.geometry.scaled(factors)))
    assert "thick-slices" in codes_of(results)
    for side in ("right", "left"):
        assert results.measure("volume", side) == pytest.approx(chest.results.measure("volume", side), rel=0.03)


def test_contrast(chest):
    blood = binary_erosion((gaussian(chest.hu, 1) > 5) & (gaussian(chest.hu, 1) < 90), chest.spacing, 1.5)
    results, sides = chest.analyze(chest.hu + 200 * gaussian(binary_dilation(blood, chest.spacing, 1.5), 0.5))
    chest.assert_sides(sides)
    assert "contrast" in codes_of(results)
    plain, enhanced = (Calibration(**each.facts["calibration"]) for each in (chest.results, results))
    assert (plain.blood_hu, enhanced.blood_hu) == (plain.aorta_hu, 50)


def test_an_expiration_given_as_an_inspiration(chest):
    denser = np.where((chest.sides > 0) & (chest.hu < -300), -300 + (chest.hu + 300) * 0.6, chest.hu)
    results, sides = chest.analyze(denser)
    chest.assert_sides(sides, 0.985)
    assert "shallow-breath" in codes_of(results)


def test_an_abdomen_full_of_gas_right_under_the_diaphragm(chest):
    hu = np.concatenate([np.repeat(chest.hu[:1], 60, axis=0), chest.hu])
    lungs = np.pad(chest.sides, ((60, 0), (0, 0), (0, 0)))
    under_left = np.flip(np.maximum.accumulate(np.flip(binary_erosion(lungs == 2, chest.spacing, 15), 0), 0), 0)
    below = np.cumsum(lungs > 0, axis=0) == 0
    gas = under_left & below & ~binary_dilation(lungs > 0, chest.spacing, 3.5) & (np.arange(len(hu)) > 5)[:, None, None]
    gas[60 + len(chest.hu) // 3 :] = False
    assert gas.sum() * chest.scan.geometry.voxel_ml > 500
    hu += gaussian(gas, 0.6) * (chest.air_hu - hu)
    _, sides = chest.analyze(ltq.Volume(hu, ltq.Geometry.upright(hu.shape, chest.spacing, (1, 1, 1))))
    chest.assert_sides(sides, 0.99, lungs)


@pytest.mark.parametrize("removed", [1, 2])
def test_one_lung_stays_one_lung_on_its_own_side(chest, removed):
    kept = chest.sides == 3 - removed
    results, sides = chest.analyze(
        chest.painted(binary_dilation(chest.sides == removed, chest.spacing, 4) & ~kept & ~chest.airways, 30)
    )
    assert set(np.unique(sides)) == {0, 3 - removed}
    assert dice(sides > 0, kept) > 0.985
    assert "one-lung" in codes_of(results)


@pytest.mark.parametrize(
    ("hu", "radius_mm", "height"), [(-985, 35, 0.9), (-985, 35, 0.1), (-350, 25, 0.5), (20, 18, 0.5)]
)
def test_bullae_ground_glass_and_consolidation_at_the_pleura_stay_in(chest, hu, radius_mm, height):
    lesion = chest.ball(chest.on_right_pleura(height) + np.array([0, 0, 4]), radius_mm) & (chest.sides == 1)
    _, sides = chest.analyze(chest.painted(lesion, hu))
    assert np.mean(sides[lesion] == 1) > (0.97 if hu < -900 else 0.8)
    chest.assert_sides(sides)


@pytest.mark.parametrize(("depth_mm", "left_in"), [(10, 0.3), (25, 0.15)])
def test_air_in_the_pleura_is_not_lung(chest, depth_mm, left_in):
    right = chest.sides == 1
    lung = right & np.roll(binary_dilation(right, chest.spacing, 3), round((depth_mm + 3) / chest.spacing[1]), axis=1)
    in_front = right & (np.cumsum(lung, axis=1) == 0)
    lung, pleural = right & ~in_front, in_front
    hu = chest.painted(pleural, chest.air_hu)
    hu[lung] += (hu[lung] < -600) * 40  # the lung beside it is compressed
    results, sides = chest.analyze(hu)
    assert np.mean(sides[binary_erosion(pleural, chest.spacing, 1.5)] > 0) < left_in  # its thin wings may stay
    assert np.mean(sides[lung] == 1) > 0.95
    assert "pleural-air" in codes_of(results)


def test_with_no_trachea_the_air_outside_calibrates(chest):
    results, _ = chest.analyze(chest.scan.cropped(np.s_[: len(chest.hu) // 3, :, :]))
    assert {"no-trachea", "lungs-cut-off"} <= codes_of(results)
    assert results.facts["calibration"]["trachea_hu"] is None
    assert results.facts["calibration"]["outside_hu"] == pytest.approx(-990, abs=15)


def test_an_abdomen_or_an_empty_scanner_has_no_lungs(chest):
    for hu in (chest.painted(binary_dilation(chest.sides > 0, chest.spacing, 4), 30), -1000 + 10 * chest.noise):
        with pytest.raises(ltq.LungTextureQuantError, match="No lungs were found"):
            chest.analyze(hu)


def test_air_in_the_pleura_of_spaced_slices_is_not_lung(chest):
    right = chest.sides == 1
    pleural = right & ~np.roll(binary_dilation(right, chest.spacing, 1.5), 14, axis=2)
    hu = chest.painted(pleural, chest.air_hu) + 40 * (right & ~pleural)
    results, sides = chest.analyze(chest.scan.with_array(hu).cropped(np.s_[::4, :, :]))
    assert "pleural-air" in codes_of(results)
    assert np.mean(sides[binary_erosion(pleural, chest.spacing, 1.5)[::4]] > 0) < 0.4


@pytest.mark.parametrize(
    ("flip", "message"), [(np.s_[:, ::-1, ::-1], "spine in front"), (np.s_[::-1], "trachea below")]
)
def test_a_header_that_does_not_match_the_anatomy(chest, flip, message):
    with pytest.raises(ltq.LungTextureQuantError, match=f'{message}.*accept="orientation"'):
        chest.analyze(chest.hu[flip])
