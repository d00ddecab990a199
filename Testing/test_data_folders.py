"""A missing data folder is said aloud, and an incomplete one fails."""

import os
import subprocess
import sys

import pytest

from Testing.support import data


@pytest.mark.parametrize("find", [data.shared, data.further_scan])
def test_an_absent_folder_skips_and_an_incomplete_one_fails(find, tmp_path, monkeypatch):
    def outcome():
        try:
            return find("scan")
        except (pytest.skip.Exception, pytest.fail.Exception) as error:
            return type(error)

    folder = tmp_path / "data"
    monkeypatch.setattr(data, "SHARED", folder)
    monkeypatch.delenv("LTQ_SHARED", raising=False)
    monkeypatch.delenv("LTQ_MORE_DATA", raising=False)
    assert outcome() is pytest.skip.Exception
    folder.mkdir()
    monkeypatch.setenv("LTQ_MORE_DATA", str(folder))
    assert outcome() is pytest.fail.Exception
    (folder / "scan").mkdir()
    assert outcome() is pytest.fail.Exception
    (folder / "scan" / "1.dcm").touch()
    assert outcome() == folder / "scan"


@pytest.mark.slow
def test_a_run_on_workers_ends_by_naming_the_unguarded_figures():
    command = [sys.executable, "-m", "pytest", "-n", "1", "Testing/real_ct/test_further_scans.py"]
    environment = os.environ | {"LTQ_MORE_DATA": ""}
    run = subprocess.run(command, cwd=data.CHECKOUT, env=environment, capture_output=True, text=True, check=True)
    ending = run.stdout.partition("UNGUARDED")[2]
    assert "- The subtype model's accuracy" in ending
    assert "needs emphysema-database; set LTQ_MORE_DATA" in ending
    assert "SKIPPED" not in ending
