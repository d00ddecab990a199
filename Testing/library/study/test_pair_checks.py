import json

import numpy as np
import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.filters import gaussian
from Testing.support.dicom_files import PATIENT, save, slices_of
from Testing.support.phantoms import TEST_SPACING_MM, codes_of

PART = np.s_[50:58, :, :]


def assert_check(check, *scans):
    with pytest.raises(ltq.LungTextureQuantError, match=f'accept="{check}"'):
        ltq.analyze(*scans, steps="lungs", accept=["mask-position"])
    results = ltq.analyze(*scans, steps="lungs", accept=[check])
    assert f"accepted-{check}" in codes_of(results)
    assert results.record["settings"]["accept"] == [check]


@pytest.mark.parametrize(("check", "change"), [("patient", {"PatientID": "B"}), ("dates", {"StudyDate": "20190601"})])
def test_another_patient_or_another_visit(phantom, tmp_path, check, change):
    first = save(slices_of(phantom.inspiration.cropped(PART)), tmp_path / "a")
    assert_check(check, first, save(slices_of(phantom.expiration.cropped(PART), **change), tmp_path / "b"))


def test_the_same_scan_twice_and_swapped_scans(phantom):
    assert_check("same-scan", phantom.inspiration.cropped(PART), phantom.inspiration.cropped(PART).to_image())
    assert_check("swapped", phantom.expiration, phantom.inspiration)


def test_lungs_that_barely_deflate_are_a_finding_and_no_error(phantom):
    grid = phantom.inspiration.geometry
    larger = ltq.Volume(phantom.inspiration.array + 1, ltq.Geometry(grid.shape, grid.origin_mm, grid.steps_mm * 1.01))
    assert codes_of(ltq.analyze(phantom.inspiration, larger, steps="lungs")) == {"little-volume-change"}


def test_kernels_are_compared_and_nothing_identifying_is_written(phantom, tmp_path):
    first = slices_of(phantom.inspiration.cropped(PART))
    second = slices_of(phantom.expiration.cropped(PART), ConvolutionKernel="B70f", PatientID="ID-OTHER")
    folder, uids = save(first + second, tmp_path / "Zyxwv"), [images[0].SeriesInstanceUID for images in (first, second)]
    results = ltq.analyze(folder, folder, series=uids[0], expiration_series=uids[1], steps="report", accept="patient")
    assert "kernels-differ" in codes_of(results)
    results.save(tmp_path / "out")
    assert json.loads((tmp_path / "out" / "study.json").read_text())["inputs"]["expiration"]["kernel"] == "B70f"
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    for secret in (*PATIENT.values(), "ID-OTHER", "Zyxwv", tmp_path.name, *uids):
        assert secret.encode() not in written


@pytest.mark.slow
def test_coverage_that_differs_neither_hides_a_swap_nor_makes_one(phantom):
    upper = np.s_[50:, :, :]
    assert_check("swapped", phantom.expiration, phantom.inspiration.cropped(upper))
    assert "lungs-cut-off" in codes_of(
        ltq.analyze(phantom.inspiration.cropped(upper), phantom.expiration, steps="lungs")
    )
    one_lung = phantom.lungs.with_array(phantom.lungs.array == 1)
    assert "one-lung" in codes_of(ltq.analyze(phantom.inspiration, phantom.expiration, mask=one_lung, steps="lungs"))


@pytest.mark.slow
def test_two_reconstructions_of_one_breath_hold_are_no_pair(phantom):
    softer = phantom.inspiration.with_array(gaussian(phantom.inspiration.array, (0, 0.8, 0.8))).cropped(np.s_[2:, :, :])
    with pytest.raises(ltq.LungTextureQuantError, match="same breath-hold"):
        ltq.analyze(phantom.inspiration, softer, steps="prm")


def test_corrections_to_one_scan_leave_the_other_alone(phantom, phantom_results):
    bare = sitk.GetImageFromArray(phantom.inspiration.array)
    grid = phantom.expiration.geometry.scaled((1, 1.25, 1.25))
    other = phantom.expiration.resampled(grid)
    other = other.with_array(other.array + 1024)
    with pytest.raises(ltq.LungTextureQuantError, match="expiration_hu_offset=-1024"):
        ltq.analyze(bare, other, spacing=TEST_SPACING_MM[::-1])
    results = ltq.analyze(bare, other, spacing=TEST_SPACING_MM[::-1], expiration_hu_offset=-1024, steps="lungs")
    for name in ("volume", "volume_expiration"):
        assert results.measure(name) == pytest.approx(phantom_results.measure(name), rel=0.02)
