import json

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from Testing.support.dicom_files import PATIENT, save, slices_of
from Testing.support.phantoms import codes_of

PART = np.s_[50:58, :, :]


def assert_check(check, *scans):
    with pytest.raises(ltq.LungTextureQuantError, match=f"--accept {check}"):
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
