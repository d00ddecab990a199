"""Lobes on real scans, against model-labelled points on their fissures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.fissure_evidence import gather_evidence
from LungTextureQuantLib.anatomy.lobes import (
    LEFT_LOWER,
    LEFT_OBLIQUE,
    LEFT_UPPER,
    RIGHT_LOWER,
    RIGHT_MIDDLE,
    divide_lung,
    is_cut_off,
    measure_given_fissures,
)
from LungTextureQuantLib.anatomy.mask_labels import LOBES
from LungTextureQuantLib.anatomy.sides import LEFT, RIGHT
from LungTextureQuantLib.anatomy.vessels import segment_vessels
from LungTextureQuantLib.core.filters import binary_dilation
from LungTextureQuantLib.core.geometry import bounding_box
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan, shared
from Testing.support.fissures import averaged_to, erase_fissure, lose_lobe, score_lobes
from Testing.support.phantoms import codes_of

pytestmark = pytest.mark.real_ct
THIN = ("LIDC-IDRI-0295", "RIDER-1129164940")
KEPT_ASIDE = (*THIN, "QIN-LSC-0028", "LIDC-IDRI-0003")


@pytest.fixture(scope="module")
def scan():
    return load_scan(shared("data/near-normal-dicom"))


@pytest.fixture(scope="module")
def results(scan, common_steps):
    return ltq.analyze(scan, steps="lobes", cache=common_steps)


@pytest.fixture(scope="module")
def left(scan, results):
    return crop_lung(scan, results, LEFT)


@pytest.fixture(scope="module")
def analysed():
    """Gives a further scan and its results, by name."""

    @cache
    def analyze(name):
        own = load_scan(further_scan(name))
        return own, ltq.analyze(own, steps="lobes")

    yield analyze
    analyze.cache_clear()


def upright(results, name):
    return results.maps[name].volume.turned_towards().array


def crop_lung(scan, results, side):
    """The scan, one lung's lobes and the vessels, in a box around that lung."""
    lung = upright(results, "lungs") == side
    box = bounding_box(lung, 8)
    return scan.hu.cropped(box), upright(results, "lobes")[box] * lung[box], upright(results, "vessels")[box]


def left_boundary(lobes, heights=(0, 1)):
    """Its part between two shares of its area, from below."""
    part = (lobes == LEFT_LOWER) & binary_dilation(lobes == LEFT_UPPER, 1, 1)
    low, high = np.quantile(np.nonzero(part)[0], heights).astype(int)
    part[:low] = part[high + 1 :] = False
    return part


def completeness_without(part, hu, lobes):
    lung = lobes > 0
    hu = erase_fissure(hu, lung, part)
    found = divide_lung(gather_evidence(hu, lung, segment_vessels(hu, lung.view(np.uint8), None)), LEFT)
    return 100 * found.ratings[LEFT_OBLIQUE].completeness


def divide_without(lobe, lung, collapsed_mm=0):
    return divide_lung(gather_evidence(*lose_lobe(*lung, lobe, collapsed_mm)), RIGHT if lobe <= RIGHT_LOWER else LEFT)


def test_the_lobes_fill_the_lungs_and_meet_at_the_marked_fissures(results):
    lobes, lungs, fissures = (results.maps[name].volume for name in ("lobes", "lungs", "fissures"))
    assert np.array_equal(np.array([0, 1, 1, 1, 2, 2], np.uint8)[lobes.array], lungs.array)
    distances_mm, hits = score_lobes("LIDC-IDRI-0002", lobes, lungs)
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
    hu, lobes, _ = left
    remaining = completeness_without(left_boundary(lobes, (0.5, 1)), hu, lobes)
    assert results.measure("fissure_completeness", LEFT_OBLIQUE) - remaining == pytest.approx(50, abs=10)


def test_completeness_is_measured_along_lobes_that_a_user_drew_near_the_fissure(results, left):
    hu, lobes, vessels = left
    evidence = gather_evidence(hu, lobes > 0, vessels)
    grown = (binary_dilation(lobes == LEFT_LOWER, hu.geometry.spacing_mm, mm) & (lobes > 0) for mm in (2, 15))
    near, far = (measure_given_fissures(evidence, hu.with_array(np.where(own, LEFT_LOWER, lobes))) for own in grown)
    assert 100 * near[LEFT_OBLIQUE] == pytest.approx(results.measure("fissure_completeness", LEFT_OBLIQUE), abs=5)
    assert far[LEFT_OBLIQUE] < 0.1


def test_a_lung_that_has_lost_a_lobe_gets_no_invented_one(scan, results, left):
    assert not divide_without(LEFT_LOWER, left).lobes.array.any()
    assert not divide_without(LEFT_UPPER, left, collapsed_mm=12).lobes.array.any()
    found = divide_without(RIGHT_MIDDLE, crop_lung(scan, results, RIGHT))
    assert "horizontal" in found.doubt and set(np.unique(found.lobes.array)) == {0, RIGHT_LOWER}


def test_a_lung_of_two_lobes_gets_no_middle_one(left):
    hu, lobes, vessels = left
    assert "horizontal" in divide_lung(gather_evidence(hu, lobes > 0, vessels), RIGHT).doubt


def test_a_lung_is_cut_off_by_a_face_through_its_middle_and_not_through_its_tip(scan, left):
    hu, lobes, _ = left
    for stop, expected in ((-12, False), (len(lobes) // 2, True)):
        box = np.s_[:stop, :, :]
        assert is_cut_off(replace(scan, hu=hu.cropped(box)), lobes[box] > 0) is expected


@pytest.mark.guards("The lobes' accuracy on the scans that were kept aside")
def test_the_scans_that_were_kept_aside(analysed):
    distances_mm, hits = {}, {}
    for name in KEPT_ASIDE:
        maps = analysed(name)[1].maps
        distances_mm[name], hits[name] = score_lobes(name, maps["lobes"].volume, maps["lungs"].volume)
        is_found = np.isfinite(distances_mm[name])
        assert np.median(distances_mm[name][is_found]) < 2
        assert is_found.all() or {"no-right-lobes", "no-right-middle-lobe"} & codes_of(analysed(name)[1])
    assert np.median(np.concatenate([distances_mm[name] for name in THIN])) < 2
    assert np.concatenate([hits[name] for name in THIN]).mean() >= 0.9
    assert np.concatenate(list(hits.values())).mean() >= 0.88  # the points of one lung without lobes count as wrong


@pytest.mark.guards("The lobes' volumes on thick slices, in the scans that were kept aside")
@pytest.mark.parametrize("name", THIN)
def test_other_scans_at_3_mm_give_the_same_lobes_or_a_finding(analysed, name):
    scan, thin = analysed(name)
    thick = ltq.analyze(averaged_to(scan.hu, 3), steps="lobes")
    found = {row.region for row in thick.measures} & set(LOBES)
    assert found >= {"left_upper_lobe", "left_lower_lobe"}
    assert len(found) == 5 or {"no-right-lobes", "no-right-middle-lobe"} & codes_of(thick)
    for lobe in found:
        assert thick.measure("volume", lobe) == pytest.approx(thin.measure("volume", lobe), rel=0.05)


@pytest.mark.guards("The completeness of an erased fissure, in the scans that were kept aside")
@pytest.mark.parametrize("heights", [(0, 0.25), (0, 0.5), (0.5, 1), (0.75, 1)])
@pytest.mark.parametrize("name", THIN)
def test_completeness_falls_by_the_area_in_which_a_fissure_was_erased(analysed, name, heights):
    scan, results = analysed(name)
    hu, lobes, _ = crop_lung(scan, results, LEFT)
    shows = upright(results, "fissures")[bounding_box(upright(results, "lungs") == LEFT, 8)] > 0
    part = left_boundary(lobes, heights)
    erased = 100 * np.count_nonzero(part & shows) / np.count_nonzero(left_boundary(lobes))
    fall = results.measure("fissure_completeness", LEFT_OBLIQUE) - completeness_without(part, hu, lobes)
    assert fall == pytest.approx(erased, abs=10)


@pytest.mark.guards("That a simulated lobectomy or collapse gets no invented lobe")
@pytest.mark.parametrize("name", [*THIN, "QIN-LSC-0028", "LIDC-IDRI-0001"])
def test_no_lobe_is_invented_in_other_scans(analysed, name):
    for side in (RIGHT, LEFT):
        lung = crop_lung(*analysed(name), side)
        for lobe in np.unique(lung[1])[1:]:
            for collapsed_mm in (0, 12):
                found = divide_without(lobe, lung, collapsed_mm)
                assert found.doubt and (not found.lobes.array.any() or lobe == RIGHT_MIDDLE)
                assert set(np.unique(found.lobes.array)) <= {0, RIGHT_LOWER}


@pytest.mark.parametrize("is_removed", [True, False], ids=["removed", "airless"])
def test_a_lost_lobe_gets_a_finding_and_the_other_lung_keeps_its_lobes(analysed, is_removed):
    scan, whole = analysed("QIN-LSC-0028")
    lost = upright(whole, "lobes") == LEFT_LOWER
    hu, airless = scan.hu.with_array(scan.hu.array.copy()), binary_dilation(lost, scan.hu.geometry.spacing_mm, 2)
    hu.array[airless] = np.random.default_rng(0).normal(30, 15, np.count_nonzero(airless))
    mask = scan.hu.with_array(upright(whole, "lungs") * ~(lost & is_removed))
    results = ltq.analyze(hu, mask=mask, steps="lobes")
    assert "no-left-lobes" in codes_of(results)
    assert {row.region for row in results.measures} & set(LOBES) == set(LOBES[:3])


@pytest.mark.guards("The agreement of two kernels' lobes on slices of 5 mm")
def test_slices_of_5_mm_get_the_same_lobes_with_either_kernel_and_thicker_ones_none():
    series = sorted({path.parent for path in further_scan("Lung_Dx-A0001").rglob("*.dcm")})
    sharp, soft = (ltq.analyze(folder, steps="lobes") for folder in series)
    for lobe in LOBES:
        assert sharp.measure("volume", lobe) == pytest.approx(soft.measure("volume", lobe), rel=0.02)
    thicker = ltq.analyze(averaged_to(load_scan(series[1]).hu, 6), steps="lobes")
    assert "lobes-failed" in codes_of(thicker) and "lobes" not in thicker.maps
