"""Whatever replaces earlier outputs keeps the files that a user changed, and says where."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.models.model_file import ModelFile
from LungTextureQuantLib.research.folder import ResearchFolder
from LungTextureQuantLib.training.examples import Trained
from Testing.support.cohorts import write_slice

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "results"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_corrected_mask_is_used_in_place_and_outlives_later_runs(phantom, tmp_path, capsys):
    write_slice(phantom, 40, tmp_path / "scan.nrrd")
    out = tmp_path / "results"
    command = ["analyze", str(tmp_path / "scan.nrrd"), "--out", str(out), "--steps", "density", "--overwrite"]
    assert main(command) == 0
    automatic = ltq.Results.load(out).measure("volume")
    mask = sitk.ReadImage(out / "lungs.nrrd")
    mask[:, : mask.GetHeight() // 2, :] = 0
    sitk.WriteImage(mask, out / "lungs.nrrd")
    corrected = (out / "lungs.nrrd").read_bytes()
    assert main([*command, "--mask", str(out / "lungs.nrrd")]) == 0
    assert ltq.Results.load(out).measure("volume") < automatic
    assert f"(lungs.nrrd) is kept as {tmp_path / 'results.edited-1'}" in capsys.readouterr().err

    (out / "measures.csv").write_text("mine")
    assert main(command) == 0
    assert str(tmp_path / "results.edited-2") in capsys.readouterr().err
    assert main(command) == 0
    assert "kept" not in capsys.readouterr().err
    assert [contents(folder) for folder in sorted(tmp_path.glob("*.edited-*"))] == [
        {"lungs.nrrd": corrected},
        {"measures.csv": b"mine"},
    ]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("edited", [[], ["report.html"]])
def test_a_folder_of_the_first_format_keeps_its_edits_and_no_more(tmp_path, edited):
    out = shutil.copytree(STORED, tmp_path / "out")
    for name in edited:
        (out / name).write_text("mine")
    ltq.Results().save(out, overwrite=True)
    assert contents(tmp_path / "out.edited-1") == dict.fromkeys(edited, b"mine")


def test_an_edited_study_file_vouches_for_nothing(tmp_path, caplog):
    ltq.Results(record={"label": "ours"}).save(tmp_path / "out")
    study = tmp_path / "out" / "study.json"
    study.write_text(study.read_text().replace("ours", "mine"))
    before = contents(tmp_path / "out")
    ltq.Results().save(tmp_path / "out", overwrite=True)
    assert contents(tmp_path / "out.edited-1") == before
    assert str(tmp_path / "out.edited-1") in caplog.text


def test_an_export_keeps_its_edits_or_all_that_has_no_digest(tmp_path, capsys):
    out = tmp_path / "out"
    command = ["export", str(STORED), "--out", str(out), "--formats", "seg.nrrd", "--overwrite"]
    assert main(command) == 0
    (out / "lungs.seg.nrrd").write_text("mine")
    assert main(command) == 0
    assert contents(tmp_path / "out.edited-1") == {"lungs.seg.nrrd": b"mine"}
    assert str(tmp_path / "out.edited-1") in capsys.readouterr().err
    (out / "export.json").write_text(json.dumps({"files": list(contents(out))}))
    before = contents(out)
    assert main(command) == 0
    assert contents(tmp_path / "out.edited-2") == before


def test_a_cohort_analysis_keeps_edits_at_any_depth(tmp_path):
    def save():
        with ResearchFolder(tmp_path / "out", "factors", overwrite=True).saving("page", [], [], {}) as folder:
            (folder / "maps").mkdir()
            (folder / "maps" / "a.nrrd").write_text("ours")

    save()
    (tmp_path / "out" / "maps" / "a.nrrd").write_text("mine")
    save()
    save()
    assert [contents(folder) for folder in tmp_path.glob("*.edited-*")] == [{"maps/a.nrrd": b"mine"}]


def test_a_reproduction_keeps_an_edited_report(tmp_path, monkeypatch):
    monkeypatch.setattr("LungTextureQuantLib.io.emphysema_database.read_database", str)
    found = {"patch_accuracy": {}}, None
    monkeypatch.setattr("LungTextureQuantLib.training.reproduction.reproduce_emphysema", lambda *_: found)
    monkeypatch.setattr("LungTextureQuantLib.report.reproduction_page.reproduction_page", lambda *_: "ours")
    command = ["reproduce", "emphysema", "database", "--out", str(tmp_path / "out"), "--overwrite"]
    assert main(command) == 0
    (tmp_path / "out" / "report.html").write_text("mine")
    assert main(command) == 0
    assert contents(tmp_path / "out.edited-1") == {"report.html": b"mine"}


def test_a_training_keeps_a_changed_model_or_page(tmp_path, caplog):
    trained = Trained(ModelFile.bundled("tissue"), "<p>ours</p>")
    out = tmp_path / "mine.npz"
    page = tmp_path / "mine.npz.html"
    trained.save(out)
    trained.save(out)
    assert sorted(tmp_path.iterdir()) == [out, page]
    replace(trained.model, name="Renamed").save(out)
    trained.save(out)
    assert ModelFile.load(tmp_path / "mine.npz.edited-1" / out.name).name == "Renamed"
    for number, edit in enumerate([page.read_bytes().replace(b"ours", b"mine"), b"another page"], 2):
        page.write_bytes(edit)
        trained.save(out)
        assert contents(tmp_path / f"mine.npz.edited-{number}") == {page.name: edit}
        assert str(tmp_path / f"mine.npz.edited-{number}") in caplog.text
