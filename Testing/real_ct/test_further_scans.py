"""Public scans of other scanners and diseases. The bundled models were fitted on some of them."""

import json

import numpy as np
import pydicom
import pytest
from scipy.spatial import ConvexHull, Delaunay
from skimage.draw import polygon

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.components import touching
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.core.filters import binary_closing, binary_erosion, binary_opening, gaussian
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan
from Testing.support.phantoms import codes_of, dice, emphysema_share

pytestmark = pytest.mark.real_ct


def clinical_contours(folder, grid):
    headers = (pydicom.dcmread(path, stop_before_pixels=True) for path in folder.rglob("*.dcm"))
    structures = next(header for header in headers if header.Modality == "RTSTRUCT")
    names = {roi.ROINumber: roi.ROIName for roi in structures.StructureSetROISequence}
    masks = {}
    for roi in structures.ROIContourSequence:
        mask = masks[names[roi.ReferencedROINumber]] = np.zeros(grid.shape, bool)
        for contour in roi.get("ContourSequence", []):
            z, y, x = grid.indices_at(np.reshape(contour.ContourData, (-1, 3))).T
            mask[round(z[0]), *polygon(y, x, grid.shape[1:])] ^= True
    return masks


def airless_lingula(hu, contour, tumour, spacing_mm):
    """The consolidation from the tumour down to the diaphragm, found without our mask. It makes no dent in the contour.

    It is soft tissue within the lung's convex hull and lateral to the tumour's middle. Fat parts it from the heart.
    """
    outlined = contour | tumour
    hull = ConvexHull(np.argwhere(outlined & ~binary_erosion(outlined, 1, 1)))
    is_soft = binary_opening((gaussian(hu, 1 / spacing_mm) > -30) & ~contour, spacing_mm, 5.0)
    is_soft[..., : int(np.nonzero(tumour)[2].mean())] = False
    is_soft[is_soft] = Delaunay(hull.points[hull.vertices]).find_simplex(np.argwhere(is_soft)) >= 0
    return touching(is_soft, tumour)


@pytest.mark.guards("The lung mask's Dice against the clinical contours of LUNG1-001")
def test_dice_against_the_clinical_contours():
    folder = further_scan("LUNG1-001")
    lungs = ltq.analyze(folder, steps="lungs").maps["lungs"].volume
    contours = clinical_contours(folder, lungs.geometry)
    area = contours["Lung L"].sum(axis=(1, 2))
    drawn = area >= np.roll(area, 1) * (area < 10) * (np.roll(area, -1) > 0)  # one slice lacks its left contour
    assert np.count_nonzero(~drawn) == 1
    assert dice(lungs.array == 1, contours["Lung R"]) >= 0.96
    tumour = np.any([mask for name, mask in contours.items() if "gtv" in name.lower()], axis=0)
    hu = load_scan(folder).hu.turned_towards(lungs.geometry.directions).array
    spacing_mm, left = lungs.geometry.spacing_mm, lungs.array == 2
    dents = binary_closing(contours["Lung L"] | tumour, spacing_mm, 30.0) & ~contours["Lung L"]
    consolidation = touching(binary_opening(dents & (hu > -400), spacing_mm, 3.0), tumour)
    scored = drawn[:, None, None] & ~tumour & ~consolidation  # the contours leave these out
    assert dice(left & scored, contours["Lung L"] & scored) >= 0.955
    scored &= ~airless_lingula(hu, contours["Lung L"], tumour, spacing_mm)
    assert dice(left & scored, contours["Lung L"] & scored) >= 0.96


@pytest.mark.parametrize(
    ("name", "findings", "height_mm"),
    [
        ("LIDC-IDRI-0295", {"noise"}, 330),
        ("QIN-LSC-0003", {"contrast", "thick-slices", "streaks"}, 360),
        ("RICORD-001012", {"air-offset", "airless-lung"}, 240),
    ],
)
def test_neither_table_nor_bowel_is_lung(name, findings, height_mm):
    scan = load_scan(further_scan(name))
    results = ltq.analyze(scan, steps="density")
    assert codes_of(results) - {"shallow-breath"} == findings
    lungs = results.maps["lungs"].volume.turned_towards()
    aerated = (lungs.array > 0) & (scan.hu.array < -400)  # RICORD's consolidation reaches 20 mm lower
    assert np.count_nonzero(aerated.any(axis=(1, 2))) * lungs.geometry.spacing_mm[0] < height_mm
    assert 0.7 < results.measure("volume", "left") / results.measure("volume", "right") < 1.2


@pytest.mark.guards("LAA-950, subtypes and tissue classes of a noisy scan with no emphysema")
def test_a_noisy_normal_scan_is_normal():
    results = ltq.analyze(further_scan("LIDC-IDRI-0295"), steps="density,subtypes,tissue")
    assert results.measure("tissue_healthy") > 95
    assert results.measure("laa950") > 8
    assert results.measure("laa950_normalised") < 1
    assert emphysema_share(results) <= 3


@pytest.mark.guards("Dense tissue in a real scan with ground glass and consolidation")
def test_ground_glass_and_consolidation_are_dense():
    scan = load_scan(further_scan("RICORD-001012"))
    results = ltq.analyze(scan, steps="tissue")
    tissue, spacing = results.maps["tissue"].volume.turned_towards().array, scan.hu.geometry.spacing_mm
    opacities = binary_opening((gaussian(scan.hu.array, 1.5 / spacing) > -600) & (tissue > 0), spacing, 7.0)
    assert np.count_nonzero(opacities) * scan.hu.geometry.voxel_ml > 50
    assert np.mean(tissue[opacities] == 2) > 0.9
    assert results.measure("tissue_healthy") > 80


@pytest.mark.guards("The agreement of a soft and a sharp kernel")
def test_a_soft_and_a_sharp_kernel_agree():
    folders = sorted({path.parent for path in further_scan("Lung_Dx-A0001").rglob("*.dcm")})
    sharp, soft = (ltq.analyze(folder, steps="density,subtypes") for folder in folders)
    assert sharp.measure("laa950") > soft.measure("laa950") + 10
    assert sharp.measure("laa950_normalised") == pytest.approx(soft.measure("laa950_normalised"), abs=1)
    assert sharp.measure("pd15") == pytest.approx(soft.measure("pd15"), abs=6)
    assert emphysema_share(sharp) == pytest.approx(emphysema_share(soft), abs=3)


@pytest.mark.guards("The subtype model's accuracy on outside patches, and the IGMRF paper's reproduction")
def test_the_emphysema_database(tmp_path):
    assert main(["reproduce", "emphysema", str(further_scan("emphysema-database")), "--out", str(tmp_path)]) == 0
    numbers = json.loads((tmp_path / "reproduction.json").read_text())
    least = {"joint": 92, "ours_by_subject": 96, "bundled_model": 83}
    assert all(numbers["patch_accuracy"][name] >= accuracy for name, accuracy in least.items())
    assert numbers["confusion"]["bundled_model"][2][2] >= 35  # of 59 paraseptal patches
    assert numbers["slice_statistics"]["bundled_spearman_with_severity"] >= 0.70
    assert numbers["slice_statistics"]["bundled_emphysema_where_none_was_read"] <= 3
    development = numbers["bundled_by_half"]["development"]
    assert development["patch_accuracy"]["value"] >= 92
    assert development["spearman_with_severity"]["value"] >= 0.75
    assert development["emphysema_where_none_was_read"]["value"] < 3
