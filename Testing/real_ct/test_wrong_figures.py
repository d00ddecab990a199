"""The plausibility checks on real scans: each stops what it should, and no sound scan."""

import numpy as np
import pytest
from scipy import ndimage

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.filters import block_mean
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.data import further_scan, shared
from Testing.support.phantoms import codes_of, measures_of

pytestmark = pytest.mark.real_ct
FURTHER = ["LIDC-IDRI-0001", "LIDC-IDRI-0003", "LIDC-IDRI-0295", "LUNG1-001", "OSIC", "RICORD-001012"]
FURTHER += ["QIN-LSC-0003", "QIN-LSC-0014", "QIN-LSC-0028", "QIN-LSC-0064", "RIDER-1129164940"]


def coarse(source):
    """At about 2.5 × 1.4 × 1.4 mm, which keeps these tests quick."""
    hu = load_scan(source).hu
    factors = (max(round(2.5 / hu.geometry.spacing_mm[0]), 1), 2, 2)
    return block_mean(hu.array, factors).round(), hu.geometry.spacing_mm * factors


def analyze(hu, spacing, cache=None):
    grid = ltq.Geometry.upright(hu.shape, spacing, (1, 1, 1))
    return ltq.analyze(ltq.Volume(np.ascontiguousarray(hu), grid), steps="density", cache=cache)


@pytest.fixture(scope="module")
def emphysema(common_steps):
    hu, spacing = coarse(shared("data/emphysema.nii.gz"))
    return hu, spacing, analyze(hu, spacing, common_steps)


@pytest.mark.guards("Plausibility checks on the public scans")
@pytest.mark.parametrize("name", ["emphysema.nii.gz", *FURTHER])
def test_a_scan_passes_as_it_is_and_as_a_child_but_not_mirrored_or_turned(name, common_steps):
    hu, spacing = coarse(further_scan(name) if name in FURTHER else shared(f"data/{name}"))
    adult, child = analyze(hu, spacing, common_steps), analyze(hu, spacing / 2)
    assert "small-chest" in codes_of(child) - codes_of(adult)
    assert child.measure("volume") == pytest.approx(adult.measure("volume") / 8, rel=0.04)
    assert child.measure("awv") < 2.5
    assert ("lungs", "pd15") in measures_of(adult).keys() - measures_of(child).keys()
    for wrong, words in ((hu[:, :, ::-1], "heart and aorta on the right"), (np.rot90(hu, 1, (1, 2)), "on its side")):
        with pytest.raises(ltq.LungTextureQuantError, match=words):
            analyze(wrong, spacing)


def test_a_frame_and_a_blank_slice_change_no_figure(emphysema):
    hu, spacing, plain = emphysema
    framed = np.pad(hu, ((0, 0), (60, 60), (30, 30)))
    framed[70] = 0
    results = analyze(framed, spacing)
    assert codes_of(results) == {"damaged-slices"}
    for name in ("volume", "laa950", "pd15"):
        assert results.measure(name) == pytest.approx(plain.measure(name), rel=0.02)


def test_coronal_slices_that_are_labelled_axial(emphysema):
    hu, spacing, _ = emphysema
    with pytest.raises(ltq.LungTextureQuantError, match="trachea running between front and back"):
        analyze(hu.transpose(1, 0, 2)[:, ::-1], spacing[[1, 0, 2]])


@pytest.mark.parametrize("project", [ndimage.minimum_filter1d, ndimage.maximum_filter1d])
def test_slabs(emphysema, project):
    hu, spacing, _ = emphysema
    with pytest.raises(ltq.LungTextureQuantError, match="MIP and MinIP"):
        analyze(project(hu, 3, axis=0), spacing)


def test_a_simulated_expiration_of_emphysema_given_alone(emphysema, simulated_emphysema):
    assert "shallow-breath" in codes_of(analyze(*coarse(simulated_emphysema[0]))) - codes_of(emphysema[2])


def test_the_real_frame():
    results = ltq.analyze(further_scan("OSIC"), steps="lungs")
    assert results.measure("volume") == pytest.approx(4700, rel=0.03)


def test_a_frame_that_was_padded_is_removed_and_a_noisy_one_is_stopped(emphysema):
    hu, spacing, plain = emphysema
    hu = np.pad(hu, ((0, 0), (6, 6), (6, 6)), constant_values=-1000)
    hu = np.where(hu <= -1000, np.random.default_rng(0).normal(-995, 5, hu.shape).round(), hu)
    framed = np.where(np.hypot(*np.indices(hu.shape[1:]) - 133.5) > 133, 0, hu)
    padded = np.pad(framed, ((0, 0), (8, 8), (8, 8)), constant_values=-1024)
    assert analyze(padded, spacing).measure("volume") == pytest.approx(plain.measure("volume"), rel=0.01)
    with pytest.raises(ltq.LungTextureQuantError, match=r"air outside the body|any frame"):
        analyze(framed + np.random.default_rng(1).normal(0, 1, hu.shape), spacing)


def test_a_child_with_its_arms_at_its_sides(emphysema):
    hu, spacing, plain = emphysema
    hu = np.pad(hu, ((0, 0), (0, 0), (60, 60)), constant_values=-1000)
    y, x = np.indices(hu.shape[1:])
    arms = np.minimum(np.hypot(y - 140, x - 32), np.hypot(y - 140, x - hu.shape[2] + 33)) < 26
    hu[:, arms] = np.random.default_rng(0).normal(40, 10, (len(hu), arms.sum()))
    results = analyze(hu, 0.6 * spacing)
    assert "small-chest" in codes_of(results)
    assert results.measure("volume") == pytest.approx(0.6**3 * plain.measure("volume"), rel=0.04)


@pytest.mark.parametrize(("step", "side"), [(1, "right"), (-1, "left")])
def test_a_scan_that_is_cropped_to_one_lung(step, side):
    hu = load_scan(shared("data/landmark-pair/baseline.mha")).hu
    results = analyze(hu.array[:, :, ::step], hu.geometry.spacing_mm)
    assert "one-lung" in codes_of(results)
    assert results.measure("volume", side) == results.measure("volume")
