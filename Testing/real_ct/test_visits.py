"""Change between visits on real scans. All of it waits for the further scans, to keep the usual run short."""

import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.io.scans import load_scan
from Testing.support.breathing import simulate
from Testing.support.data import further_scan, shared
from Testing.support.visits import deepest_point, scale_tissue, score_map

pytestmark = [pytest.mark.real_ct, pytest.mark.guards("The figures of change between visits")]


@pytest.fixture(autouse=True)
def kernel_pair():
    """The sharp and the soft reconstruction of one acquisition."""
    return sorted({path.parent for path in further_scan("Lung_Dx-A0001").rglob("*.dcm")})


def test_a_smaller_breath_with_new_noise_is_no_change(common_steps, tmp_path):
    scan = shared("data/emphysema.nii.gz")
    results = ltq.compare(scan, simulate(scan, tmp_path, depth=0.25)[0], cache=common_steps)
    assert abs(results.change("pd15").change) <= 3
    assert abs(results.change("laa950_normalised").change) < 1
    assert results.facts["comparison"]["verdict"] == "no change"
    assert results.measure("change_stable") > 99


def test_the_loss_of_a_fifth_is_found_in_its_lobe(common_steps, tmp_path):
    scan = shared("data/emphysema.nii.gz")
    lungs = ltq.analyze(scan, steps="lungs", cache=common_steps).maps["lungs"].volume.turned_towards()
    thinner, planted = scale_tissue(load_scan(scan).hu, lungs, deepest_point(lungs, 1, 0.7), 30, 0.8)
    sitk.WriteImage(thinner.to_image(), str(tmp_path / "thinner.nrrd"))
    results = ltq.compare(scan, simulate(tmp_path / "thinner.nrrd", tmp_path, depth=0.25)[0], cache=common_steps)
    found, elsewhere = score_map(results.maps["change"].volume, planted, 2)
    assert found >= 60 and elsewhere < 3
    assert results.facts["comparison"]["verdict"] == "lost density"
    assert not results.change("change_lost", "left").is_real


def test_a_much_sharper_kernel_withholds_the_verdict(kernel_pair):
    results = ltq.compare(*kernel_pair[::-1], steps="density")
    assert results.facts["comparison"]["verdict"] == "withheld"
    assert abs(results.change("pd15").change) <= 3


def test_the_real_follow_up_of_one_lung_is_judged_without_pd15():
    folder = shared("data/landmark-pair")
    results = ltq.compare(folder / "baseline.mha", folder / "followup.mha", steps="density")
    assert results.facts["registration"]["verdict"] == "good"
    assert results.facts["comparison"]["verdict"] == "lost density"
    assert "pd15" not in {row.measure for row in results.changes}
