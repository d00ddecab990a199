"""The module's panel."""

from subprocess import CalledProcessError
from typing import Any

import slicer

from LungTextureQuantLib import LungTextureQuantError

from . import HOME
from .job import Job, Outcome
from .logic import LungTextureQuantLogic
from .packages import installPackages, missingPackages
from .result_nodes import NAME, TABLE, TITLE, hideStrayOverlay, notesOf, resultNodes, showOverlay


class Panel:
    def __init__(self, logic: LungTextureQuantLogic) -> None:
        self.logic = logic
        self.job: Job | None = None
        self.widget = slicer.util.loadUI(str(HOME / "Resources" / "UI" / "LungTextureQuant.ui"))
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.widget.setMRMLScene(slicer.mrmlScene)
        ui.inspirationSelector.connect("currentNodeChanged(vtkMRMLNode*)", self.refresh)
        ui.analyzeButton.connect("clicked()", self.onAnalyze)
        ui.cancelButton.connect("clicked()", self.onCancel)
        ui.overlayBox.connect("activated(int)", self.onOverlayChosen)
        scene = slicer.mrmlScene
        self._observers = [(scene, scene.AddObserver(scene.EndImportEvent, self.refresh))]
        for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            self._observers.append((view, view.AddObserver("ModifiedEvent", self._onViewChanged)))
        self.refresh()

    def cleanup(self) -> None:
        self.onCancel()
        for subject, tag in self._observers:
            subject.RemoveObserver(tag)

    def refresh(self, *_: Any) -> None:
        """Show the chosen inspiration's results, and enable what can be done now."""
        ui, isBusy = self.ui, self.job is not None
        inspiration = ui.inspirationSelector.currentNode()
        ui.inspirationSelector.enabled = ui.expirationSelector.enabled = not isBusy
        ui.analyzeButton.enabled = inspiration is not None and not isBusy
        ui.analyzeButton.toolTip = "Choose an inspiration first." if inspiration is None else ""
        ui.cancelButton.visible = ui.progressBar.visible = isBusy
        nodes = resultNodes(inspiration)
        table = nodes.pop(TABLE, None)
        ui.overlayBox.clear()
        ui.overlayBox.addItem("None", "")
        for name, node in nodes.items():
            ui.overlayBox.addItem(node.GetAttribute(TITLE), name)
        ui.overlayBox.enabled = bool(nodes)
        ui.measuresView.setMRMLTableNode(table)
        ui.findingsLabel.text = "" if table is None else "\n\n".join(notesOf(table)) or "No quality findings."
        self._markShownOverlay()

    def onAnalyze(self) -> None:
        scans = (self.ui.inspirationSelector.currentNode(), self.ui.expirationSelector.currentNode())
        try:
            self._installIfAllowed()
            self._onProgress(0.0, "Starting")
            self.job = self.logic.start(scans[0], scans[1], self._onProgress, self._onFinished)
        except LungTextureQuantError as error:
            self.ui.statusLabel.text = str(error)
        self.refresh()

    def onCancel(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def onOverlayChosen(self, index: int) -> None:
        inspiration = self.ui.inspirationSelector.currentNode()
        showOverlay(inspiration, resultNodes(inspiration).get(self.ui.overlayBox.itemData(index)))

    def _installIfAllowed(self) -> None:
        missing = missingPackages()
        question = f"The analysis needs these Python packages: {', '.join(missing)}.\n\nDownload and install them?"
        if missing and slicer.util.confirmOkCancelDisplay(question):
            self.ui.statusLabel.text = "Installing packages"
            self.ui.analyzeButton.enabled = False  # pip's output is shown by running the event loop
            try:
                installPackages(missing)
            except CalledProcessError as error:
                raise LungTextureQuantError(
                    "The packages could not be installed. Check the network; the Python console has pip's output."
                ) from error

    def _onProgress(self, done: float, message: str) -> None:
        self.ui.progressBar.value = round(100 * done)
        self.ui.statusLabel.text = message

    def _onFinished(self, outcome: Outcome) -> None:
        self.job = None
        self.ui.statusLabel.text = str(outcome) if isinstance(outcome, LungTextureQuantError) else "Done."
        self.refresh()

    def _onViewChanged(self, view: Any, _: Any) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            hideStrayOverlay(view)
            self._markShownOverlay()

    def _markShownOverlay(self) -> None:
        shown = {view.GetLabelVolumeID() for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")}
        nodes = resultNodes(self.ui.inspirationSelector.currentNode()).values()
        name = next((node.GetAttribute(NAME) for node in nodes if node.GetID() in shown), "")
        self.ui.overlayBox.currentIndex = max(self.ui.overlayBox.findData(name), 0)
