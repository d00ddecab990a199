import numpy as np
import pytest
import SimpleITK as sitk

from LungTextureQuantLib import Geometry, LungTextureQuantError, Volume
from LungTextureQuantLib.io.scans import load_scan


@pytest.fixture(scope="module")
def clean(phantom):
    return phantom.inspiration.cropped(np.s_[40:52, :, :])


def written(image, path):
    sitk.WriteImage(image, str(path))
    return path


@pytest.mark.parametrize("name", ["scan.nrrd", "scan.nii.gz", "scan.nii", "scan.mha", "肺 é.nrrd"])
@pytest.mark.parametrize("orientation", ["LPS", "RAI", "SLA"])
@pytest.mark.parametrize("kind", [sitk.sitkInt16, sitk.sitkFloat64])
def test_formats_orientations_and_voxel_types(clean, tmp_path, name, orientation, kind):
    image = sitk.Cast(sitk.DICOMOrient(clean.to_image(), orientation), kind)
    scan = load_scan(written(image, tmp_path / name))
    assert scan.hu.geometry.agrees_with(clean.geometry)
    assert scan.hu.array.dtype == np.int16
    assert np.array_equal(scan.hu.array, clean.array)
    assert scan.stored_grid.agrees_with(Volume.from_image(image).geometry)


@pytest.mark.parametrize("padding", [-2000, -2048, -3024, np.nan])
def test_padding_becomes_air_and_fractions_are_kept(clean, padding):
    values = clean.array + np.float32(0.25)
    values[:, :9, :9] = padding
    hu = load_scan(clean.with_array(values)).hu.array
    assert (hu[:, :9, :9] == -1024).all()
    assert np.array_equal(hu[:, 9:], values[:, 9:])


def test_a_sheared_grid_is_made_rectangular(clean):
    steps = clean.geometry.steps_mm.copy()
    steps[0] += steps[1]
    tilted = np.stack([np.roll(plane, -index, axis=0) for index, plane in enumerate(clean.array)])
    scan = load_scan(Volume(tilted, Geometry(tilted.shape, clean.geometry.origin_mm, steps)))
    assert np.array_equal(scan.hu.resampled(clean.geometry, nearest=True).array[:, 12:], clean.array[:, 12:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda hu: hu + 1024, "hu_offset=-1024"),
        (lambda hu: np.where(hu < -990, -2000, hu + 1024), "hu_offset=-1024"),
        (lambda hu: np.where(hu < -990, -976, hu + 1024), "hu_offset=-1024"),
        (lambda hu: ((hu + 1100) / 6).clip(0, 255).astype(np.uint8), "8-bit"),
        (lambda hu: (hu + 1100) / 1600, "normalised"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "normalised"),
        (lambda hu: hu.clip(-160, 240), "windowed"),
        (lambda hu: hu.clip(-900), "clipped"),
        (lambda hu: np.stack([hu] * 3, -1), "several values a voxel"),
        (lambda hu: hu[1:], "on a grid of shape"),
    ],
)
def test_values_that_are_not_hu(clean, change, message):
    with pytest.raises(LungTextureQuantError, match=message):
        load_scan(clean.with_array(change(clean.array)))


def test_an_offset_is_added_and_a_wrong_one_is_noticed(clean):
    stored = clean.with_array(np.maximum(clean.array + 1024, 0).astype(np.uint16))
    assert np.array_equal(load_scan(stored, hu_offset=-1024).hu.array, np.maximum(clean.array, -1024))
    for volume, offset in ((stored, 1024), (clean, -1024)):
        with pytest.raises(LungTextureQuantError, match="hu_offset="):
            load_scan(volume, hu_offset=offset)


@pytest.mark.parametrize("name", ["slice.tiff", "slice.nrrd"])
def test_a_file_with_no_spacing_needs_one(clean, tmp_path, name):
    image = sitk.GetImageFromArray(clean.array[0])
    image.SetSpacing([25.4 / 72 if "tiff" in name else 1] * 2)
    path = written(image, tmp_path / name)
    with pytest.raises(LungTextureQuantError, match="spacing="):
        load_scan(path)
    assert load_scan(path, spacing_mm=(0.7, 0.8, 1.25)).hu.geometry.spacing_mm == pytest.approx((1.25, 0.8, 0.7))


@pytest.mark.parametrize("name", ["scan.nrrd", "scan.nii.gz", "scan.nii", "scan.mha", "scan.vtk", "scan.gipl"])
def test_a_truncated_file_is_named(clean, tmp_path, name):
    path = written(clean.to_image(), tmp_path / name)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(LungTextureQuantError, match=f"{name} cannot be read: it is truncated"):
        load_scan(path)


def test_a_huge_header_is_refused_before_memory_is_taken(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 30000 30000 30000\nendian: little\nencoding: raw\n\n"
    (tmp_path / "huge.nrrd").write_text(header)
    with pytest.raises(LungTextureQuantError, match="past the limit"):
        load_scan(tmp_path / "huge.nrrd")
