"""Airless lung, fluid and bullae. Of the scans here, only LIDC-IDRI-0028 was used to fit the lung-space network."""

import re

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.filters import binary_dilation
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan, shared
from Testing.support.phantoms import codes_of
from Testing.support.planted_disease import CONSOLIDATIONS, Patient, segment

pytestmark = pytest.mark.real_ct
SET_ASIDE = ("LIDC-IDRI-0003", "QIN-LSC-0028", "RIDER-1129164940")


@pytest.fixture(scope="module")
def fitted():
    return Patient(shared("data/emphysema.nii.gz"))


def reported_ml(findings, code, side):
    texts = " ".join(text for own, text, *_ in findings if own == code)
    return sum(map(float, re.findall(rf"(\d+) mL on the {side}", texts)))


def test_a_lung_without_opacities_keeps_its_mask(fitted):
    lungs = segment(fitted.scan)
    assert np.count_nonzero(lungs.sides != fitted.sides) < 0.001 * np.count_nonzero(fitted.sides)
    assert not lungs.concerns


def test_a_consolidated_lobe_is_lung_and_is_reported(fitted):
    lobe = fitted.region("lower lobe", 1)
    results = ltq.analyze(fitted.filled(lobe, 35).hu, steps="lungs")
    inside, spilt = fitted.score(results.maps["lungs"].volume.array, lobe, 1)
    assert inside > 0.85
    assert spilt < 0.15
    assert "airless-lung" in codes_of(results)


def test_an_effusion_stays_outside_and_is_reported_with_its_volume_and_side(fitted):
    fluid = fitted.region("large effusion", 2)
    lungs = segment(fitted.filled(fluid, 10, keeps_vessels=False))
    assert np.mean(lungs.sides[fluid] > 0) < 0.15
    volume_ml = np.count_nonzero(fluid) * fitted.volume.geometry.voxel_ml
    assert reported_ml(lungs.concerns, "pleural-fluid", "left") == pytest.approx(volume_ml, rel=0.25)
    assert reported_ml(lungs.concerns, "pleural-fluid", "right") == 0


def test_a_side_without_air_never_becomes_lung(fitted):
    space = binary_dilation(fitted.sides == 2, fitted.spacing, 2) & (fitted.sides != 1) & ~fitted.airways
    sides = segment(fitted.filled(space, 45)).sides
    assert np.mean(sides[space] > 0) < 0.02


@pytest.mark.parametrize("slices", [np.s_[50:70], np.s_[::4], np.s_[::8]], ids=["short", "spaced", "far apart"])
def test_nothing_is_added_to_a_short_stack_or_to_spaced_slices(fitted, slices):
    scan = load_scan(fitted.filled(fitted.region("dorsal", 1), 35).hu.cropped((slices, np.s_[:], np.s_[:])))
    assert not (segment(scan).sides > segment(scan, use_network=False).sides).any()


@pytest.mark.guards("Planted consolidation inside the lung mask, on scans that were set aside")
@pytest.mark.parametrize("name", SET_ASIDE)
def test_planted_consolidation_in_other_scans(name):
    patient = Patient(further_scan(name), seed=1)
    scores = []
    for index, shape in enumerate(CONSOLIDATIONS):
        side = 1 + (index + SET_ASIDE.index(name)) % 2
        region = patient.region(shape, side)
        lungs = segment(patient.filled(region, 35))
        scores.append(patient.score(lungs.sides, region, side))
        assert lungs.concerns
    inside, spilt = np.transpose(scores)
    assert inside.min() > 0.85
    assert spilt.max() < 0.15


@pytest.mark.guards("Planted effusions outside the lung mask, on scans that were set aside")
@pytest.mark.parametrize("name", SET_ASIDE)
def test_planted_effusions_in_other_scans(name):
    patient = Patient(further_scan(name), seed=1)
    for shape, side, side_name in (("small effusion", 1, "right"), ("large effusion", 2, "left")):
        fluid = patient.region(shape, side)
        lungs = segment(patient.filled(fluid, 10, keeps_vessels=False))
        volume_ml = np.count_nonzero(fluid) * patient.volume.geometry.voxel_ml
        assert np.mean(lungs.sides[fluid] > 0) < 0.05
        assert reported_ml(lungs.concerns, "pleural-fluid", side_name) == pytest.approx(volume_ml, rel=0.3)


@pytest.mark.parametrize("name", SET_ASIDE)
def test_neither_fat_nor_abdomen_is_added_to_other_scans(name):
    patient = Patient(further_scan(name))
    lungs = segment(patient.scan)
    assert np.count_nonzero(lungs.sides != patient.sides) < 0.005 * np.count_nonzero(patient.sides)


def test_real_consolidation_is_added_and_reported():
    lungs = segment(load_scan(further_scan("RICORD-001012")))
    assert 150 < reported_ml(lungs.concerns, "airless-lung", "right") < 300
    assert reported_ml(lungs.concerns, "airless-lung", "left") == 0  # the aorta winds into that lung


def test_a_real_effusion_stays_outside_and_is_reported():
    """A crescent of water's density behind the left lower lobe (model-labelled)."""
    lungs = segment(load_scan(further_scan("LUNG1-001")))
    assert 80 < reported_ml(lungs.concerns, "pleural-fluid", "left") < 200
    assert reported_ml(lungs.concerns, "pleural-fluid", "right") == 0


def test_real_bullae_in_spaced_slices_are_lung():
    scan = load_scan(further_scan("OSIC"))
    lungs = segment(scan)
    assert lungs.pleural_air_ml == 0
    assert [concern.code for concern in lungs.concerns] == ["subpleural-air"]
    assert np.count_nonzero((lungs.sides == 1)[22] & (scan.hu.array[22] < -950)) > 1500
