"""A program with one small kernel of its own, in a package of our name."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from LungTextureQuantLib.core import compiled

PROGRAM = """
from LungTextureQuantLib.core.compiled import report_compilation
from LungTextureQuantLib.core.small import twice

with report_compilation(lambda done, message: print(message)) as progress:
    progress(0, "Doubling")
    print(twice(21))
    progress(1, "Done")
"""
FIRST, LATER = ["Doubling", f"Doubling ({compiled.COMPILING})", "42", "Done"], ["Doubling", "42", "Done"]


@pytest.fixture
def core(tmp_path):
    core = tmp_path / "LungTextureQuantLib" / "core"
    core.mkdir(parents=True)
    (core.parent / "__init__.py").touch()
    for name in ("compiled.py", "progress.py"):
        shutil.copy(Path(compiled.__file__).with_name(name), core)
    (core / "small.py").write_text("from .compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n")
    return core


def printed(folder, cache):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(cache)
    run = subprocess.run([sys.executable, "-c", PROGRAM], cwd=folder, env=environment, capture_output=True, text=True)
    assert not run.stderr
    return run.stdout.splitlines()


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder as Linux does")
def test_only_the_first_run_compiles_and_says_so_though_the_install_folder_is_read_only(core, tmp_path):
    (core / "__pycache__").touch()  # a file in its place stops even root
    assert printed(tmp_path, tmp_path / "cache") == FIRST
    assert printed(tmp_path, tmp_path / "cache") == LATER
    assert printed(tmp_path, core / "__pycache__" / "nowhere") == FIRST
