"""DICOM SEG and RTSTRUCT as lung masks."""

import numpy as np
import pytest
from pydicom import uid
from scipy.spatial.transform import Rotation

import LungTextureQuantLib as ltq
from LungTextureQuantLib import Geometry, LungTextureQuantError
from LungTextureQuantLib.anatomy.mask_labels import label_meanings
from LungTextureQuantLib.core.geometry import UPRIGHT_AXES
from LungTextureQuantLib.io.export import export_results
from LungTextureQuantLib.io.masks import load_mask
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan
from Testing.support.dicom_files import save, segmentation, slices_of, structure_set

SIDES = {1: "Right lung", 2: "Left lung"}


@pytest.fixture(scope="module")
def scan(phantom):
    return load_scan(phantom.inspiration)


def sides_in(mask, scan):
    """1 for the right lung, 2 for the left, and 3 for lung of either side."""
    layers = load_mask(mask, scan, "the mask")
    sides = np.zeros(scan.hu.array.shape, np.uint8)
    for (layer, value), part in label_meanings(layers, scan, sides.shape[2] / 2, None, "the mask").items():
        sides[layers[layer].labels == value] = {"right": 1, "left": 2, "lungs": 3}[part]
    return sides


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize(
    "axes", [UPRIGHT_AXES, -UPRIGHT_AXES, UPRIGHT_AXES[[1, 0, 2]]], ids=["up", "flipped", "coronal"]
)
def test_a_cropped_segmentation_in_any_direction(phantom, scan, tmp_path, axes, fractional):
    labels = phantom.lungs.cropped(np.s_[:, 3:-2, 1:-3]).turned_towards(axes)
    save([segmentation(labels, SIDES, fractional=fractional)], tmp_path)
    assert np.array_equal(sides_in(tmp_path / "000.dcm", scan), phantom.lungs.array)


def test_a_coarser_or_oblique_segmentation(phantom, scan, tmp_path):
    grid = phantom.lungs.geometry
    steps = Rotation.from_euler("x", 3, degrees=True).apply(grid.steps_mm)
    for name, other in (
        ("coarser", grid.scaled((3, 2, 2))),
        ("oblique", Geometry(grid.shape, grid.origin_mm, steps)),
    ):
        labels = phantom.lungs.resampled(other, nearest=True, outside=0)
        folder = save([segmentation(labels, SIDES)], tmp_path / name)
        assert np.mean(sides_in(folder, scan) != labels.resampled(grid, nearest=True, outside=0).array) < 0.001


@pytest.mark.parametrize("kinds", [None, {1: "Right lung", 2: "Left lung"}])
def test_unnamed_segments_beside_their_series_with_a_missing_slice(phantom, tmp_path, kinds):
    images, labels = slices_of(phantom.inspiration), phantom.lungs.array.copy()
    labels[45] = 0
    save(images[:45] + images[46:], tmp_path)
    save([segmentation(phantom.lungs.with_array(labels), {1: "Segment_1", 2: "Segment_2"}, kinds)], tmp_path, "seg")
    scan = load_scan(tmp_path)
    labels[45] = labels[44 if np.array_equal(scan.hu.array[45], scan.hu.array[44]) else 46]
    assert np.array_equal(sides_in(tmp_path, scan), labels)


def test_a_nodule_is_no_lung_and_several_masks_are_listed(phantom, scan, tmp_path):
    nodule = np.zeros_like(phantom.lungs.array)
    nodule[45:48] = np.cumsum(phantom.lungs.array[45] == 1).reshape(nodule.shape[1:]) < 200
    nodule *= phantom.lungs.array == 1
    save([segmentation(phantom.lungs.with_array(nodule), {1: "Left lung nodule"}, {1: "Nodule"})], tmp_path)
    with pytest.raises(LungTextureQuantError, match=r"(?s)holds no lung.*1 is 'Left lung nodule'"):
        sides_in(tmp_path, scan)
    save([segmentation(phantom.lungs, SIDES)], tmp_path, "lungs.dcm")
    with pytest.raises(LungTextureQuantError, match=r"(?s)several DICOM masks.*000\.dcm.*lungs\.dcm"):
        sides_in(tmp_path, scan)


def boxes(grid, slices, top, bottom, left, right):
    corners = np.array([(top, left), (top, right), (bottom, right), (bottom, left)]) - 0.5
    return [grid.points_at(np.insert(corners, 0, index, axis=1)) for index in slices]


@pytest.fixture(scope="module")
def structures(scan):
    grid = scan.hu.geometry
    middle = grid.shape[2] // 2
    outlines = {
        "BODY": boxes(grid, range(20, 60), -5, 500, -5, 500),
        "Lung_R": boxes(grid, range(30, 50), 30, 60, 10, middle - 5) + boxes(grid, [40], 40, 45, 20, 24),
        "Lt Lung": boxes(grid, range(32, 50), 30, 60, middle + 5, middle + 30),
    }
    truth = np.zeros(grid.shape, np.uint8)
    truth[30:50, 30:60, 10 : middle - 5] = 1
    truth[40, 40:45, 20:24] = 0
    truth[32:50, 30:60, middle + 5 : middle + 30] = 2
    return structure_set(outlines), truth


def test_contours_with_a_hole_beside_the_bodys_outline(scan, structures, tmp_path):
    assert np.array_equal(sides_in(save([structures[0]], tmp_path), scan), structures[1])


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("length", [400, -2000, -1001, -30])
def test_a_truncated_mask_is_named(phantom, scan, structures, tmp_path, syntax, length):
    for file in save([structures[0], segmentation(phantom.lungs, SIDES)], tmp_path, syntax=syntax).iterdir():
        file.write_bytes(file.read_bytes()[:length])
        with pytest.raises(LungTextureQuantError, match=rf"{file.name} .*truncated"):
            load_mask(file, scan, "the mask")


def test_our_own_export_comes_back_unchanged(phantom, tmp_path):
    pytest.importorskip("highdicom")
    study = {"StudyInstanceUID": "2.25.1", "FrameOfReferenceUID": "2.25.2"}
    source = save(slices_of(phantom.inspiration, **study), tmp_path / "ct")
    results = ltq.analyze(source, steps="lungs")
    results.save(tmp_path / "results")
    export_results(tmp_path / "results", tmp_path / "out", source=source, formats="seg")
    again = ltq.analyze(source, steps="lungs", mask=tmp_path / "out" / "lungs.seg.dcm")
    assert np.array_equal(again.maps["lungs"].volume.array, results.maps["lungs"].volume.array)


@pytest.mark.real_ct
def test_real_lung_contours():
    folder = further_scan("LUNG1-001")
    scan = load_scan(folder)
    sides = sides_in(folder, scan)
    for side in (1, 2):
        assert 1500 < np.count_nonzero(sides == side) * scan.hu.geometry.voxel_ml < 4000
        assert np.mean(scan.hu.array[sides == side] < -400) > 0.9


@pytest.mark.real_ct
def test_a_real_nodule_is_read_and_refused():
    folder = further_scan("QIN-LSC-0014")
    scan, mask = load_scan(folder), next(folder.glob("*/*alg01 run1*"))
    labels = load_mask(mask, scan, "the mask")[0].labels
    assert np.count_nonzero(labels) == 4614
    assert np.median(scan.hu.array[labels > 0]) > -200
    with pytest.raises(LungTextureQuantError, match="holds no lung"):
        sides_in(mask, scan)
