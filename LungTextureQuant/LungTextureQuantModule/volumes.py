"""Between Slicer's volume nodes (RAS, index order x, y, z) and the library's volumes (LPS, z, y, x)."""

from typing import Any

import numpy as np
import slicer
import vtk

from LungTextureQuantLib import Geometry, LungTextureQuantError, Volume

SWAP_RAS_AND_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def volumeFromNode(node: Any) -> Volume:
    """The scan as the slice views show it, with any parent transform applied. The node is not changed."""
    if node is None or not node.IsA("vtkMRMLScalarVolumeNode") or node.GetImageData() is None:
        raise LungTextureQuantError("That is no volume with voxels. Choose a loaded CT scan.")
    return _asStored(node) if node.GetParentTransformNode() is None else _hardened(node)


def fillNode(node: Any, volume: Volume) -> None:
    ijkToLps = np.eye(4)
    ijkToLps[:3] = np.column_stack([*volume.geometry.steps_mm[::-1], volume.geometry.origin_mm])
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(SWAP_RAS_AND_LPS @ ijkToLps))
    slicer.util.updateVolumeFromArray(node, volume.array)


def _asStored(node: Any) -> Volume:
    ijkToRas = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijkToRas)
    ijkToLps = SWAP_RAS_AND_LPS @ slicer.util.arrayFromVTKMatrix(ijkToRas)
    array = slicer.util.arrayFromVolume(node).copy()
    return Volume(array, Geometry(array.shape[:3], ijkToLps[:3, 3], ijkToLps[:3, 2::-1].T))


def _hardened(node: Any) -> Volume:
    """The copy is a label map, which Slicer resamples without averaging, so the scan keeps its own HU and noise."""
    stored = _asStored(node)
    lowest = np.float32(np.nanmin(stored.array))
    copy = slicer.vtkMRMLLabelMapVolumeNode()
    copy.SetHideFromEditors(True)
    slicer.mrmlScene.AddNode(copy)
    try:
        fillNode(copy, stored.with_array(stored.array.astype(np.float32) - lowest))  # new voxels will be zero
        copy.SetAndObserveTransformNodeID(node.GetTransformNodeID())
        copy.HardenTransform()
        moved = _asStored(copy)
    finally:
        slicer.mrmlScene.RemoveNode(copy)
    return moved.with_array(moved.array + lowest)
