"""The module runs from the tree that CMake installs, so these tests cover the package too."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from Testing.support.data import CHECKOUT

PROBE = "import vtk, PySide6.QtWidgets; w = vtk.vtkRenderWindow(); w.SetOffScreenRendering(1); w.Render()"


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    require(shutil.which("cmake") and shutil.which("c++"), "CMake and a C++ compiler")
    folder = tmp_path_factory.mktemp("extension")
    configure = ["-S", CHECKOUT, "-B", folder / "build", f"-DSlicer_DIR={CHECKOUT / 'Testing' / 'standin'}"]
    for arguments in (configure, ["--build", folder / "build"], ["--install", folder / "build", "--prefix", folder]):
        subprocess.run(["cmake", *arguments], check=True, capture_output=True)
    return folder / "qt-scripted-modules"


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    require(os.name == "posix" and all(map(importlib.util.find_spec, ("slicer", "PySide6"))), "the slicer-test extra")
    require(subprocess.run([sys.executable, "-c", PROBE], capture_output=True).returncode == 0, "EGL or OSMesa")
    from Testing.standin.application import Application

    return Application(tmp_path_factory.mktemp("slicer"))


@pytest.fixture(scope="session")
def module(app, installed):
    from Testing.standin.application import load_module

    return load_module(installed / "LungTextureQuant.py")


@pytest.fixture
def session(app, module):
    from Testing.module.session import Session

    opened = Session(app, module)
    yield opened
    opened.close()
