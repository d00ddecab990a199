"""The overlays of an analysis that is still running. They go when it ends, and are never saved."""

import json
from pathlib import Path
from typing import Any

from LungTextureQuantLib.study import results_archive

from ..display.colours import colourClasses
from ..nodes.node_digests import Digest
from ..nodes.volumes import fillNode
from .case import EARLY, STAMP, Case, displayNodes
from .embedded_files import readMap

ABOUT = "LungTextureQuant.About"


def addEarlyMap(case: Case, folder: Path, about: dict[str, Any], stamp: Digest | None) -> None:
    """``about`` is the worker's event, and ``stamp`` that of the scan as it was given to the worker."""
    key = f"{EARLY}/{about['name']}"
    node = case.addResult("vtkMRMLLabelMapVolumeNode", about["name"], key)
    node.SetAttribute(ABOUT, json.dumps(about))
    node.SetAttribute(STAMP, json.dumps(stamp))
    fillNode(node, readMap(folder / results_archive.EARLY, about["name"]))
    colourClasses(case, node, about["name"], about, f"{key}/colours")
    for part in (node, *displayNodes(node), node.GetDisplayNode().GetColorNode()):
        part.SetSaveWithScene(False)


def earlyMaps(case: Case) -> dict[str, dict[str, Any]]:
    """By their names among the case's results: each one's ``title``, and the ``findings`` up to its step."""
    nodes = case.results().items()
    return {key: json.loads(node.GetAttribute(ABOUT)) for key, node in nodes if node.GetAttribute(ABOUT)}
