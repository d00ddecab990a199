"""A point that the user places, and may then drag, in the slice views."""

from collections.abc import Callable
from typing import Any

import slicer

from ..scene.case import Case
from ..scene.scene_observer import sceneObserver

POINT = "point"


class PointPicker:
    def __init__(self, onPoint: Callable[[Case, list[float]], None]) -> None:
        self._onPoint, self._observed = onPoint, slicer.util.VTKObservationMixin()

    def start(self, case: Case) -> None:
        """The next click in a view places the point."""
        self.stop()
        case.removeResults(POINT)
        node = case.addResult("vtkMRMLMarkupsFiducialNode", "point", POINT)
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        node.SetMaximumNumberOfControlPoints(1)
        sceneObserver().enforce()

        def tell(*_: Any) -> None:
            if node.GetNumberOfDefinedControlPoints():
                self._onPoint(case, list(node.GetNthControlPointPositionWorld(0)))

        for event in (node.PointPositionDefinedEvent, node.PointEndInteractionEvent):
            self._observed.addObserver(node, event, tell)
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(node.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(node.GetID())
        application.GetInteractionNode().SetPlaceModePersistence(0)
        application.GetInteractionNode().SetCurrentInteractionMode(slicer.vtkMRMLInteractionNode.Place)

    def stop(self) -> None:
        self._observed.removeObservers()
