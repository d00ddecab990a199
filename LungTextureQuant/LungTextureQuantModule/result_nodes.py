"""A scan's results in the scene: label maps with colours and legends, and a table."""

import json
from typing import Any

import slicer
import vtk

from LungTextureQuantLib import Results
from LungTextureQuantLib.core.outputs import Map

from .volumes import fillNode

SOURCE = "LungTextureQuantSource"
"""Each result node refers to its inspiration by this role, which a saved scene keeps."""
NAME, TITLE, NOTES = (f"LungTextureQuant.{key}" for key in ("Name", "Title", "Notes"))
TABLE = "measures"
OVERLAY_OPACITY = 0.4


def addResults(results: Results, inspiration: Any) -> None:
    """Put results into the scene, in place of the scan's earlier ones."""
    for node in _nodesOf(inspiration):
        _remove(node)
    for name, item in results.maps.items():
        if item.overlay:
            _addOverlay(name, item, inspiration)
    _addTable(results, inspiration)


def resultNodes(inspiration: Any) -> dict[str, Any]:
    """A scan's label maps by their names in a results folder, and its table as ``measures``."""
    return {node.GetAttribute(NAME): node for node in _nodesOf(inspiration) if node.GetAttribute(NAME)}


def notesOf(table: Any) -> list[str]:
    """The quality findings, and why steps gave no results."""
    return json.loads(table.GetAttribute(NOTES))


def showOverlay(inspiration: Any, overlay: Any) -> None:
    """Show a label map, or none, over its own scan."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    isNew = any(view.GetBackgroundVolumeID() != inspiration.GetID() for view in views)
    slicer.util.setSliceViewerLayers(background=inspiration, label=overlay, labelOpacity=OVERLAY_OPACITY, fit=isNew)
    for node in resultNodes(inspiration).values():
        if node.IsA("vtkMRMLLabelMapVolumeNode"):
            slicer.modules.colors.logic().GetColorLegendDisplayNode(node).SetVisibility(node is overlay)


def hideStrayOverlay(view: Any) -> None:
    """Take an overlay out of a slice view that shows another scan than the overlay's own."""
    overlay = slicer.mrmlScene.GetNodeByID(view.GetLabelVolumeID()) if view.GetLabelVolumeID() else None
    if (
        overlay is not None
        and overlay.GetAttribute(NAME)
        and view.GetBackgroundVolumeID()
        not in (
            None,
            overlay.GetNodeReferenceID(SOURCE),
        )
    ):
        view.SetLabelVolumeID(None)


def _nodesOf(inspiration: Any) -> list[Any]:
    if inspiration is None:
        return []
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return [node for node in nodes if node.GetNodeReferenceID(SOURCE) == inspiration.GetID()]


def _remove(node: Any) -> None:
    """With its display nodes, legend and storage node."""
    parts = [node.GetStorageNode()]
    if node.IsA("vtkMRMLDisplayableNode"):
        parts += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    for part in (node, *parts):
        if part is not None and part.GetScene() is not None:
            slicer.mrmlScene.RemoveNode(part)


def _addNode(className: str, title: str, inspiration: Any) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass(className, f"{inspiration.GetName()} {title}")
    node.SetNodeReferenceID(SOURCE, inspiration.GetID())
    return node


def _addOverlay(name: str, item: Map, inspiration: Any) -> None:
    colours = _addNode("vtkMRMLColorTableNode", f"{name} colours", inspiration)
    colours.SetTypeToUser()
    colours.SetHideFromEditors(False)  # or a saved scene would leave it out
    colours.SetNumberOfColors(len(item.classes) + 1)
    colours.SetColor(0, " ", 0.0, 0.0, 0.0, 0.0)
    for label in item.classes:
        colours.SetColor(label.value, label.name, *(part / 255 for part in bytes.fromhex(label.colour[1:])), 1.0)
    node = _addNode("vtkMRMLLabelMapVolumeNode", name, inspiration)
    node.SetAttribute(NAME, name)
    node.SetAttribute(TITLE, item.title)
    fillNode(node, item.volume)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetAndObserveColorNodeID(colours.GetID())
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(item.title)
    legend.SetUseColorNamesForLabels(True)
    legend.SetSize(0.28, 0.1 + 0.06 * len(item.classes))
    legend.SetPosition(0.98, 0.0)
    legend.SetVisibility(False)


def _addTable(results: Results, inspiration: Any) -> None:
    """A row for each measure and a column for each region."""
    values = {(row.measure, row.region): row.value for row in results.measures}
    units = {row.measure: row.unit for row in results.measures}
    node = _addNode("vtkMRMLTableNode", TABLE, inspiration)
    for head, texts in (("measure", units.keys()), ("unit", units.values())):
        _addColumn(node, vtk.vtkStringArray(), head, list(texts))
    for region in dict.fromkeys(row.region for row in results.measures):
        _addColumn(node, vtk.vtkDoubleArray(), region, [values.get((name, region), float("nan")) for name in units])
    node.SetLocked(True)
    notes = [finding.message for finding in results.findings]
    notes += [f"No {step}: {why}" for step, why in results.record["skipped"].items() if why not in notes]
    node.SetAttribute(NOTES, json.dumps(notes))
    node.SetAttribute(NAME, TABLE)


def _addColumn(table: Any, column: Any, head: str, cells: list[Any]) -> None:
    column.SetName(head)
    for cell in cells:
        column.InsertNextValue(cell)
    table.AddColumn(column)
