from dataclasses import replace

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.outputs import Outputs
from LungTextureQuantLib.core.scan import Acquisition, Identity
from LungTextureQuantLib.io.scans import WithHeader, load_scan
from LungTextureQuantLib.study.phantom import make_phantom
from LungTextureQuantLib.study.step import StepFailed
from LungTextureQuantLib.study.step_cache import StepCache
from LungTextureQuantLib.study.steps import STEPS


@pytest.fixture(scope="module")
def small():
    return make_phantom((3.0, 2.0, 2.0))


@pytest.fixture
def ran(monkeypatch):
    """The names of the steps that really run."""
    names = []
    for step in list(STEPS.values()):

        def run(context, progress, step=step):
            names.append(step.name)
            return step.run(context, progress)

        monkeypatch.setitem(STEPS, step.name, replace(step, run=run))
    return names


def test_a_step_is_reused_until_its_own_inputs_change(small, ran, tmp_path):
    def analyze(**changes):
        ran.clear()
        cache = StepCache(tmp_path)
        results = ltq.analyze(small.inspiration, steps="density,multiscale", cache=cache, **changes)
        cache.discard_unused()
        return results

    first, second = analyze(), analyze()
    assert ran == []
    assert (second.measures, second.findings, second.facts) == (first.measures, first.findings, first.facts)
    assert np.array_equal(second.maps["lungs"].volume.array, first.maps["lungs"].volume.array)

    options = {"multiscale_radii_mm": "12, 6", "multiscale_pitch_mm": "20"}
    coarse = analyze(options=options)
    assert ran == ["multiscale"]
    assert coarse.record["settings"]["options"] == {"multiscale_radii_mm": "6,12", "multiscale_pitch_mm": 20.0}
    assert {name.rpartition("_")[2] for name in coarse.arrays["multiscale"]["names"]} == {"6mm", "12mm"}
    assert len(coarse.arrays["multiscale"]["points"]) < len(first.arrays["multiscale"]["points"]) / 4

    (tmp_path / coarse.record["fingerprints"]["density"] / "measures.csv").unlink()
    assert analyze(options=options).measures == first.measures
    assert ran == ["density"]
    analyze(mask=small.lungs)
    assert ran == ["lungs", "density", "multiscale"]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_reused_step_does_not_slip_past_the_pair_checks(small, tmp_path):
    def analyze(patient):
        first = replace(load_scan(small.inspiration), identity=Identity("A"))
        second = WithHeader(small.expiration, Acquisition(), Identity(patient))
        return ltq.analyze(first, second, steps="lungs", cache=StepCache(tmp_path))

    analyze("A")
    with pytest.raises(ltq.LungTextureQuantError, match="different patient ids"):
        analyze("B")


def test_a_reused_report_never_hides_a_withheld_step(small, monkeypatch, tmp_path):
    def withhold(context, progress):
        raise StepFailed("It went wrong.")

    def list_findings(context, progress):
        return Outputs(pages={"report": str(context.results.findings)})

    monkeypatch.setitem(STEPS, "tissue", replace(STEPS["tissue"], run=withhold))
    monkeypatch.setitem(STEPS, "report", replace(STEPS["report"], run=list_findings))
    for steps in ("report", "tissue,report", "tissue,report"):
        page = ltq.analyze(small.inspiration, steps=steps, cache=StepCache(tmp_path)).pages["report"]
        assert ("It went wrong." in page) == ("tissue" in steps)


def test_a_loaded_scan_keeps_its_header_and_can_still_be_corrected(small):
    scan = replace(load_scan(small.inspiration), acquisition=Acquisition(kernel="B31f"))
    assert load_scan(scan, role="expiration").hu is scan.hu
    shifted = load_scan(scan, hu_offset=10)
    assert shifted.acquisition.kernel == "B31f"
    assert np.array_equal(shifted.hu.array, scan.hu.array + 10)
