"""DICOM as hospitals produce it, made from part of a real scan where there is one, and from the phantom."""

import copy

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from LungTextureQuantLib import LungTextureQuantError, Volume
from LungTextureQuantLib.core.geometry import UPRIGHT_AXES
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import shared
from Testing.support.dicom_files import dataset, decimals, multiframe, save, set_pixels, slices_of


@pytest.fixture(scope="module", params=["phantom", pytest.param("real", marks=pytest.mark.real_ct)])
def clean(request, phantom):
    if request.param == "phantom":
        return phantom.inspiration.cropped(np.s_[40:52, :, :])
    return load_scan(shared("data/emphysema.nii.gz")).hu.cropped(np.s_[80:92, ::2, ::2])


def assert_same(scan, clean):
    assert scan.hu.geometry.agrees_with(clean.geometry, 0.01)
    assert np.array_equal(scan.hu.array, clean.array)


def assert_refused(source, *words, **options):
    with pytest.raises(LungTextureQuantError) as error:
        load_scan(source, **options)
    assert all(word in str(error.value) for word in words), error.value


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_transfer_syntaxes(clean, tmp_path, syntax):
    scan = load_scan(save(slices_of(clean), tmp_path, syntax=syntax))
    assert_same(scan, clean)
    assert scan.acquisition.kernel == "B31f"


def test_a_disc_with_everything_else_on_it(clean, tmp_path):
    disc = tmp_path / "Müller's disc 肺"
    images = slices_of(clean)
    np.random.default_rng(0).shuffle(images)
    save(images[:5], disc / "DICOM" / "A", "IM{}")
    save(images[5:], disc / "DICOM" / "B é", ".{}")
    save(images[:2], disc / "copies")
    scout = slices_of(clean.turned_towards(UPRIGHT_AXES[[1, 0, 2]]), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    save(scout[:6], disc / "scout")
    save(slices_of(clean, SOPClassUID=uid.SecondaryCaptureImageStorage), disc / "screenshots")
    save(slices_of(clean, SOPClassUID=uid.RTDoseStorage, Modality="RTDOSE"), disc / "dose")
    save(slices_of(clean)[:1], disc / "bolus tracking")
    for kind, modality in ((uid.XRayRadiationDoseSRStorage, "SR"), (uid.RTStructureSetStorage, "RTSTRUCT")):
        save([dataset(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(), Modality=modality)], disc, modality)
    save(slices_of(clean, ImagePositionPatient=None)[:1], disc / "dose screen")
    save(slices_of(clean, ImageOrientationPatient=[0] * 6)[:1], disc / "no orientation")
    (disc / "viewer.exe").write_bytes(np.random.default_rng(1).bytes(100_000))
    (disc / "README.txt").write_text("Open the viewer.")
    (disc / "empty").touch()
    assert_same(load_scan(disc), clean)


@pytest.mark.parametrize(
    "packing", [list, lambda images: [multiframe(images)], lambda images: [multiframe(images[::-1])]]
)
def test_a_rescale_that_differs_by_slice(clean, tmp_path, packing):
    images = slices_of(clean)
    for index, (image, hu) in enumerate(zip(images, clean.array, strict=True)):
        set_pixels(image, hu, slope=(0.5, 1)[index % 2], intercept=-1000 - 7 * index)
    assert_same(load_scan(save(packing(images), tmp_path)), clean)


@pytest.mark.parametrize("signs", [(1, -1, -1), (-1, 1, -1)], ids=["prone", "feet first"])
def test_patient_positions(clean, tmp_path, signs):
    stored = clean.turned_towards(UPRIGHT_AXES * np.array(signs)[:, None])
    scan = load_scan(save(slices_of(stored), tmp_path))
    assert_same(scan, clean)
    assert scan.stored_grid.agrees_with(stored.geometry, 0.01)


def test_gantry_tilt_is_put_right(clean, tmp_path):
    images = slices_of(clean)
    for index, image in enumerate(images):
        set_pixels(image, np.roll(clean.array[index], -index, axis=0))
        image.ImagePositionPatient = decimals(clean.geometry.points_at((index, index, 0)))
    scan = load_scan(save(images, tmp_path))
    assert np.array_equal(scan.hu.resampled(clean.geometry, nearest=True).array[:, 12:], clean.array[:, 12:])


def test_uneven_slices_are_put_where_they_belong(clean, tmp_path):
    images, heights = slices_of(clean), [0, 1, 2, 3, 4.5, 6, 7, 8, 9, 10, 11, 12]
    for image, height in zip(images, heights, strict=True):
        image.ImagePositionPatient = decimals(clean.geometry.points_at((height, 0, 0)))
    scan = load_scan(save(images, tmp_path))
    assert scan.hu.geometry.spacing_mm == pytest.approx(clean.geometry.spacing_mm, abs=1e-3)
    assert np.array_equal(scan.hu.array[:4], clean.array[:4])
    assert np.array_equal(scan.hu.array[6:], clean.array[5:])


def test_one_file_is_one_slice(clean, tmp_path):
    scan = load_scan(save(slices_of(clean), tmp_path) / "003.dcm")
    assert_same(scan, clean.cropped(np.s_[3:4, :, :]))
    assert not scan.is_contiguous


def test_several_series_are_listed_and_one_can_be_chosen(clean, tmp_path):
    first, second = slices_of(clean), slices_of(clean.with_array(clean.array + 5), SeriesDescription="sharp")
    save(first + second, tmp_path)
    uids = first[0].SeriesInstanceUID, second[0].SeriesInstanceUID
    assert_refused(tmp_path, "several CT series", "expiration_series=", "sharp", *uids, role="expiration")
    assert_refused(tmp_path, "no series 1.2.3", *uids, series="1.2.3")
    assert_same(load_scan(tmp_path, series=uids[0]), clean)


def test_a_gap_above_the_lungs_does_no_harm(phantom, tmp_path):
    images = slices_of(phantom.inspiration)
    scan = load_scan(save(images[:-4] + images[-2:], tmp_path))
    assert scan.hu.geometry.agrees_with(phantom.inspiration.geometry, 0.01)
    assert np.array_equal(scan.hu.array[:-4], phantom.inspiration.array[:-4])


def test_a_repeated_slice_counts_once(clean, tmp_path):
    images = slices_of(clean)
    again = copy.deepcopy(images[4])
    again.SOPInstanceUID = uid.generate_uid()
    assert_same(load_scan(save([*images, again], tmp_path)), clean)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
@pytest.mark.parametrize("length", [0, 140, 400, 700, 5000, -100])
def test_a_truncated_file_is_named_even_at_the_end_of_the_series(clean, tmp_path, syntax, length):
    file = save(slices_of(clean), tmp_path, syntax=syntax) / "011.dcm"
    file.write_bytes(file.read_bytes()[:length])
    assert_refused(tmp_path, "011.dcm", "truncated")


def test_what_is_no_ct(clean, tmp_path):
    assert_refused(tmp_path, "no DICOM files")
    assert_refused(save(slices_of(clean, SOPClassUID=uid.MRImageStorage, Modality="MR"), tmp_path), "no CT", "MR")


def test_a_huge_header_is_refused(clean, tmp_path):
    images = slices_of(clean)
    for image in images:
        image.Rows = image.Columns = 60000
    assert_refused(save(images, tmp_path), "limit")


@pytest.mark.real_ct
def test_a_real_series_reads_as_simpleitk_reads_it():
    folder = shared("data/near-normal-dicom")
    expected = Volume.from_image(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    assert_same(load_scan(folder), expected.with_array(np.maximum(expected.array, -1024)))
