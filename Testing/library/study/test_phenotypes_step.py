import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.outputs import LabelClass
from LungTextureQuantLib.models.phenotypes import Components, Logistic, PhenotypeModel, Sampling, moments_of
from LungTextureQuantLib.study.phantom import EMPHYSEMA_CENTRE
from LungTextureQuantLib.study.selection import load_models
from LungTextureQuantLib.study.steps import motion, phenotypes
from Testing.support.phantoms import ball, codes_of
from Testing.support.steps import run_step

CLASSES = LabelClass(1, "negative", "ill = no", "#000000"), LabelClass(2, "positive", "ill = <yes>", "#000000")


def model_of(column, folder, in_plane=False):
    """Its one score is a column's value over ten."""
    components = Components.from_moments(moments_of(np.array([[-10.0], [10.0]])))
    classifier = Logistic(np.zeros(2), np.full(2, 0.01), np.zeros(2), np.array(1.0))
    model = PhenotypeModel(Sampling((5.0, 10.0, 15.0), 10.0, in_plane), [column], components, classifier)
    model.to_file("Mine", "Made up.", CLASSES).save(folder / "model.npz")
    return [folder / "model.npz"]


def test_scores_lie_where_the_disease_is_however_the_scan_is_stored(phantom, tmp_path):
    scan = phantom.inspiration.turned_towards(-np.eye(3))
    results = ltq.analyze(scan, steps="phenotypes,report", models=model_of("laa950_10mm", tmp_path))
    scores, lungs = results.maps["phenotype_score_1"].volume, results.maps["lungs"].volume
    assert np.nanmedian(scores.array[ball(scores, EMPHYSEMA_CENTRE, 8)]) > 4 > 10 * np.nanmedian(scores.array)
    inside = lungs.resampled(scores.geometry, nearest=True, outside=0).array > 0
    assert np.isnan(scores.array[~inside]).all() and np.isfinite(scores.array[inside]).mean() > 0.99
    assert results.measure("phenotype_score_1_mean", "right") > 2 * results.measure("phenotype_score_1_mean", "left")
    assert "ill = &lt;yes&gt; is 0.73" in " ".join(results.pages["report"].split())
    assert "unlike-cohort" in codes_of(results)


@pytest.mark.parametrize("column", ["expiration_mean_10mm", "laa950_10mm"])
def test_a_pair_s_scores_do_not_depend_on_the_analysis_s_settings(phantom, phantom_results, tmp_path, column):
    sampled, models = phantom_results.arrays["multiscale"], load_models(model_of(column, tmp_path))
    expected = sampled["features"][:, sampled["names"].tolist().index(column)].mean() / 10
    for options in ({}, {"multiscale_pitch_mm": 30}):
        outputs = run_step(phenotypes.STEP, phantom, phantom_results, models["phenotypes"], options)
        assert outputs.measure("phenotype_score_1_mean") == pytest.approx(expected, rel=0.01)


def test_spaced_slices_each_get_their_own_scores(phantom, tmp_path):
    scan = phantom.inspiration.cropped(np.s_[30:80:8, :, :])
    results = ltq.analyze(scan, steps="phenotypes", models=model_of("laa950_10mm", tmp_path, in_plane=True))
    scores = results.maps["phenotype_score_1"].volume
    assert scores.geometry.spacing_mm[0] == 16 and np.isfinite(scores.array).any(axis=(1, 2)).all()
    assert np.nanmedian(scores.array[ball(scores, EMPHYSEMA_CENTRE, 12)]) > 3


@pytest.mark.parametrize(
    ("column", "in_plane", "slices", "message"),
    [
        ("expiration_mean_10mm", False, slice(None), "Give expiration="),
        ("laa950_10mm", True, slice(None), "single or spaced slices"),
        ("laa950_10mm", False, slice(50, 51), "contiguous slices"),
    ],
)
def test_a_model_for_other_scans_is_refused_before_any_step(phantom, tmp_path, column, in_plane, slices, message):
    scan, said = phantom.inspiration.cropped(np.s_[slices, :, :]), set()
    with pytest.raises(ltq.LungTextureQuantError, match=message):
        ltq.analyze(scan, models=model_of(column, tmp_path, in_plane), progress=lambda _, text: said.add(text))
    assert said <= {"Reading the inspiration"}


def test_a_failed_registration_withholds_what_rests_on_it(phantom, tmp_path, monkeypatch):
    def fail(*_):
        raise motion.StepFailed("It failed.")

    monkeypatch.setattr(motion, "register", fail)
    models = model_of("expiration_mean_10mm", tmp_path)
    results = ltq.analyze(phantom.inspiration, phantom.expiration, steps="phenotypes", models=models)
    assert "phenotypes" in results.record["skipped"] and "phenotype_score_1" not in results.maps
