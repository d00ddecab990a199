import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from LungTextureQuantLib.cli.commands import analyze as analyze_command
from LungTextureQuantLib.cli.main import main
from Testing.support.data import CHECKOUT, PROGRAM
from Testing.support.recount import DEFAULT_FILES, read_measures


def test_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert {path.name for path in tmp_path.iterdir()} >= DEFAULT_FILES
    assert "Synthetic data" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert read_measures(tmp_path)["left", "prm_fsad"] > 3
    assert "Registering the expiration" in capsys.readouterr().err


def test_a_step_brings_what_it_needs_and_overwrite_replaces_all(phantom_files, tmp_path, capsys):
    command = ["analyze", phantom_files[0], "--out", str(tmp_path)]
    assert main([*command, "--steps", "tissue"]) == 0
    assert list(json.loads((tmp_path / "study.json").read_text())["seconds"]) == ["lungs", "regions", "tissue"]
    capsys.readouterr()
    assert main([*command, "--steps", "density"]) == 2
    assert capsys.readouterr().err.startswith("lungtexturequant: error:")  # before any progress
    assert main([*command, "--steps", "density", "--overwrite"]) == 0
    assert not (tmp_path / "tissue.nrrd").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps prm", "needs an expiration"),
        ("--steps magic", "Choose from lungs"),
        ("--accept all", "Choose from patient"),
        ("--expiration nowhere.nrrd", "does not exist"),
        ("--expiration-mask x", "--expiration"),
        ("--mask nowhere.nrrd", "no file"),
        ("--mask-labels 1=top", "not understood"),
        ("--model nowhere.npz", "no model file"),
        ("--spacing 0,1,1", "positive"),
        ("--spacing 700,700,1250", "millimetres"),
        ("--hu-offset -1024", "--hu-offset"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(phantom_files, tmp_path, capsys, options, message):
    assert main(["analyze", phantom_files[0], "--out", str(tmp_path / "out"), *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_log_that_cannot_take_a_sign_does_not_fail_the_command():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([*PROGRAM, "reproduce", "emphysema", "-h"], cwd=CHECKOUT, env=environment, capture_output=True)
    assert b"S?rensen" in run.stdout


def test_help_loads_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"], cwd=CHECKOUT, capture_output=True
    )
    assert b"analyze" in run.stdout
    assert b"numpy" not in run.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_run_leaves_nothing(phantom_files, tmp_path, name):
    command = [*PROGRAM, "analyze", phantom_files[0], "--out", tmp_path / "out"]
    heeding = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # nohup would hand down ignoring it
    with subprocess.Popen(command, cwd=CHECKOUT, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as process:
        next(line for line in process.stderr if "Finding the lungs" in line)
        process.send_signal(signal.Signals[name])
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_run_under_nohup_outlives_a_hang_up(tmp_path, monkeypatch, request):
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN)))
    monkeypatch.setattr(analyze_command, "demo", lambda **_: signal.raise_signal(signal.SIGHUP))
    assert main(["demo", "--out", str(tmp_path)]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_names_that_are_not_utf8_get_a_message(phantom_files, tmp_path):
    odd, out = tmp_path / os.fsdecode(b"caf\xe9.nrrd"), tmp_path / "out"
    odd.symlink_to(phantom_files[0])
    for words in (
        [odd, "--out", out],
        [phantom_files[0], "--out", odd.with_suffix("")],
        [odd, "--out", out, "--label", odd],
    ):
        run = subprocess.run([*PROGRAM, "analyze", *words], cwd=CHECKOUT, capture_output=True)
        assert (run.returncode, b"not valid UTF-8" in run.stderr) == (2, True)
