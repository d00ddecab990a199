"""Lobes on real scans, against model-labelled points on their fissures."""

from dataclasses import replace

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.fissure_evidence import gather_evidence
from LungTextureQuantLib.anatomy.lobes import LEFT_LOWER, LEFT_OBLIQUE, LEFT_UPPER, divide_lung, is_cut_off
from LungTextureQuantLib.anatomy.mask_labels import LOBES
from LungTextureQuantLib.anatomy.sides import LEFT, RIGHT
from LungTextureQuantLib.core.filters import binary_dilation
from LungTextureQuantLib.core.geometry import bounding_box
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan, shared
from Testing.support.fissures import averaged_to, erase_fissure, score_lobes
from Testing.support.phantoms import codes_of

pytestmark = pytest.mark.real_ct


@pytest.fixture(scope="module")
def scan():
    return load_scan(shared("data/near-normal-dicom"))


@pytest.fixture(scope="module")
def results(scan):
    return ltq.analyze(scan, steps="lobes")


@pytest.fixture(scope="module")
def left(scan, results):
    """The scan, the left lobes and the vessels, in a box around the left lung."""
    lobes, vessels = (results.maps[name].volume.turned_towards().array for name in ("lobes", "vessels"))
    box = bounding_box(lobes >= LEFT_UPPER, 8)
    return scan.hu.cropped(box), lobes[box] * (lobes[box] >= LEFT_UPPER), vessels[box]


def test_the_lobes_fill_the_lungs_and_meet_at_the_marked_fissures(results):
    lobes, lungs, fissures = (results.maps[name].volume for name in ("lobes", "lungs", "fissures"))
    assert np.array_equal(np.array([0, 1, 1, 1, 2, 2], np.uint8)[lobes.array], lungs.array)
    distances_mm, hits = score_lobes("LIDC-IDRI-0002", lobes)
    assert len(distances_mm) == 31 and np.median(distances_mm) < 1 and hits.all()
    assert [np.bincount(lobes.array[fissures.array == label]).argmax() for label in (1, 2, 3)] == [3, 2, 5]
    for measure in ("volume", "vessel_volume", "bv5"):
        assert sum(results.measure(measure, lobe) for lobe in LOBES) == pytest.approx(results.measure(measure))
    assert results.findings == []


@pytest.mark.guards("The lobes' volumes on thick slices")
def test_slices_of_3_mm_give_the_same_lobes_and_no_completeness(scan, results):
    thick = ltq.analyze(averaged_to(scan.hu, 3), steps="lobes")
    for lobe in LOBES:
        assert thick.measure("volume", lobe) == pytest.approx(results.measure("volume", lobe), rel=0.05)
    assert not {"fissure_completeness", "bv5"} & {row.measure for row in thick.measures}


@pytest.mark.guards("The completeness of an erased fissure")
def test_erasing_half_of_a_fissure_lowers_its_completeness_by_that(results, left):
    hu, lobes, vessels = left
    lung = lobes > 0
    erased = (lobes == LEFT_LOWER) & binary_dilation(lobes == LEFT_UPPER, 1, 1)
    erased[: int(np.median(np.nonzero(erased)[0]))] = False
    hu = erase_fissure(hu, lung, erased)
    found = divide_lung(gather_evidence(hu, lung, vessels), LEFT)
    drop = results.measure("fissure_completeness", LEFT_OBLIQUE) - 100 * found.ratings[LEFT_OBLIQUE].completeness
    assert drop == pytest.approx(50, abs=10)


def test_a_lung_without_the_fissure_that_is_sought_is_in_doubt(left):
    """A lung of two lobes, taken for a right lung; and one lobe alone, as after a lobectomy."""
    hu, lobes, vessels = left
    assert "horizontal" in divide_lung(gather_evidence(hu, lobes > 0, vessels), RIGHT).doubt
    assert divide_lung(gather_evidence(hu, lobes == LEFT_UPPER, vessels), LEFT).doubt


def test_a_lung_is_cut_off_by_a_face_through_its_middle_and_not_through_its_tip(scan, left):
    hu, lobes, _ = left
    for stop, expected in ((-12, False), (len(lobes) // 2, True)):
        box = np.s_[:stop, :, :]
        assert is_cut_off(replace(scan, hu=hu.cropped(box)), lobes[box] > 0) is expected


@pytest.mark.guards("The lobes' accuracy on the scans that were kept aside")
@pytest.mark.parametrize("name", ["LIDC-IDRI-0295", "RIDER-1129164940", "QIN-LSC-0028", "LIDC-IDRI-0003"])
def test_the_scans_that_were_kept_aside(name):
    distances_mm, hits = score_lobes(name, ltq.analyze(further_scan(name), steps="lobes").maps["lobes"].volume)
    assert np.median(distances_mm) < 2 and hits.mean() >= 0.9


def test_slices_of_5_mm_get_a_finding_and_no_lobes():
    series = sorted({path.parent for path in further_scan("Lung_Dx-A0001").rglob("*.dcm")})[0]
    results = ltq.analyze(series, steps="lobes")
    assert "lobes-failed" in codes_of(results) and "lobes" not in results.maps
