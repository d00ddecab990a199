import json
import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.models.model_file import ModelFile
from LungTextureQuantLib.models.phenotypes import Components, moments_of
from LungTextureQuantLib.research.phenotypes import analysis as phenotypes
from LungTextureQuantLib.research.phenotypes.analysis import find_phenotypes
from LungTextureQuantLib.research.phenotypes.classifier import BOTH, COVARIATES, SCANS
from LungTextureQuantLib.research.phenotypes.results import GAIN
from Testing.support import sampled_batch
from Testing.support.cohorts import read_rows, write_rows
from Testing.support.sampled_batch import PAIR, SINGLE, made_up, write_case

ODD = r"$\frac <b>$"


def cohort(folder, count=12, names=SINGLE, others=()):
    """Odd subjects are ill. The others have a row in the table, and are for the test to write."""
    rng, rows = np.random.default_rng(0), []
    for number in range(count):
        write_case(folder / "batch", f"who{number}", made_up(rng, 2 * (number % 2), names))
        rows.append((f"who{number}", number % 2, number % 3, ("no", ODD)[number % 2], number // 2 % 2))
    rows += [(name, 1, 1, ODD, 1) for name in others]
    return folder / "batch", write_rows(folder / "table.csv", [("subject", "ill", "stage", "word", "site"), *rows])


def test_the_command_writes_its_folder_and_names_who_is_left_out(tmp_path, capsys):
    batch, table = cohort(tmp_path, names=PAIR, others=["unscanned", "=twice"])
    rng, out = np.random.default_rng(1), tmp_path / "out"
    for name in ("unlisted", "=twice/1", "=twice/2"):
        write_case(batch, name, made_up(rng, 2, PAIR))
    command = ["cohort", "phenotypes", str(batch), "--clinical", str(table), "--outcome", "Word", "--out", str(out)]
    assert main(command) == 0
    assert "not in the batch: unscanned" in capsys.readouterr().out
    assert {row["case"] for row in read_rows(out / "left_out.csv")} == {"unscanned", "unlisted"}

    rows, visits = read_rows(out / "predictions.csv"), read_rows(out / "scores.csv")[-2:]
    assert list(rows[0]) == ["subject", "outcome", "probability"]
    assert [(row["subject"], row["outcome"]) for row in rows[-3:]] == [("who10", "0"), ("who11", "1"), ("'=twice", "1")]
    assert visits[0]["fold"] == visits[1]["fold"]
    assert float(rows[-1]["probability"]) == pytest.approx(np.mean([float(row["probability"]) for row in visits]))
    auc = roc_auc_score([int(row["outcome"]) for row in rows], [float(row["probability"]) for row in rows])
    assert json.loads((out / "phenotypes.json").read_text())["auc"][SCANS]["value"] == auc > 0.9
    page, model = (out / "report.html").read_text(encoding="utf-8"), ModelFile.load(out / "model.npz")
    assert ODD not in page and str(tmp_path) not in page and "drawn on its mask" in page
    assert "who1" not in repr(model) and all(len(rows) not in array.shape for array in model.arrays.values())

    assert main(command) == 2
    assert "Give --overwrite" in capsys.readouterr().err
    (out / "score_maps/who3/mine.txt").touch()
    assert main([*command, "--overwrite"]) == 2
    assert "not results (score_maps)" in capsys.readouterr().err


def test_cases_that_cannot_be_compared_are_left_out_with_the_cause(tmp_path):
    rng, holed = np.random.default_rng(1), made_up(np.random.default_rng(2), 2, PAIR)
    holed[::2, 1] = np.nan
    cases = {
        "unsampled": (None, {}, "no multi-scale features"),
        "single": (made_up(rng), {}, "no registered expiration"),
        "failed": (made_up(rng), {"findings": ["motion-failed"]}, "its registration failed"),
        "coarse": (made_up(rng, 0, PAIR), {"pitch": 20.0}, "20 mm apart"),
        "slice": (made_up(rng, 0, PAIR), {"contiguous": False}, "discs"),
        "empty": (np.where(np.arange(len(PAIR)) == 2, np.nan, holed), {}, "under 10 points"),
        "copy": (holed, {"scan": "who0"}, "the same scan as who0"),
    }
    batch, table = cohort(tmp_path, names=PAIR, others=[*cases, "holed"])
    write_case(batch, "holed", holed, findings=["registration-doubtful", "partly-covered"])
    for name, (features, keywords, _) in cases.items():
        write_case(batch, name, features, **keywords)
    found = find_phenotypes(batch, table, "ill")
    reasons = dict(found.population.clinical.left_out)
    assert reasons.keys() == cases.keys() and all(cases[name][2] in reasons[name] for name in cases)
    assert (
        found.model.columns == PAIR and "shows: holed" in found.warnings[0] and "doubtful: holed" in found.warnings[1]
    )
    assert found.aucs[SCANS].value > 0.9


def test_with_few_pairs_everyone_is_described_by_the_inspiration(tmp_path):
    batch, table = cohort(tmp_path, others=["pair", "cut"])
    write_case(batch, "pair", made_up(np.random.default_rng(1), 2, PAIR))
    write_case(batch, "cut", made_up(np.random.default_rng(2), 2, PAIR), findings=["partly-covered"])
    found = find_phenotypes(batch, table, "ill")
    ((title, reason),) = found.population.clinical.left_out
    assert found.model.columns == SINGLE and title == "cut" and "without that expiration" in reason
    assert "features to 'pair'" in found.warnings[0]
    with pytest.raises(LungTextureQuantError, match=r"too few.*who0: no registered expiration"):
        find_phenotypes(batch, table, "ill", features="pair")


def test_four_subjects_in_a_class_give_an_answer_with_a_wide_interval(tmp_path):
    auc = find_phenotypes(*cohort(tmp_path, 8), "ill").aucs[SCANS]
    assert auc.value > 0.7 and auc.low < 0.6


def test_a_covariate_that_adjusts_nothing_is_named(tmp_path):
    batch, _ = cohort(tmp_path)
    rows = [(f"who{number}", number % 2, "Mine") for number in range(12)]
    table = write_rows(tmp_path / "alike.csv", [("subject", "ill", "scanner"), *rows])
    assert "Not adjusted for scanner" in find_phenotypes(batch, table, "ill", covariates="scanner").warnings[0]


def test_the_report_shows_the_scores_that_the_classifier_rests_on(tmp_path):
    rng, rows = np.random.default_rng(0), [(f"s{n}", n % 2) for n in range(20)]
    for name, ill in rows:  # five columns vary together in everyone, and the disease lies in the last
        features = made_up(rng)
        features[:, -1] = rng.normal(2 * ill, 1, len(features))
        write_case(tmp_path / "batch", name, features)
    table = write_rows(tmp_path / "table.csv", [("subject", "ill"), *rows])
    assert find_phenotypes(tmp_path / "batch", table, "ill").model.weightiest(1) == [1]


def test_what_cannot_be_answered_is_refused(tmp_path):
    batch, table = cohort(tmp_path)
    for message, outcome, keywords in (
        ("cannot be a covariate too", "ill", {"covariates": ["ILL"]}),
        ("covariates determine the outcome", "ill", {"covariates": "word"}),
        ("holds 3 values.*positive=", "stage", {}),
        ("and no 7", "stage", {"positive": "1,7"}),
        ("values of its own", "ill", {"positive": "1", "negative": "1"}),
        ("no column fev1", "fev1", {}),
        ("components= cannot be 0", "ill", {"components": 0}),
        ('Leave out features="pair"', "ill", {"features": "pair"}),
    ):
        with pytest.raises(LungTextureQuantError, match=message):
            find_phenotypes(batch, table, outcome, tmp_path / "out", **keywords)
    with pytest.raises(LungTextureQuantError, match="too few subjects: 3 are 2 and 8 are 0 or 1"):
        find_phenotypes(*cohort(tmp_path / "few", 11), "stage", positive="2")
    write_case(tmp_path / "bare", "who0", None)
    write_case(tmp_path / "bare", "who1", None)
    with pytest.raises(LungTextureQuantError, match="multiscale among its steps="):
        find_phenotypes(tmp_path / "bare", table, "ill", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_of_several_phenotypes_are_compared_on_components_from_the_other_folds(tmp_path, monkeypatch):
    given, original = [], phenotypes.cross_validate
    monkeypatch.setattr(phenotypes, "cross_validate", lambda *inputs: given.extend(inputs[0]) or original(*inputs))
    found = find_phenotypes(*cohort(tmp_path, 18), "stage", positive="2", negative="0", components=2)
    assert found.classes == ("0", "2") and len(found.population.clinical.left_out) == 6
    rows = [found.population.rows(case)[0] for case in found.population.clinical.cases]
    assert len(given) == 6
    for fold, profiles in enumerate(given):
        seen = np.vstack([own for own, its in zip(rows, found.folds, strict=True) if its != fold])
        np.testing.assert_allclose(profiles, list(map(Components.from_moments(moments_of(seen), 2).profile, rows)))


def test_a_site_that_shows_in_the_scans_is_not_credited_to_them(tmp_path):
    rng, rows = np.random.default_rng(0), [(f"s{n}", n % 2, n % 2 if n >= 12 else 1 - n % 2) for n in range(60)]
    for name, site, _ in rows:
        write_case(tmp_path / "batch", name, made_up(rng, 3 * site))
    table = write_rows(tmp_path / "table.csv", [("subject", "site", "ill"), *rows])
    fooled, adjusted = (find_phenotypes(tmp_path / "batch", table, "ill", covariates=own) for own in ([], ["site"]))
    assert fooled.discoveries >= 6 and fooled.aucs[SCANS].value > 0.7
    assert adjusted.discoveries == 0 and "not shown to add" in adjusted.warnings[0]
    assert min(adjusted.aucs[name].value for name in (BOTH, COVARIATES)) > 0.7 and adjusted.aucs[GAIN].value < 0.1
    by_site = adjusted.model.classifier.probability(adjusted.profiles).reshape(-1, 2).mean(axis=0)
    assert by_site == pytest.approx([0.5, 0.5], abs=0.05)


def test_memory_does_not_grow_with_the_population_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr(sampled_batch, "POINTS", np.zeros((4000, 3)))
    peaks = []
    for count in (10, 30):
        inputs = cohort(tmp_path / str(count), count)
        tracemalloc.start()
        find_phenotypes(*inputs, "ill")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.25 * 20 * 4000 * len(SINGLE) * 4
