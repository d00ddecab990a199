"""The lung window. It is set on a node of ours that shares the scan's voxels, so the scan keeps its own window."""

from typing import Any

import numpy as np
import slicer

from ..nodes.placement import ijkToRas
from ..scene.case import NAME, SOURCE, Case, nodeName, removeNode

LUNG_WINDOW = (1400.0, -500.0)
"""Width and level, as in Slicer's CT-Lung preset."""
WINDOWED = "lung_window"
INSTANCES = "DICOM.instanceUIDs"
"""The attribute by which Slicer finds a volume's DICOM files, and the patient's name for the corner of a view."""


def setWindow(volume: Any, width: float, level: float) -> None:
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(width, level)


def shownAs(scan: Any) -> Any:
    """The node that stands for a scan in the slice views."""
    case = Case.find(scan)
    return (case and case.chosen(WINDOWED)) or scan


def addWindowed(case: Case) -> None:
    node = slicer.vtkMRMLScalarVolumeNode()
    node.SetNodeReferenceID(SOURCE, case.scan.GetID())
    node.SetAttribute(NAME, WINDOWED)
    case.choose(WINDOWED, slicer.mrmlScene.AddNode(node))
    setWindow(node, LUNG_WINDOW[0], LUNG_WINDOW[1] - case.choices()["hu_offset"])
    _copy(case.scan, node)


def followScans() -> None:
    """Keep each windowed node like its scan, and remove it if that is gone.

    Call it from the event loop: a node's transform that is changed within its own event crashes Slicer.
    """
    for case in Case.all():
        if (node := case.chosen(WINDOWED)) is not None and not slicer.mrmlScene.IsBatchProcessing():
            removeNode(node) if case.scan is None else _copy(case.scan, node)


def _copy(scan: Any, node: Any) -> None:
    """Only what differs, so that this causes no further event."""
    node.SetName(nodeName(f"{scan.GetName()} (lung window)"))
    node.SetAttribute(INSTANCES, scan.GetAttribute(INSTANCES))
    if node.GetImageData() is not scan.GetImageData():
        node.SetAndObserveImageData(scan.GetImageData())
    if not np.array_equal(ijkToRas(node), ijkToRas(scan)):
        node.CopyOrientation(scan)
    parent = scan.GetParentTransformNode()  # GetTransformNodeID would mark the scan as modified
    if node.GetParentTransformNode() is not parent:
        node.SetAndObserveTransformNodeID(None if parent is None else parent.GetID())
