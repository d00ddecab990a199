"""The application around the real MRML scene: ``slicer.app``, module logics and scripted-module base classes."""

import importlib.util
import os
import shlex
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk

from . import widgets
from .pythonqt import application, qt
from .slice_view import SliceView

LOGICS = {"Colors": "vtkSlicerColorLogic", "Volumes": "vtkSlicerVolumesLogic", "Tables": "vtkSlicerTablesLogic"}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    pass


class ModuleDescription:
    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title")


class Application:
    """There can be one in a process, as it sets itself up in the ``slicer`` package."""

    applicationName = "Slicer"

    def __init__(self, folder):
        self.temporaryPath = str(folder / "temporary")
        Path(self.temporaryPath).mkdir()
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(scene)
        self._logic.SetTemporaryPath(str(folder))
        self._logic.SetSliceLogics(vtk.vtkCollection())
        self._remote = slicer.vtkMRMLRemoteIOLogic()  # reading a scene needs its cache manager
        self._remote.GetCacheManager().SetRemoteCacheDirectory(str(folder / "cache"))
        self._remote.SetMRMLScene(scene)
        self._remote.AddDataIOToScene()
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        slicer.modules = SimpleNamespace(**{name.lower(): self._module(name) for name in LOGICS})
        self.view = SliceView(self._logic, "Red", "Axial")
        slicer.app, qt.QUiLoader = self, widgets.QUiLoader
        bases = sys.modules["slicer.ScriptedLoadableModule"] = ModuleType("slicer.ScriptedLoadableModule")
        for base in (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleLogic):
            setattr(bases, base.__name__, base)
        _add_launcher(folder)

    def _module(self, name):
        logic = getattr(slicer, LOGICS[name])()
        logic.SetMRMLApplicationLogic(self._logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.SetModuleLogic(name, logic)
        return SimpleNamespace(logic=lambda: logic)

    def layoutManager(self):
        return SimpleNamespace(mrmlSliceLogics=self._logic.GetSliceLogics)

    def processEvents(self):
        application.processEvents()

    def testingEnabled(self):
        return True


def load_module(path):
    """As Slicer does: with the file's folder, and no other, added to the import path."""
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    getattr(module, path.stem)(ModuleDescription())
    return module


def open_widget(module):
    host = widgets.qMRMLWidget()
    host.setLayout(qt.QVBoxLayout())
    widget = getattr(module, f"{module.__name__}Widget")(host)
    widget.setup()
    host.show()
    return widget


def _add_launcher(folder):
    """Like Slicer's, this launcher stays between the caller and Python, so killing it would not end a worker."""
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    launcher.chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{folder}"
