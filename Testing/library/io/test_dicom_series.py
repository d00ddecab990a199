"""Series as archives hand them out: zipped, with gaps, in phases, or with headers that give cause for concern."""

import copy
import tempfile
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
from pydicom import uid

import LungTextureQuantLib as ltq
from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.cli.worker_tasks import _source
from LungTextureQuantLib.core.outputs import Map, Outputs
from LungTextureQuantLib.core.progress import SILENT
from LungTextureQuantLib.io import limits
from LungTextureQuantLib.io.dicom_concerns import LOSSY, SLAB, header_concerns
from LungTextureQuantLib.io.dicom_source import analysed_series
from LungTextureQuantLib.io.dicom_tree import series_under
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.motion import registration
from LungTextureQuantLib.study import registering
from LungTextureQuantLib.study.registering import register
from Testing.support.dicom_files import dataset, decimals, multiframe, numbered, save, set_pixels, slices_of

SERIES = "2.25.7"


@pytest.fixture(scope="module")
def clean(phantom):
    return phantom.inspiration.cropped(np.s_[36:60, ::2, ::2])


@pytest.fixture(scope="module")
def denser(clean):
    return clean.with_array(clean.array + 40)


def codes(scan):
    return [concern.code for concern in scan.concerns]


def assert_same(scan, volume, *concerns):
    assert scan.hu.geometry.agrees_with(volume.geometry, 0.01)
    assert np.array_equal(scan.hu.array, volume.array)
    assert codes(scan) == list(concerns)


def zipped(folder, names="study/series 1/{}"):
    path = folder.with_suffix(".ZIP")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("study/", "")
        for file in sorted(folder.iterdir()):
            archive.writestr(names.format(file.name), file.read_bytes())
            archive.writestr(f"__MACOSX/study/._{file.name}", b"\0\5\26\7")
    return path


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, deep enough to show a file that escapes from it."""
    folder = tmp_path / "a" / "b" / "scratch"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("names", ["study/series 1/{}", "../../../{}", "same name.dcm"])
def test_a_zip_is_read_and_leaves_nothing_behind(clean, tmp_path, scratch, names):
    assert_same(load_scan(zipped(save(slices_of(clean), tmp_path / "ct"), names)), clean)
    assert not list(scratch.iterdir())
    assert not list((tmp_path / "a").rglob("*.dcm"))


def test_a_bad_zip_is_refused_by_its_own_name(clean, tmp_path, scratch, monkeypatch):
    folder = save(slices_of(clean), tmp_path / "ct")
    (folder / "003.dcm").write_bytes((folder / "003.dcm").read_bytes()[:-100])
    path = zipped(folder)
    with pytest.raises(LungTextureQuantError, match=r"ct\.ZIP.study.series 1.003\.dcm is truncated"):
        load_scan(path)
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 10_000)
    with pytest.raises(LungTextureQuantError, match="past the limit"):
        load_scan(path)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(LungTextureQuantError, match="no zip file"):
        load_scan(path)
    assert not list(scratch.iterdir())


def test_a_missing_slice_is_filled_with_a_neighbour_and_named(clean, tmp_path):
    images = slices_of(clean)
    scan = load_scan(save(images[:5] + images[6:], tmp_path))
    assert scan.hu.geometry.agrees_with(clean.geometry, 0.01)
    assert np.array_equal(np.delete(scan.hu.array, 5, 0), np.delete(clean.array, 5, 0))
    assert any(np.array_equal(scan.hu.array[5], clean.array[beside]) for beside in (4, 6))
    below, above = (images[index].ImagePositionPatient[2] for index in (4, 6))
    assert codes(scan) == ["slice-gaps"]
    assert (
        f"1 slice missing in the lungs, in the gap between {below:.1f} and {above:.1f} mm" in scan.concerns[0].problem
    )
    assert load_scan(scan, hu_offset=5).concerns == scan.concerns


@pytest.mark.parametrize("missing", [range(5, 10), range(2, 22, 3)], ids=["wide", "many"])
def test_wide_or_many_gaps_are_a_check(clean, tmp_path, missing):
    folder = save([image for index, image in enumerate(slices_of(clean)) if index not in missing], tmp_path)
    scan = load_scan(folder)
    assert codes(scan) == ["missing-slices"]
    assert scan.hu.geometry.agrees_with(clean.geometry, 0.01)
    with pytest.raises(LungTextureQuantError, match=f'fixed scan has {len(missing)} slices.*accept="missing-slices"'):
        register(scan, scan)


def test_register_goes_on_with_a_check_that_is_accepted(phantom, monkeypatch):
    scan = replace(load_scan(phantom.inspiration), concerns=(SLAB, LOSSY))
    masks = {"fixed_mask": phantom.lungs, "moving_mask": phantom.lungs}
    with pytest.raises(LungTextureQuantError, match="knows no check slap"):
        register(scan, scan, accept="slap")
    monkeypatch.setattr(registration, "register", lambda *_: SimpleNamespace(quality=None))
    monkeypatch.setattr(registering, "failure", lambda _: None)
    outputs = Outputs(maps={"covered": Map(phantom.lungs, "Covered")})
    monkeypatch.setattr(registering, "registration_outputs", lambda *_: outputs)
    monkeypatch.setattr(registering, "_add_measures_and_report", lambda *_: None)
    results = register(scan, phantom.inspiration, accept="slab", **masks)
    assert [finding.code for finding in results.findings] == ["accepted-slab", "fixed-lossy-compression"]


def shifted(images, volume, by):
    for index, image in enumerate(images):
        image.ImagePositionPatient = decimals(volume.geometry.points_at((index + by, 0, 0)))
    return images


@pytest.mark.parametrize("told_by", ["acquisition", "instance", "nothing"])
def test_acquisitions_that_overlap_are_joined(clean, denser, tmp_path, told_by):
    first, second = slices_of(clean, SeriesInstanceUID=SERIES)[:13], slices_of(denser, SeriesInstanceUID=SERIES)[11:]
    if told_by == "acquisition":
        numbered(first, AcquisitionNumber=1)
        numbered(second, AcquisitionNumber=2)
    elif told_by == "instance":
        numbered(first + second)
    images = first + second if told_by == "nothing" else second[::-1] + first
    assert_same(load_scan(save(images, tmp_path)), clean.with_array(np.vstack([clean.array[:13], denser.array[13:]])))


@pytest.mark.parametrize("told_by", ["acquisition", "time", "instance", "turns", "alternation", "offset", "frames"])
def test_two_phases_are_listed_and_one_can_be_chosen(clean, denser, tmp_path, told_by):
    first, second = (slices_of(volume, SeriesInstanceUID=SERIES) for volume in (clean, denser))
    if told_by == "acquisition":
        numbered(first, AcquisitionNumber=1)
        numbered(second, AcquisitionNumber=2)
    elif told_by == "time":
        numbered(first, TemporalPositionIdentifier=1)
        numbered(second, 2, TemporalPositionIdentifier=2)
    elif told_by == "alternation":
        numbered([image for pair in zip(first, second, strict=True) for image in pair])
    else:
        numbered(first + second[::-1] if told_by == "instance" else first + second)
    if told_by == "turns":
        for image in first + second:
            image.AcquisitionNumber = image.InstanceNumber
    if told_by == "offset":
        shifted(second, clean, 0.3)
    images = first + second
    if told_by == "frames":
        for image, hu in zip(second, denser.array, strict=True):
            set_pixels(image, hu, intercept=-1000)
        images = [multiframe(images)]
    np.random.default_rng(0).shuffle(order := np.arange(len(images)))
    save([images[index] for index in order], tmp_path)
    for series in (None, SERIES):
        with pytest.raises(LungTextureQuantError, match=rf"(?s)several phases.*{SERIES}:1  24 slices.*{SERIES}:2  24"):
            load_scan(tmp_path, series=series)
    assert_same(load_scan(tmp_path, series=f"{SERIES}:1"), clean)
    assert np.array_equal(load_scan(tmp_path, series=f"{SERIES}:2").hu.array, denser.array)
    assert [item.first.series_uid for item in series_under(tmp_path, SILENT)[0]] == [f"{SERIES}:1", f"{SERIES}:2"]


def test_phases_that_nothing_tells_apart_are_never_mixed(clean, denser, tmp_path):
    images = slices_of(clean, SeriesInstanceUID=SERIES) + slices_of(denser, SeriesInstanceUID=SERIES)
    with pytest.raises(LungTextureQuantError, match="repeated slices"):
        load_scan(save([images[index] for index in np.random.default_rng(0).permutation(48)], tmp_path))


@pytest.mark.parametrize("per_acquisition", [1, 4])
def test_a_scan_in_many_acquisitions_with_odd_numbers_is_one_stack(clean, tmp_path, per_acquisition):
    images = slices_of(clean, SliceThickness=10)
    for index, image in enumerate(images):
        image.AcquisitionNumber = index // per_acquisition
        image.InstanceNumber = index * 7 % 24
    assert_same(load_scan(save(images, tmp_path)), clean)


@pytest.mark.parametrize("series", [None, f"{SERIES}:2"])
def test_export_finds_the_analysed_phase_in_a_zip(phantom, tmp_path, series):
    same = {"SeriesInstanceUID": SERIES, "StudyInstanceUID": "2.25.1", "FrameOfReferenceUID": "2.25.2"}
    images = numbered(slices_of(phantom.expiration, **same) + slices_of(phantom.inspiration, **same))
    path = zipped(save(images, tmp_path / "ct"))
    source = analysed_series(ltq.analyze(path, series=f"{SERIES}:2", steps="lungs"), path, series, SILENT)
    wanted = images[-len(phantom.inspiration.array) :]
    assert [header.SOPInstanceUID for header in source.headers] == [image.SOPInstanceUID for image in wanted]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.RLELossless])
@pytest.mark.parametrize(("signed", "bits"), [(1, 16), (0, 16), (1, 13), (0, 12)])
def test_monochrome1_is_not_inverted(clean, tmp_path, syntax, signed, bits):
    volume = clean.with_array(clean.array[:4].clip(-1024)).cropped(np.s_[:4, :, :])
    stored = {"PixelRepresentation": signed, "BitsStored": bits, "HighBit": bits - 1}
    images = slices_of(volume, PhotometricInterpretation="MONOCHROME1", **stored)
    assert_same(load_scan(save(images, tmp_path, syntax=syntax)), volume)


@pytest.mark.parametrize("index", [0, 9, 23])
@pytest.mark.parametrize(
    "change",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"RescaleIntercept": 0},
        {"RescaleIntercept": -1000},
        {"RescaleSlope": 2},
        {"RescaleSlope": "nan"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_file_with_a_missing_or_wrong_rescale_is_named(clean, tmp_path, index, change):
    images = slices_of(clean)
    for keyword, value in change.items():
        setattr(images[index], keyword, value) if value is not None else delattr(images[index], keyword)
    with pytest.raises(LungTextureQuantError, match=rf"{index:03}\.dcm .*rescale"):
        load_scan(save(images, tmp_path))


def test_a_file_that_lacks_only_a_slope_of_one_is_read(clean, tmp_path):
    images = slices_of(clean)
    del images[4].RescaleSlope
    assert_same(load_scan(save(images, tmp_path)), clean)


def concerns_of(syntax=uid.ExplicitVRLittleEndian, **elements):
    header = dataset(**elements)
    header.file_meta = pydicom.dataset.FileMetaDataset(dataset(TransferSyntaxUID=syntax))
    return header_concerns(header)


@pytest.mark.parametrize(
    "elements",
    [
        {"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "CT_SOM5 MIP"]},
        {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIN IP"]},
        {"ImageType": ["DERIVED", "PRIMARY", "VOLUME", "MINIMUM"]},
        {"VolumeBasedCalculationTechnique": "MAX_IP"},
        {"SeriesDescription": "Lung_MinIP10mm"},
        {"SeriesDescription": "Chest w contrast AX MIPs"},
        {"DerivationDescription": "Maximum intensity projection"},
        {"DerivationCodeSequence": [dataset(CodeValue="113079")]},
    ],
    ids=lambda elements: next(iter(elements)),
)
def test_projections_are_known_by_their_header(elements):
    assert [concern.code for concern in concerns_of(**elements)] == ["slab"]


@pytest.mark.parametrize("text", ["Thorax 1.0 MPR", "Chest with MIPs", "thins for MIP", "MIP source", "3 min ipsi", ""])
def test_plain_derived_series_are_no_projections(text):
    kinds = ["DERIVED", "SECONDARY", "AXIAL", "CT_SOM5 MPR", "AVERAGE"]
    assert concerns_of(ImageType=kinds, SeriesDescription=text, ProtocolName="Chest MIP") == ()


@pytest.mark.parametrize(
    ("syntax", "stated", "is_lossy"),
    [
        (uid.ExplicitVRLittleEndian, "01", True),
        (uid.JPEGExtended12Bit, "00", True),
        (uid.JPEG2000, "", True),
        (uid.JPEG2000, "00", False),
        (uid.JPEGLosslessSV1, "", False),
    ],
)
def test_lossy_compression_is_known_by_tag_or_syntax(syntax, stated, is_lossy):
    assert concerns_of(syntax, LossyImageCompression=stated) == ((LOSSY,) if is_lossy else ())


def test_concerns_reach_a_scan_from_files_and_from_slicer(clean, tmp_path):
    images = slices_of(clean, SeriesDescription="MinIP")
    images[3].LossyImageCompression = "01"
    save(images[:5] + images[6:], tmp_path)
    in_scene = {"file": clean, "acquisition": {}, "identity": {}, "series": list(map(str, tmp_path.iterdir()))}
    for source in (tmp_path, _source(in_scene, "the inspiration")):
        assert codes(load_scan(source)) == ["slab", "lossy-compression", "slice-gaps"]


def test_one_file_of_a_longer_series(clean, tmp_path):
    images = slices_of(clean)
    assert codes(load_scan(save(images, tmp_path / "beside") / "000.dcm")) == ["part-of-series"]
    others = [images[0], copy.deepcopy(images[0]), *slices_of(clean)[:2]]
    assert codes(load_scan(save(others, tmp_path / "alone") / "000.dcm")) == []
    assert codes(load_scan(save([multiframe(numbered(images, 5))], tmp_path / "whole") / "000.dcm")) == []
    assert codes(load_scan(save(images[:1], tmp_path / "numbered") / "000.dcm")) == ["part-of-series"]


def test_files_without_a_preamble_are_read_and_raw_voxels_are_not(clean, tmp_path, monkeypatch):
    for file in save(slices_of(clean), tmp_path).iterdir():
        file.write_bytes(file.read_bytes()[132:])
    (tmp_path / "mask.raw").write_bytes(bytes(10_000))
    opened, read = [], pydicom.dcmread
    monkeypatch.setattr(pydicom, "dcmread", lambda path, **options: opened.append(path.name) or read(path, **options))
    assert_same(load_scan(tmp_path), clean)
    assert len(opened) == len(clean.array)


def cut(file, before):
    content = file.read_bytes()
    file.write_bytes(content[: content.index(before)])


ROWS_TAG, MODALITY_TAG = b"\x28\x00\x10\x00", b"\x08\x00\x60\x00"


@pytest.mark.parametrize(
    ("folder", "before", "concerns"),
    [("", ROWS_TAG, []), ("other", MODALITY_TAG, []), ("", MODALITY_TAG, ["unreadable-files"])],
)
def test_a_damaged_header_of_another_series_stops_only_that_one(clean, tmp_path, folder, before, concerns):
    save(slices_of(clean, SeriesInstanceUID=SERIES), tmp_path)
    cut(save(slices_of(clean, SeriesInstanceUID="2.25.8"), tmp_path / folder, "b{}.dcm") / "b5.dcm", before)
    assert_same(load_scan(tmp_path, series=SERIES), clean, *concerns)
    for series in ("2.25.8", None):
        with pytest.raises(LungTextureQuantError, match=r"b5\.dcm is truncated"):
            load_scan(tmp_path, series=series)


def test_a_damaged_last_slice_never_shortens_its_series_silently(clean, tmp_path):
    cut(save(slices_of(clean, SeriesInstanceUID=SERIES), tmp_path) / "023.dcm", MODALITY_TAG)
    with pytest.raises(LungTextureQuantError, match=r"023\.dcm is truncated"):
        load_scan(tmp_path, series=SERIES)
    save(slices_of(clean), tmp_path, "b{}.dcm")
    assert codes(load_scan(tmp_path, series=SERIES)) == ["unreadable-files"]


def test_a_last_slice_without_a_position_is_not_dropped_silently(clean, tmp_path):
    images = slices_of(clean)
    del images[-1].ImagePositionPatient
    assert codes(load_scan(save(images, tmp_path))) == ["unreadable-files"]


@pytest.mark.parametrize("option", [{"expiration_spacing": (1, 1, 1)}, {"expiration_hu_offset": 0}])
def test_options_of_an_expiration_need_one(clean, option):
    with pytest.raises(LungTextureQuantError, match=f"{next(iter(option))}= was given without the expiration scan"):
        ltq.analyze(clean, **option)
