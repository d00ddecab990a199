"""What killed runs leave behind."""

import subprocess
import sys

import pytest

from LungTextureQuantLib import LungTextureQuantError, Results
from LungTextureQuantLib.io import staging
from LungTextureQuantLib.models.model_file import ModelFile
from Testing.support.data import CHECKOUT

WRITER = """
import sys
from pathlib import Path
from LungTextureQuantLib.io.staging import open_stage

with open_stage(Path(sys.argv[1])) as stage:
    stage.partial.mkdir()
    (stage.partial / "lungs.nrrd").write_text("half")
    print(flush=True)
    input()
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", ["out", "another", "long" * 50])
def test_a_run_clears_what_a_killed_one_left_and_never_a_live_ones(tmp_path, name):
    command = [sys.executable, "-c", WRITER, tmp_path / name]
    with subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        Results().save(tmp_path / "out")
        assert [path.read_text() for path in tmp_path.glob(".*.partial/*")] == ["half"]
        writer.kill()
    Results().save(tmp_path / "out", overwrite=True)
    assert names_in(tmp_path) == ["out"]


def test_a_save_in_the_same_process_counts_as_live(tmp_path):
    with staging.open_stage(tmp_path / "out") as stage:
        stage.partial.mkdir()
        Results().save(tmp_path / "out")
        assert stage.partial.exists()
    assert names_in(tmp_path) == ["out"]


def test_another_machines_folder_is_cleared_only_by_a_run_to_the_same_place(tmp_path):
    for name in ("out", "another"):
        (tmp_path / f".{name}.0123456789ab.partial").mkdir()
    (tmp_path / ".out.mine.partial").mkdir()
    Results().save(tmp_path / "out")
    assert names_in(tmp_path) == [".another.0123456789ab.partial", ".out.mine.partial", "out"]


def test_a_half_written_model_is_cleared(tmp_path):
    (tmp_path / ".mine.npz.0123456789ab.partial").write_text("half")
    ModelFile.bundled("tissue").save(tmp_path / "mine.npz")
    assert names_in(tmp_path) == ["mine.npz"]


@pytest.fixture
def killed_while_replacing(tmp_path):
    Results(record={"label": "earlier"}).save(tmp_path / "out")
    (tmp_path / ".out.0123456789ab.partial").mkdir()
    (tmp_path / "out").rename(tmp_path / ".out.0123456789ab.replaced")


@pytest.mark.usefixtures("killed_while_replacing")
def test_the_only_copy_comes_back(tmp_path, caplog):
    Results().save(tmp_path / "another")
    with pytest.raises(LungTextureQuantError, match="already holds results"):
        Results().save(tmp_path / "out")
    assert Results.load(tmp_path / "out").record["label"] == "earlier"
    assert "back in place" in caplog.text
    assert names_in(tmp_path) == ["another", "out"]


@pytest.mark.usefixtures("killed_while_replacing")
def test_the_only_copy_is_kept_if_its_place_is_taken(tmp_path, caplog):
    (tmp_path / "out").mkdir()
    Results().save(tmp_path / "out")
    assert Results.load(tmp_path / "out.edited-1").record["label"] == "earlier"
    assert str(tmp_path / "out.edited-1") in caplog.text
    assert names_in(tmp_path) == ["out", "out.edited-1"]
