"""Cases that hang, and what a batch stores about cases that fail."""

import os
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.cohort import case_work
from LungTextureQuantLib.cohort.batch import run_batch
from Testing.support.cohorts import hanging_cohort, read_rows, write_rows
from Testing.support.dicom_files import save, slices_of

posix = pytest.mark.skipif(os.name != "posix", reason="needs named pipes")


@pytest.mark.usefixtures("shared_worker")
def test_no_file_of_a_batch_holds_a_uid_or_description(phantom, tmp_path, capsys):
    scan = phantom.inspiration.cropped(np.s_[40:41, :, :])
    for number in (1, 2):
        slices = slices_of(scan, SeriesInstanceUID=f"2.25.7654321{number}", SeriesDescription="Jane Roe")
        save(slices, tmp_path / "flat", f"{number}-{{}}.dcm")
    shutil.make_archive(tmp_path / "flat", "zip", tmp_path / "flat")
    rows = [("several", "flat", ""), ("zipped", "flat.zip", "")]
    rows += [("absent", "flat", "2.25.76543219"), ("good", "flat", "2.25.76543211")]
    table = write_rows(tmp_path / "table.csv", [("subject", "inspiration", "series"), *rows])
    out = tmp_path / "out"
    assert main(["batch", str(table), "--out", str(out), "--steps", "density", "--workers", "1"]) == 1
    shown = capsys.readouterr().err
    assert "2.25.76543212" in shown
    assert "Jane Roe" in shown
    causes = {row["subject"]: row["cause"] for row in read_rows(out / "failures.csv")}
    assert list(causes) == ["several", "zipped", "absent"]
    assert causes["zipped"].startswith(str(tmp_path / "flat.zip"))
    assert all("the column 'series'" in cause and "this case alone" in cause for cause in causes.values())
    for path in filter(os.path.isfile, out.rglob("*")):
        assert b"Jane Roe" not in path.read_bytes(), path
        assert b"2.25.7654321" not in path.read_bytes() or path.name == "sources.jsonl", path  # the table's own cells


def test_the_words_of_an_unexpected_error_are_private(monkeypatch):
    def fail(*_):
        raise ValueError("invalid value Jane Roe")

    monkeypatch.setattr(case_work, "_analysed", fail)
    outcome = case_work.work_on({}, None)
    assert outcome == {
        "failure": {"parts": ["The analysis stopped at an unexpected ValueError."], "private": "invalid value Jane Roe"}
    }


@pytest.mark.usefixtures("shared_worker")
def test_a_failure_names_the_column_and_leaves_the_path_as_it_is(phantom, tmp_path, capsys):
    scan = phantom.inspiration.cropped(np.s_[40:41, :, :])
    sitk.WriteImage(scan.with_array(scan.array + 1024).to_image(), tmp_path / "p01--insp.nrrd")
    table = write_rows(tmp_path / "table.csv", [("subject", "inspiration"), ("a", "p01--insp.nrrd")])
    out = tmp_path / "out"
    assert main(["batch", str(table), "--out", str(out), "--steps", "density", "--workers", "1"]) == 1
    (row,) = read_rows(out / "failures.csv")
    for cause in (row["cause"], capsys.readouterr().err, run_batch(table, out, steps="density").failures["a"]):
        assert f"The values of {tmp_path / 'p01--insp.nrrd'} (" in cause
        assert "Give -1024 in the column 'hu_offset'." in cause


@posix
@pytest.mark.usefixtures("shared_worker")
def test_a_pipe_is_refused_without_waiting(phantom, tmp_path):
    hanging_cohort(phantom, tmp_path)
    table = write_rows(tmp_path / "table.csv", [("subject", "inspiration"), ("a", "hangs.raw")])
    assert "is a pipe" in run_batch(table, tmp_path / "out", steps="density").failures["a"]


@posix
def test_a_case_that_hangs_is_named_and_stopped_and_the_batch_goes_on(phantom, tmp_path, capsys):
    table = hanging_cohort(phantom, tmp_path)
    table.write_text(table.read_text() + "next,hangs.mhd\n")
    command = ["batch", str(table), "--out", str(tmp_path / "out"), "--workers", "1", "--time-limit", "0.01"]
    assert main(command) == 1
    shown = capsys.readouterr().err
    assert shown.index("running hangs") < shown.index("running next")
    rows = read_rows(tmp_path / "out" / "failures.csv")
    assert [row["subject"] for row in rows] == ["hangs", "next"]
    assert all("time limit of 0.01 min" in row["cause"] for row in rows)
