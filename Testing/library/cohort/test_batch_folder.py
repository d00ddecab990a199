"""What a resumed batch keeps of a user's changes."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.cli.worker_tasks import TASKS
from LungTextureQuantLib.cohort import case_marks
from LungTextureQuantLib.io.manifest import OWN_DIGEST, digest_file
from Testing.support.cohorts import read_rows, slice_cohort

pytestmark = pytest.mark.usefixtures("shared_worker")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def resume(phantom, tmp_path, out, capsys):
    """Runs a finished batch of the cases a and b again, and gives what it printed."""
    table = slice_cohort(phantom, tmp_path, "ab")

    def run(steps="density"):
        main(["batch", str(table), "--out", str(out), "--steps", steps, "--workers", "1"])
        return "".join(capsys.readouterr())

    assert "2 analysed" in run()
    return run


def damage(path):
    """One bit, under the same size and date."""
    stat = path.stat()
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    return data


@pytest.mark.parametrize("name", ["lungs.nrrd", "measures.csv", "study.json"])
def test_a_file_damaged_at_the_same_size_is_redone_and_kept(resume, out, name):
    data = damage(out / "a" / name)
    said = resume()
    assert "1 analysed, 1 finished earlier, 0 failed" in said
    (kept,) = (out / ".batch" / "edited").iterdir()
    assert (kept / name).read_bytes() == data
    assert f"({name}) is kept as {kept}" in said
    assert ltq.Results.load(out / "a").maps["lungs"].volume.array.any()


def test_resuming_reads_only_results_that_were_touched(resume, out, monkeypatch):
    read = []
    monkeypatch.setattr(case_marks, "find_edits", lambda folder, _: read.append(folder.name) or [])
    os.utime(out / "b" / "lungs.nrrd", (0, 0))
    for _ in range(2):
        assert "0 analysed, 2 finished earlier" in resume()
    assert read == ["b"]


def test_untouched_results_are_replaced_without_a_word(resume, out):
    said = resume("lungs")
    assert "2 analysed" in said
    assert "kept" not in said
    assert not list(out.rglob("*edited*"))


def test_an_edit_to_results_that_were_set_aside_is_kept(resume, out, tmp_path):
    (tmp_path / "0.nrrd").rename(tmp_path / "away")
    resume()
    data = damage(out / ".batch" / "outdated" / "a" / "lungs.nrrd")
    (tmp_path / "away").rename(tmp_path / "0.nrrd")
    said = resume()
    (kept,) = out.glob(".batch/edited/*/lungs.nrrd")
    assert kept.read_bytes() == data
    assert str(kept.parent) in said


@pytest.mark.parametrize("name", ["cohort.csv", "failures.csv", "cohort.html"])
def test_each_edit_of_a_cohort_file_is_kept(resume, out, name):
    path = out / name
    written = path.read_bytes()
    edits = {path.with_stem(f"{path.stem}.edited-{n}"): written.replace(b"\n", b",mine %d\n" % n) for n in (1, 2)}
    for place, edit in edits.items():
        path.write_bytes(edit)
        assert f"is kept as {place}" in resume()
        assert path.read_bytes() == written
    assert "kept" not in resume()
    assert {place: place.read_bytes() for place in out.glob("*.edited-*")} == edits


def test_the_panel_is_told_what_was_kept(resume, out, tmp_path):
    (out / "cohort.csv").write_text("mine")
    outcome = TASKS["batch"](tmp_path, None, table=tmp_path / "table.csv", out=out, steps="density", workers=1)
    (notice,) = outcome["notices"]
    assert notice.endswith(str(out / "cohort.edited-1.csv"))


def test_a_ledger_without_stamps_and_digests_resumes(resume, out):
    """The first format has one table, with the sizes of the maps."""
    with closing(sqlite3.connect(out / ".batch" / "ledger.sqlite", isolation_level=None)) as ledger:
        ledger.executescript("DROP TABLE stamps; DROP TABLE cohort_files")
        for name in "ab":
            study = json.loads((out / name / "study.json").read_text())
            del study[OWN_DIGEST]
            (out / name / "study.json").write_text(json.dumps(study))
            files = {path.name: path.stat().st_size for path in (out / name).iterdir()}
            files |= {file: digest_file(out / name / file) for file in ("study.json", "measures.csv")}
            ledger.execute("UPDATE cases SET files=? WHERE name=?", [json.dumps(files), name])
    damage(out / "b" / "lungs.nrrd")
    (out / "cohort.csv").write_text("mine")
    shutil.copy(out / "cohort.csv", out / "failures.csv")
    said = resume()
    assert "1 analysed, 1 finished earlier" in said
    for name in ("cohort", "failures"):
        kept = out / ".batch" / "edited" / f"{name}.edited-1.csv"
        assert kept.read_text() == "mine"
        assert str(kept) in said
    assert len(read_rows(out / "cohort.csv")) == 2
