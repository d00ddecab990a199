"""Short descriptions of a node's voxels and place, which change when those do, and not when a scene is reopened."""

import zlib
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from .placement import ijkToRas, latticeInWorld, toWorld

Digest = list[Any]
"""A text about the voxels, and points in the scene. It is JSON."""
LABELMAP = "Binary labelmap"
TOLERANCE_MM = 0.01
_known: dict[tuple[int, str], Any] = {}
"""By VTK's modification time, which no two objects share."""


def digestOf(node: Any, ignoring: Any = None) -> Digest:
    """Of a volume or a segmentation."""
    transform = toWorld(node, ignoring)
    if node.IsA("vtkMRMLSegmentationNode"):
        parts = _segments(node.GetSegmentation())
    elif (image := node.GetImageData()) is None:
        parts = []
    else:
        parts = [(str(_remembered(image, _checksum)), ijkToRas(node), image.GetDimensions())]
    count = 2 if len(parts) > 1 else 4
    points = [latticeInWorld(matrix, size, transform, count).round(4).tolist() for _, matrix, size in parts]
    return [str(zlib.crc32("\n".join(text for text, _, _ in parts).encode())), points]


def isSame(one: Digest | None, other: Digest | None) -> bool:
    if one is None or other is None:
        return one is other
    return one[0] == other[0] and bool(np.allclose(one[1], other[1], 0, TOLERANCE_MM))


def paintedNames(node: Any) -> list[str]:
    """The names of a segmentation's segments that are not empty."""
    return list(dict.fromkeys(text.rpartition(" ")[0] for text, _, _ in _segments(node.GetSegmentation())))


def segmentsOf(segmentation: Any) -> list[Any]:
    return [segmentation.GetNthSegment(index) for index in range(segmentation.GetNumberOfSegments())]


def voxelsOf(image: Any) -> np.ndarray:
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(*image.GetDimensions()[::-1], -1)


def layerMatrix(image: Any, corner: Any = (0, 0, 0)) -> np.ndarray:
    """From the array indices of a segmentation's layer, counted from a corner, to the segmentation's RAS."""
    toRas, shift = vtk.vtkMatrix4x4(), np.eye(4)
    image.GetImageToWorldMatrix(toRas)
    shift[:3, 3] = np.add(image.GetExtent()[::2], corner)
    return slicer.util.arrayFromVTKMatrix(toRas) @ shift


def _segments(segmentation: Any) -> list[tuple[str, np.ndarray, Any]]:
    """Each segment within its own box, since saving a scene regroups and crops the layers."""
    source, parts = segmentation.GetSourceRepresentationName(), []
    for segment in segmentsOf(segmentation):
        data = segment.GetRepresentation(source)
        if data is None or not data.GetNumberOfPoints():
            continue
        if source != LABELMAP:
            bounds, matrix = np.reshape(data.GetBounds(), (3, 2)), np.eye(4)
            matrix[:3, 3] = bounds[:, 0]
            parts.append((f"{segment.GetName()} {data.GetNumberOfPoints()}", matrix, np.ptp(bounds, axis=1) + 1))
        elif found := _remembered(data, _labelBoxes).get(segment.GetLabelValue()):
            checksum, corner, size = found
            parts.append((f"{segment.GetName()} {checksum}", layerMatrix(data, corner), size))
    return parts


def _remembered(image: Any, describe: Any) -> Any:
    key = image.GetMTime(), describe.__name__
    if key not in _known:
        _known[key] = describe(image)
    return _known[key]


def _checksum(image: Any) -> int:
    return zlib.crc32(voxelsOf(image).data)


def _labelBoxes(image: Any) -> dict[int, tuple[int, list[int], tuple[int, ...]]]:
    from scipy import ndimage

    labels, found = voxelsOf(image)[..., 0], {}
    for value, box in enumerate(ndimage.find_objects(labels.astype(np.uint16) if labels.itemsize > 2 else labels), 1):
        if box is not None:
            own = labels[box] == value
            found[value] = zlib.crc32(np.packbits(own).data), [side.start for side in box[::-1]], own.shape[::-1]
    return found
