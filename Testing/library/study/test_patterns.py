"""The step, with models whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.io.export import export_results
from LungTextureQuantLib.models.model_file import ModelFile
from LungTextureQuantLib.study.phantom import DENSE_CENTRE, EMPHYSEMA_CENTRE, TRAPPING_CENTRE
from LungTextureQuantLib.study.step import StepFailed
from LungTextureQuantLib.study.steps import STEPS, patterns
from Testing.support.cohorts import write_slice
from Testing.support.patterns import level_model
from Testing.support.phantoms import codes_of, points_of, share
from Testing.support.steps import run_step

MIRROR = np.array([-1, 1, 1])


def saved(model, folder):
    model.save(folder / "model.npz")
    return [folder / "model.npz"]


def step_after(results, phantom, model, **maps):
    return run_step(patterns.STEP, phantom, replace(results, maps=results.maps | maps), model)


def test_the_map_lies_on_the_files_own_grid_and_reaches_report_and_export(phantom, tmp_path):
    scan = phantom.inspiration.turned_towards(np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]))
    results = ltq.analyze(scan, steps="patterns,report", models=saved(level_model(), tmp_path))
    labels = results.maps["patterns"].volume
    assert labels.geometry.agrees_with(scan.geometry)
    np.testing.assert_array_equal(labels.array > 0, results.maps["lungs"].volume.array > 0)
    assert share(labels, EMPHYSEMA_CENTRE, 15, 1) > 0.95
    assert share(labels, MIRROR * EMPHYSEMA_CENTRE, 25, 2) > 0.95
    assert share(labels, DENSE_CENTRE, 7, 3) > 0.9
    assert np.linalg.norm(points_of(labels)[labels.array == 3].mean(axis=0) - DENSE_CENTRE) < 5
    histogram = [results.measure(f"pattern_0{number}") for number in (1, 2, 3)]
    np.testing.assert_allclose(histogram, [100 * share(labels, 0, 999, number) for number in (1, 2, 3)], atol=1e-3)
    assert results.measure("pattern_01", "right") > 5 > results.measure("pattern_01", "left")
    assert "patterns-foreign" not in codes_of(results)
    assert "Pattern 1 (−950 HU)" in results.pages["report"]
    assert "&lt;Levels&gt;" in results.pages["report"]
    results.save(tmp_path / "results")
    assert {"patterns.nii.gz", "patterns.seg.nrrd"} <= set(export_results(tmp_path / "results", tmp_path / "export"))


def test_the_jacobian_finds_the_trapped_lung_where_both_scans_show_it(phantom, phantom_results):
    covered = phantom_results.maps["covered"]
    below = covered.volume.with_array(covered.volume.array * (points_of(covered.volume)[..., 2] < 40))
    outputs = step_after(phantom_results, phantom, level_model((0.65, 1.0), 2), covered=replace(covered, volume=below))
    labels = outputs.maps["patterns"].volume
    np.testing.assert_array_equal(labels.set_into(below.geometry).array > 0, below.array > 0)
    assert share(labels, TRAPPING_CENTRE, 15, 2) > 0.9 > 0.1 > share(labels, MIRROR * TRAPPING_CENTRE, 15, 2)
    assert outputs.measure("pattern_01") + outputs.measure("pattern_02") == pytest.approx(100, abs=1e-3)


def test_lung_unlike_the_training_is_told_and_a_sliver_is_withheld(phantom, phantom_results):
    assert codes_of(step_after(phantom_results, phantom, level_model(seen_hu=(-1000, -900)))) == {"patterns-foreign"}
    lungs = phantom_results.maps["lungs"]
    sliver = lungs.volume.with_array(lungs.volume.array * (np.abs(points_of(lungs.volume)[..., 2]) < 3))
    with pytest.raises(StepFailed, match="nowhere thick enough"):
        step_after(phantom_results, phantom, level_model(), lungs=replace(lungs, volume=sliver))


@pytest.mark.slow
def test_only_a_model_with_the_jacobian_rests_on_the_registration(phantom, tmp_path, monkeypatch):
    def fail(context, progress):
        raise StepFailed("The registration failed.")

    monkeypatch.setitem(STEPS, "motion", replace(STEPS["motion"], run=fail))
    pair, models = (phantom.inspiration, phantom.expiration), saved(level_model((0.65, 1.0), 2), tmp_path)
    results = ltq.analyze(*pair, steps="patterns", models=models)
    assert "patterns" not in results.maps
    assert results.record["skipped"]["patterns"] == "It needs the step motion."
    results = ltq.analyze(*pair, steps="patterns", models=saved(level_model(), tmp_path))
    assert (
        list(results.record["seconds"])
        == results.record["settings"]["steps"]
        == ["lungs", "regions", "pairing", "patterns"]
    )


@pytest.mark.parametrize("steps", [None, "patterns"])
def test_unsuitable_scans_are_refused_before_the_work(phantom, tmp_path, steps):
    with pytest.raises(ltq.LungTextureQuantError, match="trained with expirations, and needs one"):
        ltq.analyze("never read", steps=steps, models=saved(level_model((0.65, 1.0), 2), tmp_path))
    for part in (np.s_[50:51, :, :], np.s_[::5, :, :]):
        with pytest.raises(ltq.LungTextureQuantError, match="needs contiguous slices"):
            ltq.analyze(phantom.inspiration.cropped(part), steps=steps, models=saved(level_model(), tmp_path))


@pytest.mark.slow
def test_a_batch_keeps_the_other_results_of_cases_that_the_model_cannot_take(phantom, phantom_files, tmp_path):
    write_slice(phantom, 50, tmp_path / "slice.nrrd")
    rows = ["subject,inspiration,expiration", "alone,slice.nrrd,", f"pair,{phantom_files[0]},{phantom_files[1]}"]
    table, models = tmp_path / "table.csv", saved(level_model((0.65, 1.0), 2), tmp_path)
    table.write_text("\n".join(rows[:2]))
    with pytest.raises(ltq.LungTextureQuantError, match="trained with expirations"):
        run_batch(table, tmp_path / "out", models=models)
    assert not (tmp_path / "out").exists()
    table.write_text("\n".join(rows))
    outcome = run_batch(table, tmp_path / "out", steps="density,patterns", models=models, only=["alone"], workers=1)
    assert outcome == (1, 0, {})
    results = ltq.Results.load(tmp_path / "out" / "alone")
    assert list(results.record["outputs"]) == ["lungs", "regions", "density"]
    assert "model-unsuited" in codes_of(results)
    models = saved(level_model(), tmp_path)
    results = ltq.analyze(tmp_path / "slice.nrrd", steps="patterns,report", models=models, skip_unsuited_models=True)
    assert "is not applied. It needs contiguous slices" in results.pages["report"]


def test_a_collapsed_lung_does_not_get_the_other_lungs_patterns(phantom, phantom_results):
    lungs = phantom_results.maps["lungs"]
    x, _, z = np.moveaxis(points_of(lungs.volume), -1, 0)
    kept = lungs.volume.with_array(lungs.volume.array * ((x < 0) | ((x > 50) & (np.abs(z) < 3))))
    outputs = step_after(phantom_results, phantom, level_model(), lungs=replace(lungs, volume=kept))
    assert kept.array[x > 0].any()
    labels = outputs.maps["patterns"].volume.set_into(kept.geometry).array
    np.testing.assert_array_equal(labels > 0, (kept.array > 0) & (x < 0))
    assert outputs.arrays["patterns"]["histogram"].sum() == pytest.approx(100)


def test_a_damaged_model_is_refused_before_the_work(tmp_path):
    model = level_model()
    changes = [{"encoder.weights0": np.ones((5, 1))}, {"encoder.bias4": np.full(3, np.nan)}, {"ranges": np.ones(3)}]
    for broken in (
        *(replace(model, arrays=model.arrays | change) for change in changes),
        replace(model, arrays={}),
        replace(model, classes=model.classes[:2]),
    ):
        with pytest.raises(ltq.LungTextureQuantError, match="damaged or is no pattern model"):
            ltq.analyze("never read", models=saved(broken, tmp_path))
    (path,) = saved(model, tmp_path)
    assert ModelFile.load(path).fingerprint == model.fingerprint
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ltq.LungTextureQuantError, match="is damaged"):
        ltq.analyze("never read", models=[path])
