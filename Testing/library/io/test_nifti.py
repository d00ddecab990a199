"""NIfTI files whose axes are not at right angles."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from LungTextureQuantLib.io.masks import load_mask
from LungTextureQuantLib.io.scans import load_scan

MARKS = np.array([[3, 4, 1], [90, 80, 11], [50, 85, 6], [88, 5, 9]])
MARK_HU = 2000


def affine_with(row, column, skew):
    axes = np.eye(3)
    axes[row, column] = skew
    return nibabel.affines.from_matvec(axes * [-0.7, 0.7, 2.5], [161.3, -140.25, -1203.5])


def written(array, affine, path, qform_code=0):
    image = nibabel.Nifti1Image(array, None)
    image.set_sform(affine, 1)
    image.set_qform(affine, qform_code)
    nibabel.save(image, path)
    return path


@pytest.fixture(scope="module")
def values():
    noise = np.random.default_rng(0).integers(-20, 20, (96, 90, 12))
    hu = (noise + np.where(np.arange(96)[:, None, None] < 40, -950, 40)).astype(np.int16)
    hu[tuple(MARKS.T)] = MARK_HU + np.arange(len(MARKS))
    return hu


@pytest.mark.parametrize("qform_code", [0, 1])
@pytest.mark.parametrize(
    "skew", [(1, 2, 0.0005), (1, 2, 0.004), (0, 1, 0.02), (2, 0, 0.004), (1, 2, 0.14), (1, 2, -0.4)]
)
def test_every_voxel_keeps_its_value_its_place_and_its_label(values, tmp_path, capfd, skew, qform_code):
    affine = affine_with(*skew)
    scan = load_scan(written(values, affine, tmp_path / "scan.nii.gz", qform_code))
    hu, grid = scan.hu.array, scan.hu.geometry
    assert np.array_equal(np.sort(hu[hu > -1024]), np.sort(values, None))
    assert grid.voxel_ml == pytest.approx(abs(np.linalg.det(affine)) / 1000, 1e-4)
    for number, place in enumerate(nibabel.affines.apply_affine(affine, MARKS) * [-1, -1, 1]):
        assert np.abs(grid.indices_at(place) - np.argwhere(hu == MARK_HU + number)[0]).max() < 0.51
    odd = (values % 2).astype(np.uint8)
    masks = [written(odd, affine, tmp_path / "mask.nii"), sitk.GetImageFromArray(odd.T)]
    for mask in masks:
        assert np.array_equal(load_mask(mask, scan, "the mask")[0].labels, hu % 2)
    assert not capfd.readouterr().err


def test_a_mask_that_itk_straightened_still_fits_its_tilted_scan(values, tmp_path):
    path = written(values, affine_with(1, 2, 0.3), tmp_path / "scan.nii", qform_code=1)
    scan = load_scan(path)
    mask = sitk.ReadImage(str(path)) > 0
    assert np.array_equal(load_mask(mask, scan, "the mask")[0].labels, scan.hu.array > 0)


def test_a_sheared_mask_follows_a_corrected_spacing(values, tmp_path):
    affine = affine_with(1, 2, 0.13)
    scan = load_scan(written(values, affine, tmp_path / "scan.nii"), spacing_mm=(1, 1, 4))
    mask = written((values > 0).astype(np.uint8), affine, tmp_path / "mask.nii")
    assert np.array_equal(load_mask(mask, scan, "the mask")[0].labels, scan.hu.array > 0)
