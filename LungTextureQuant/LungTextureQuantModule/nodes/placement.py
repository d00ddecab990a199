"""Where a node's voxels lie in the scene."""

from typing import Any

import numpy as np
import slicer
import vtk

ROUNDING_MM = 0.1


def toWorld(node: Any, ignoring: Any = None) -> Any:
    """The node's parent transforms as one, up to the transform node ``ignoring``, if that is among them."""
    top = node.GetParentTransformNode()
    while top is not None and top is not ignoring:
        top = top.GetParentTransformNode()
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node.GetParentTransformNode(), top, transform)
    return transform


def linearMatrix(transform: Any) -> np.ndarray | None:
    """None for a warp.

    Slicer puts a DICOM series under a grid transform as soon as its rounded positions are a micrometre off a regular
    grid. One so slight counts for nothing: it would move no voxel, and be slow to apply.
    """
    parts, rest, linear = vtk.vtkCollection(), vtk.vtkGeneralTransform(), vtk.vtkTransform()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(parts, transform)
    rest.PostMultiply()
    for part in parts:
        if not part.IsA("vtkGridTransform") or _reachMm(part) > ROUNDING_MM:
            rest.Concatenate(part)
    isLinear = slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(rest, linear)
    return slicer.util.arrayFromVTKMatrix(linear.GetMatrix()) if isLinear else None


def _reachMm(grid: Any) -> float:
    grid.Update()
    stored = grid.GetDisplacementGrid().GetPointData().GetScalars().GetMaxNorm()
    return stored * abs(grid.GetDisplacementScale()) + abs(grid.GetDisplacementShift())


def ijkToRas(volumeNode: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def latticeInWorld(matrix: np.ndarray, size: Any, transform: Any, count: int) -> np.ndarray:
    """RAS points of a lattice from the first voxel to the last, with ``count`` points along each axis."""
    indices = np.indices((count,) * 3).reshape(3, -1).T / (count - 1) * (np.array(size) - 1)
    return np.array([transform.TransformPoint(point) for point in indices @ matrix[:3, :3].T + matrix[:3, 3]])
