import shutil
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from LungTextureQuantLib import Cancelled, LungTextureQuantError, Results
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.cohort.finished_batch import FinishedCase, read_batch
from LungTextureQuantLib.models.model_file import ModelFile
from LungTextureQuantLib.models.patterns import PatternModel
from LungTextureQuantLib.study.phantom import EMPHYSEMA_CENTRE, TRAPPING_CENTRE
from LungTextureQuantLib.training import region_store
from LungTextureQuantLib.training.pattern_cases import case_channels, scan_digest
from LungTextureQuantLib.training.patterns import train_on_batch, train_patterns
from LungTextureQuantLib.training.region_store import sample_regions
from Testing.support.data import CHECKOUT
from Testing.support.phantoms import share
from Testing.support.planted_cohort import plant_cohort

pytestmark = pytest.mark.slow
SHORT = {"clusters": 6, "iterations": 60, "regions": 60, "hold_out": 0.5}
KILLED = """
import os, signal, sys, torch
from LungTextureQuantLib.training.patterns import train_on_batch
from LungTextureQuantLib.models import autoencoder_fitting

torch.set_num_threads({threads})
autoencoder_fitting.CHECKPOINT_SECONDS = 0
train_on_batch(*sys.argv[1:], **{options}, progress=lambda done, _: done > 0.6 and os.kill(os.getpid(), signal.SIGKILL))
"""


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def cohort(torch, tmp_path_factory):
    return plant_cohort(tmp_path_factory.mktemp("few"), subjects=4, steps="lungs", workers=1)


@pytest.fixture(scope="module")
def model_path(cohort, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "model.npz"
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SHORT.items()]
    assert main(["train", "patterns", str(cohort.batch), "--out", str(out), *options]) == 0
    return out


def test_the_model_knows_its_scans_and_names_nobody(cohort, model_path):
    assert sorted(path.name for path in model_path.parent.iterdir()) == ["model.npz", "model.npz.html"]
    model, cases = PatternModel(ModelFile.load(model_path)), read_batch(cohort.batch).cases
    seen = {(case.subject, scan_digest(case) in model.trained_on) for case in cases}
    assert sorted(is_seen for _, is_seen in seen) == [False, False, True, True]
    assert not model.with_jacobian
    with np.load(model_path) as archive:
        assert not any(word in str(list(archive.values())) for word in ("P0", cohort.batch.parent.name))
    page = model_path.with_name("model.npz.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    assert all((f"{subject}, visit" in page) != is_seen for subject, is_seen in seen)


def test_a_batch_applies_it_without_torch_as_the_library_does(cohort, model_path, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{CHECKOUT}")
    options = {"steps": "patterns", "models": [model_path], "workers": 1, "compare": False}
    assert not run_batch(cohort.table, tmp_path / "out", **options).failures
    model, cases = PatternModel(ModelFile.load(model_path)), read_batch(tmp_path / "out").cases
    histograms = np.array([[case.results().measure(f"pattern_0{n}") for n in range(1, 7)] for case in cases])
    found = model.apply(case_channels(cases[0], with_jacobian=False))
    np.testing.assert_allclose(histograms[0], found.histogram, atol=1e-3)
    assert found.density_hu[found.clusters <= 2].mean() < found.density_hu[found.clusters >= 5].mean() - 50
    assert np.corrcoef(histograms[:, 0], [row["emphysema"] for row in cohort.rows])[0, 1] > 0.7
    assert "pattern_06" in (tmp_path / "out" / "cohort.csv").read_text(encoding="utf-8")


def test_a_killed_training_carries_on_to_the_same_model(torch, cohort, model_path, tmp_path, monkeypatch):
    out, script = tmp_path / "model.npz", KILLED.format(threads=torch.get_num_threads(), options=SHORT)
    killed = subprocess.run([sys.executable, "-c", script, cohort.batch, out], cwd=CHECKOUT, check=False)
    assert killed.returncode == -signal.SIGKILL
    scratch, kept = (
        tmp_path / ".model.npz.training",
        shutil.copytree(tmp_path / ".model.npz.training", tmp_path / "kept"),
    )

    def starts_at(**changes):
        def stop(done, message):
            if message == "Training":
                raise Cancelled(str(done))

        with pytest.raises(Cancelled) as stopped:
            train_on_batch(cohort.batch, out, **SHORT | changes, progress=stop)
        return float(str(stopped.value))

    for changes in ({"iterations": 61}, {"clusters": 7}, {"seed": 1}, {"regions": 61}, {"hold_out": 0.25}):
        assert starts_at(**changes) == 0.25
    monkeypatch.delattr(region_store, "case_channels")  # the regions are all there
    assert starts_at() > 0.6
    (checkpoint,) = scratch.glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:9000])
    assert starts_at() == 0.25
    shutil.copy(kept / checkpoint.name, checkpoint)
    trained, _ = train_on_batch(cohort.batch, out, **SHORT)
    assert trained.model.fingerprint == ModelFile.load(model_path).fingerprint
    assert not scratch.exists()


def test_a_training_keeps_off_another_ones_work_and_a_file_that_came_meanwhile(cohort, tmp_path, capsys):
    out, refusals = tmp_path / "model.npz", []
    options = SHORT | {"iterations": 2, "regions": 5, "hold_out": 0.75}

    def meanwhile(done, message):
        if message == "Training" and not refusals:
            refusals.append(main(["train", "patterns", str(cohort.batch), "--clusters=4", "--out", str(out)]))
            out.write_text("mine")

    with pytest.raises(LungTextureQuantError, match="exists and is no model"):
        train_on_batch(cohort.batch, out, **options, progress=meanwhile)
    assert (refusals, out.read_text()) == ([2], "mine")
    said, scratch = capsys.readouterr().err, tmp_path / ".model.npz.training"
    assert "Another training is running" in said
    assert f"lungs stay in {scratch}" in said
    assert scratch.stat().st_mode & 0o077 == 0


def test_a_sliver_of_lung_is_left_out(cohort, tmp_path):
    case, other = read_batch(cohort.batch).cases[:2]
    results, case = Results.load(case.folder), replace(case, folder=tmp_path / "case")
    mask = results.maps["lungs"].volume.array
    mask[np.arange(len(mask)) != len(mask) // 2] = 0
    results.save(case.folder)
    store = sample_regions([case, other], False, tmp_path / "scratch", per_scan=2, skip_thin=True)
    assert (store.scans, store.too_thin) == ((scan_digest(other),), (case.title,))
    with pytest.raises(LungTextureQuantError, match="nowhere thick enough"):
        sample_regions([case], False, tmp_path / "scratch", per_scan=2, skip_thin=True)


def test_a_moved_scan_is_told_before_any_is_cut(cohort, tmp_path):
    cases = sorted(read_batch(cohort.batch).cases, key=scan_digest)
    cases[-1] = replace(cases[-1], source={"inspiration": str(tmp_path / "gone.nrrd")})
    with pytest.raises(LungTextureQuantError, match="cannot be read again"):
        sample_regions(cases, False, tmp_path, per_scan=2)
    assert not list(tmp_path.iterdir())


def test_regions_stay_on_disk(cohort, tmp_path):
    cases, peaks = read_batch(cohort.batch).cases, []
    for some in (cases[:1], cases[:5]):
        tracemalloc.start()
        store = sample_regions(some, False, tmp_path / str(len(some)), per_scan=400)
        store.draw(64, np.random.default_rng(0))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.5 * store.files[0].stat().st_size


def test_the_jacobian_sets_trapped_lung_apart(torch, phantom_results, phantom_files, tmp_path):
    phantom_results.save(tmp_path / "case")
    case = FinishedCase("A", "", "A", tmp_path / "case", {"inspiration": phantom_files[0]})
    trained = train_patterns(sample_regions([case], True, tmp_path / "scratch", per_scan=600), 16, iterations=150)
    found = PatternModel(trained.model).apply(case_channels(case, with_jacobian=True))
    trapped = [n for n in np.unique(found.clusters) if np.median(found.jacobian[found.clusters == n]) > 0.8]
    assert share(found.labels, TRAPPING_CENTRE, 15, *trapped) > 0.9
    assert share(found.labels, EMPHYSEMA_CENTRE, 15, *trapped) < 0.1
    assert share(found.labels, EMPHYSEMA_CENTRE, 15, 1, 2) > 0.9


def test_bad_requests_are_refused_and_leave_nothing(cohort, model_path, tmp_path, capsys):
    command = ["train", "patterns", str(cohort.batch), "--clusters", "8", "--out", str(tmp_path / "model")]
    for options, words in (
        (["--clusters", "1"], "Give 2 to 255"),
        (["--iterations", "0"], "at least 1 iteration"),
        (["--seed", "-1"], "--seed from 0"),
        (["--regions", "0"], "--regions cannot"),
        (["--regions", "1000000000000"], "GB free"),
        (["--channels", "both"], "no case of the batch has one"),
        (["--out", str(tmp_path / ("x" * 300))], "too long"),
        (["--out", str(model_path)], "already holds a model"),
        (["--out", str(cohort.table / "model")], "cannot be saved"),
    ):
        assert main([*command, *options]) == 2
        assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_without_torch_the_error_says_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["train", "patterns", str(tmp_path), "--clusters", "8", "--out", str(tmp_path / "model")]) == 2
    assert '".[learn]"' in capsys.readouterr().err
