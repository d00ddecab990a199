"""Registration and gas trapping on real lungs. The expirations are simulated."""

import re

import numpy as np
import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.breathing import accuracy, breathe_out, simulate, with_noise, with_sharp_kernel
from Testing.support.data import further_scan, shared
from Testing.support.phantoms import codes_of

pytestmark = pytest.mark.real_ct


@pytest.fixture(scope="module")
def emphysema():
    return load_scan(shared("data/emphysema.nii.gz")).hu


@pytest.fixture(scope="module")
def smooth(emphysema, simulated_emphysema, common_steps):
    """The expiration, its truth and the pair's results."""
    path, truth = simulated_emphysema
    expiration = load_scan(path).hu
    return expiration, truth, ltq.analyze(emphysema, expiration, steps="prm", cache=common_steps)


@pytest.mark.guards("The registration's mean error on a real pair's landmarks")
@pytest.mark.parametrize(("limits_hu", "most_mm"), [((-3000, 3000), 1.35), ((-960, -200), 1.5)])
def test_the_landmark_pair_as_it_is_and_clipped(tmp_path, limits_hu, most_mm):
    folder, command = shared("data/landmark-pair"), ["register", "--out", str(tmp_path / "out")]
    for role, name in (("fixed", "baseline"), ("moving", "followup")):
        sitk.WriteImage(
            sitk.Clamp(sitk.ReadImage(str(folder / f"{name}.mha")), sitk.sitkInt16, *limits_hu),
            str(tmp_path / f"{name}.nii"),
        )
        command += [f"--{role}-mask", str(folder / f"{name}_mask.mha")]
    assert main([*command, str(tmp_path / "baseline.nii"), str(tmp_path / "followup.nii")]) == 0
    maps, landmarks = (
        ltq.Results.load(tmp_path / "out").maps,
        np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1),
    )
    assert accuracy(maps["displacement"].volume, landmarks)["error_mm"] <= most_mm
    assert accuracy(maps["inverse_displacement"].volume, np.roll(landmarks, 3, axis=1))["error_mm"] <= most_mm + 0.05


@pytest.mark.guards("The registration's accuracy on simulated expirations")
def test_smooth_motion_in_emphysema(smooth):
    _, truth, results = smooth
    found, quality = accuracy(results.maps["displacement"].volume, truth), results.facts["registration"]
    assert found["error_mm"] < 0.18
    assert found["jacobian_r"] > 0.975
    assert found["jacobian_error"] < 0.014
    assert (quality["verdict"], quality["folded_share"]) == ("good", 0)
    assert quality["inverse_error_mm"] < 0.05


@pytest.mark.guards("The registration's accuracy on simulated expirations")
def test_a_lung_that_halves_and_slides_in_a_noisy_scan_that_misses_its_bases(emphysema, smooth, common_steps):
    breath = breathe_out(emphysema, smooth[2].maps["lungs"].volume.array > 0, cut_off_mm=50)
    results = ltq.analyze(emphysema, breath.expiration, steps="prm", cache=common_steps)
    found, quality = accuracy(results.maps["displacement"].volume, breath.truth), results.facts["registration"]
    assert found["error_mm"] < 0.6
    assert found["jacobian_error"] < 0.04
    assert (quality["verdict"], quality["folded_share"]) == ("good", 0)
    assert "partly-covered" in codes_of(results)
    lungs, classes = (results.maps[name].volume.array > 0 for name in ("lungs", "prm"))
    bottom = np.flatnonzero(lungs.any(axis=(1, 2)))[0]
    assert not classes[: bottom + 15].any()
    assert results.measure("volume_ratio") == pytest.approx(1 / np.mean(1 / breath.truth[:, 6]), abs=0.03)


@pytest.mark.guards("PRM's sensitivity to noise and kernel")
@pytest.mark.parametrize(
    "changes",
    [(with_noise, with_noise), (with_sharp_kernel, None), (None, with_sharp_kernel)],
    ids=["noise", "sharp-in", "sharp-out"],
)
def test_neither_noise_nor_a_sharp_kernel_makes_disease(emphysema, smooth, common_steps, changes):
    expiration, _, plain = smooth
    changed = ltq.analyze(
        *(change(hu) if change else hu for change, hu in zip(changes, (emphysema, expiration), strict=True)),
        steps="prm",
        cache=common_steps,
    )
    for form in ("prm", "prm_fraction"):
        for name in ("normal", "fsad", "emphysema", "other"):
            assert changed.measure(f"{form}_{name}") == pytest.approx(plain.measure(f"{form}_{name}"), abs=2)


@pytest.mark.guards("PRM's sensitivity to noise and kernel")
def test_severe_emphysema_with_unlike_kernels_says_how_wrong_its_air_fractions_can_be(tmp_path, common_steps):
    scan = further_scan("QIN-LSC-0003")
    hu, expiration = load_scan(scan).hu, simulate(scan, tmp_path)[0]
    plain, sharp = (
        ltq.analyze(own, expiration, steps="prm", cache=common_steps) for own in (hu, with_sharp_kernel(hu))
    )
    assert "air-fraction-uncertain" not in codes_of(plain)
    (message,) = (finding.message for finding in sharp.findings if finding.code == "air-fraction-uncertain")
    stated = int(re.search(r"(\d+) points", message)[1])
    assert stated <= 12
    for name in ("normal", "fsad", "emphysema"):
        assert sharp.measure(f"prm_{name}") == pytest.approx(plain.measure(f"prm_{name}"), abs=2)
        measure = f"prm_fraction_{name}"
        assert sharp.measure(measure) == pytest.approx(plain.measure(measure), abs=stated + 1)


def test_another_persons_lungs_do_not_register(emphysema, simulated, common_steps):
    results = ltq.analyze(emphysema, simulated / "expiration.nrrd", steps="prm", accept="swapped", cache=common_steps)
    assert "motion-failed" in codes_of(results)
    assert not {"prm", "jacobian"} & set(results.maps)
