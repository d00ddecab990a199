import threading
from dataclasses import replace

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core import threads
from LungTextureQuantLib.core.outputs import Outputs
from LungTextureQuantLib.core.roles import EXPIRATION
from LungTextureQuantLib.core.scan import Acquisition, Identity
from LungTextureQuantLib.io.scans import WithHeader, load_scan
from LungTextureQuantLib.study.anatomy_maps import anatomy_map
from LungTextureQuantLib.study.context import UndeclaredInput
from LungTextureQuantLib.study.phantom import make_phantom
from LungTextureQuantLib.study.step import Step, StepFailed
from LungTextureQuantLib.study.step_cache import StepCache
from LungTextureQuantLib.study.steps import STEPS
from Testing.support.phantoms import measures_of


@pytest.fixture(scope="module")
def small():
    return make_phantom((3.0, 2.0, 2.0))


@pytest.fixture
def ran(monkeypatch):
    """The names of the steps that really run, one at a time."""
    monkeypatch.setattr(threads, "MAX_SIDE_BY_SIDE_VOXELS", 0)
    names = []
    for step in list(STEPS.values()):

        def run(context, progress, step=step):
            names.append(context.role.prefixed(step.name))
            return step.run(context, progress)

        monkeypatch.setitem(STEPS, step.name, replace(step, run=run))
    return names


def test_a_step_prepares_while_it_waits_for_another(small, monkeypatch):
    monkeypatch.setattr(threads, "THREADS", 2)
    regions, seen, has_prepared = STEPS["regions"], [], threading.Event()

    def prepare(context, _):
        seen.append((context.lung.any(), context.outputs_of("regions").maps))
        has_prepared.set()
        raise ValueError("This must not end the analysis.")

    def wait_and_run(context, progress):
        has_prepared.wait(60)
        return regions.run(context, progress)

    monkeypatch.setitem(STEPS, "regions", replace(regions, run=wait_and_run))
    monkeypatch.setitem(STEPS, "density", replace(STEPS["density"], prepare=prepare))
    assert "laa" in ltq.analyze(small.inspiration, steps="density").maps
    assert seen == [(True, {})]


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
    assert ran == ["lungs", "regions", "density", "multiscale"]
    assert len(list(tmp_path.iterdir())) == 4


def test_an_expiration_reruns_nothing_of_the_inspiration(small, ran, tmp_path):
    def analyze(*expiration, **changes):
        ran.clear()
        steps = "density,subtypes,tissue"
        return ltq.analyze(small.inspiration, *expiration, steps=steps, cache=StepCache(tmp_path), **changes)

    alone = analyze().record["fingerprints"]
    pair = analyze(small.expiration)
    of_expiration = ["expiration_lungs", "expiration_regions", "pairing", "expiration_density"]
    assert ran == of_expiration
    mask = pair.maps["expiration_lungs"].volume
    for changes in (
        {"expiration_mask": mask, "mask_labels": "lungmask"},
        {"expiration_hu_offset": 2, "accept": "dates"},
    ):
        corrected = analyze(small.expiration, **changes).record["fingerprints"]
        assert ran == of_expiration
        assert {name: corrected[name] for name in alone} == alone
        assert corrected["expiration_lungs"] != pair.record["fingerprints"]["expiration_lungs"]


def test_a_reused_step_stops_again_when_its_check_is_no_longer_accepted(small, tmp_path):
    mirrored = small.inspiration.with_array(small.inspiration.array[:, :, ::-1].copy())
    ltq.analyze(mirrored, steps="lungs", accept="orientation", cache=StepCache(tmp_path))
    with pytest.raises(ltq.LungTextureQuantError, match="heart and aorta"):
        ltq.analyze(mirrored, steps="lungs", cache=StepCache(tmp_path))


def with_step(monkeypatch, step, before):
    names = [name for name in STEPS if name != step.name]
    names.insert(names.index(before), step.name)
    steps = STEPS | {step.name: step}
    for name in names:
        monkeypatch.delitem(STEPS, name, raising=False)
        monkeypatch.setitem(STEPS, name, steps[name])


@pytest.fixture
def steps_restored():
    """With their order, which monkeypatch does not keep."""
    before = dict(STEPS)
    yield
    STEPS.clear()
    STEPS.update(before)


def halve_into_lobes(context, progress):
    sides = context.volume("lungs", "lungs").array
    is_upper = (np.arange(len(sides)) > len(sides) // 2)[:, None, None]
    lobes = np.select([sides == 1, sides == 2], [np.where(is_upper, 1, 3), np.where(is_upper, 4, 5)]).astype(np.uint8)
    return Outputs(maps={"lobes": anatomy_map("lobes", context.scan, lobes)})


def test_a_step_that_adds_lobes_gives_lobe_rows_with_a_warm_cache(steps_restored, small, monkeypatch, tmp_path):
    def analyze():
        return ltq.analyze(small.inspiration, small.expiration, cache=StepCache(tmp_path))

    monkeypatch.delitem(STEPS, "lobes")  # which finds none in the phantom
    before = analyze()
    lobes = Step(name="lobes", title="Lobes", activity="Finding lobes", run=halve_into_lobes, needs=("lungs",))
    with_step(monkeypatch, lobes, before="regions")
    after = analyze()
    regional = {row.measure for row in before.measures if row.region == "right"}
    assert {"volume", "laa950", "rca_normal", "srp_normal", "tissue_dense", "jacobian_median", "prm_fsad"} <= regional
    assert {row.measure for row in after.measures if row.region == "right_upper_lobe"} == regional
    changed = {measure for (_, measure), _ in measures_of(before).items() - measures_of(after).items()}
    assert {measure.partition("_")[0] for measure in changed} <= {"rca", "srp", "cle"}  # fissures count as pleura
    assert "srp_paraseptal" in changed
    assert "Right upper lobe" in after.pages["report"]
    assert after.record["fingerprints"]["lungs"] == before.record["fingerprints"]["lungs"]


@pytest.mark.parametrize(
    "read",
    [
        lambda context: context.outputs_of("density"),
        lambda context: context.outputs_of("lungs", EXPIRATION),
        lambda context: context.regions,
        lambda context: context.setting("multiscale_pitch_mm"),
        lambda context: context.setting("reference_volume"),
    ],
    ids=["step", "other scan", "regions", "option", "setting"],
)
def test_reading_what_is_not_declared_raises(small, monkeypatch, read):
    step = replace(STEPS["tissue"], needs=("lungs",), run=lambda context, progress: read(context))
    monkeypatch.setitem(STEPS, "tissue", step)
    with pytest.raises(UndeclaredInput):
        ltq.analyze(small.inspiration, small.expiration, steps="density,tissue")


def test_a_scan_input_is_the_same_as_its_keywords(small):
    shifted = small.expiration.with_array(small.expiration.array + 1024)
    by_keywords = ltq.analyze(small.inspiration, shifted, mask=small.lungs, expiration_hu_offset=-1024, steps="lungs")
    scans = ltq.ScanInput(small.inspiration, mask=small.lungs), ltq.ScanInput(shifted, hu_offset=-1024)
    results = ltq.analyze(*scans, steps="lungs")
    assert (results.measures, results.record["fingerprints"]) == (
        by_keywords.measures,
        by_keywords.record["fingerprints"],
    )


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
        return Outputs(pages={"report": str(context.whole_run.findings)})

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
