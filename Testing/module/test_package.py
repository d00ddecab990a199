import subprocess
import sys

import pytest

from Testing.support.data import CHECKOUT

pytestmark = pytest.mark.slicer


def test_cmake_installs_the_library_models_and_resources(installed):
    kinds = {".py", ".html", ".npz", ".txt", ".ui", ".svg"}
    sources = [path for top in ("LungTextureQuantLib", "Resources") for path in (CHECKOUT / top).rglob("*")]
    wanted = [path.relative_to(CHECKOUT) for path in sources if path.suffix in kinds]
    assert len(wanted) > 50
    assert [path for path in wanted if not (installed / path).is_file()] == []
    assert [path.name for path in installed.glob("*.py")] == ["LungTextureQuant.py"]


def test_opening_the_module_in_a_checkout_imports_nothing_that_slicer_lacks(app, tmp_path):
    script = f"""
import sys
from pathlib import Path
from Testing.standin.application import Application, load_module, open_widget
Application(Path({str(tmp_path)!r}))
sys.path.remove("")
before = set(sys.modules)
open_widget(load_module(Path("LungTextureQuant/LungTextureQuant.py").resolve()))
print(sorted({{"numba", "sklearn", "matplotlib", "jinja2", "tqdm"}} & set(sys.modules) - before))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True)
    assert run.stdout.strip() == "[]", run.stderr
