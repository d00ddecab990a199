"""Training a model on painted regions, and the models in use."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from LungTextureQuantLib import LungTextureQuantError

from ..display.views import openSegmentEditor
from ..jobs.training import KINDS, PAGE, paintedScans, regionsOf, trainModel
from ..nodes.node_digests import paintedNames, segmentsOf
from ..nodes.segmentations import checkMask
from ..scene.models import about, modelsInUse, saveModel, useModel
from .pages import openPage
from .section import Section, allow, label, offer, put, row, say, select

if TYPE_CHECKING:
    from .panel import Panel

MODEL_FILES = "LungTextureQuant models (*.npz);;All files (*)"
HOW = _("Paint a few regions of each class, on this scan and on others. A segment's name is its class.")


class TeachSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, _("Teach"), collapsed=True)
        self.kindBox = self.comboBox(lambda kind: self.settings.set("teach_kind", kind))
        self.selectorBox = self.selector(["vtkMRMLSegmentationNode"], _("New"), self.onRegions)
        self.paintButton = self.button(_("Paint…"), self.onPaint)
        self.className, self.addButton = qt.QLineEdit(), self.button(_("Add"), self.onAddClass)
        self.name = self.lineEdit(lambda text: self.settings.set("teach_name", text))
        self.painted, self.outcome, self.inUse = label(), label(), label()
        self.trainButton, self.pageButton = self.button(_("Train"), self.onTrain), self.button(_("Errors"), self.onPage)
        self.applyButton, self.saveButton = self.button(_("Apply"), self.onApply), self.button(_("Save…"), self.onSave)
        self.modelBox = self.comboBox(lambda kind: self.settings.set("teach_model", kind))
        self.loadButton, self.removeButton = (
            self.button(_("Load…"), self.onLoad),
            self.button(_("Remove"), self.onRemove),
        )
        self.form.addRow(_("Model of:"), self.kindBox)
        self.form.addRow(_("Regions:"), row(self.selectorBox, self.paintButton))
        self.form.addRow(_("New class:"), row(self.className, self.addButton))
        self.form.addRow(_("Model's name:"), self.name)
        self.form.addRow(self.painted)
        self.form.addRow(row(self.trainButton, self.pageButton))
        self.form.addRow(row(self.applyButton, self.saveButton))
        self.form.addRow(self.outcome)
        self.form.addRow(_("Models in use:"), self.modelBox)
        self.form.addRow(row(self.loadButton, self.removeButton))
        self.form.addRow(self.inUse)

    @property
    def kind(self) -> str:
        return self.settings.get("teach_kind", "tissue")

    def regions(self) -> Any:
        return self.panel.case and self.case.chosen(f"regions_{self.kind}")

    def refresh(self) -> None:
        offer(self.kindBox, KINDS, self.kind)
        select(self.selectorBox, self.regions())
        put(self.name, "text", self._name())
        painted = {scan: paintedNames(regions) for scan, regions in paintedScans(self.kind).items()}
        lines = [f"{scan.GetName()}: {', '.join(names)}" for scan, names in painted.items()]
        say(self.painted, "\n".join([_("Painted so far:"), *lines]) if lines else HOW)
        for widget in (self.selectorBox, self.paintButton, self.className, self.addButton):
            allow(widget, self.cannotStart)
        isEnough = len({name for names in painted.values() for name in names}) > 1
        allow(
            self.trainButton, self.panel.busy or ("" if isEnough else _("Paint regions of two classes or more first."))
        )
        trained = self.settings.chosen("trained")
        untrained = _("Train a model first.") if trained is None else ""
        say(self.outcome, "" if trained is None else _describe(trained))
        allow(self.pageButton, untrained or self.cannotStart, _("Open the report on its cross-validated errors."))
        allow(self.applyButton, untrained or self.cannotStart, _("Use it from now on, and run its step on this scan."))
        allow(self.saveButton, untrained)
        models = self._models()
        titles = {key: "{name} ({kind})".format(**about(node)) for key, node in models.items()}
        offer(self.modelBox, titles or {"": _("Bundled")}, self.settings.get("teach_model"))
        say(self.inUse, _describe(models[self.modelBox.currentData]) if models else "")
        allow(self.removeButton, self.panel.busy or ("" if models else _("Only the bundled models are in use.")))
        allow(
            self.loadButton, self.panel.busy, _("A model of any kind that someone has trained, on scans or a cohort.")
        )

    def onRegions(self, node: Any) -> None:
        if node is not None:
            checkMask(node, self.case.scan)
        self.case.choose(f"regions_{self.kind}", node)

    def onPaint(self) -> None:
        openSegmentEditor(regionsOf(self.case, self.kind), self.case.scan)

    def onAddClass(self) -> None:
        name, segmentation = self.className.text.strip(), regionsOf(self.case, self.kind).GetSegmentation()
        if not name or name.casefold() in (segment.GetName().casefold() for segment in segmentsOf(segmentation)):
            raise LungTextureQuantError(_("Type a name that no class has yet, then press Add."))
        segmentation.AddEmptySegment("", name)
        self.className.text = ""

    def onTrain(self) -> None:
        self._train([])

    def _train(self, accept: list[str]) -> None:
        def fail(error: LungTextureQuantError, log: str) -> None:
            check = error.check_to_accept
            anyway = partial(self._train, [*accept, check]) if check else None
            self.panel.status.fail(error, log, anyway, _("Train anyway"))

        regions = paintedScans(self.kind)
        work = partial(trainModel, kind=self.kind, regions=regions, name=self._name(), accept=accept)
        self.panel.run(work, lambda node: self.settings.choose("trained", node), list(regions), otherwise=fail)

    def onPage(self) -> None:
        openPage(self.case, "training", json.loads(self.settings.chosen("trained").GetAttribute(PAGE)))

    def onApply(self) -> None:
        useModel(self.settings, self.settings.chosen("trained"))
        self.panel.analysis.analyze(about(self.settings.chosen("trained"))["kind"])

    def onSave(self) -> None:
        """The dialog has asked before it replaces the file that it names, and no other."""
        if named := qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), _("Save the model"), "", MODEL_FILES):
            path = named if Path(named).suffix else f"{named}.npz"
            saveModel(self.settings.chosen("trained"), path, overwrite=path == named)

    def onLoad(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), _("Load a model"), "", MODEL_FILES):
            model = about(self.panel.logic.loadModel(path))
            self.settings.set("teach_model", model["kind"])
            self.panel.status.tell(
                _("The {kind} model '{name}' is in use. Analyze and batches apply it.").format(**model)
            )

    def onRemove(self) -> None:
        self.panel.logic.removeModel(self.modelBox.currentData)
        self.panel.status.tell("")

    def _models(self) -> dict[str, Any]:
        return {about(node)["kind"]: node for node in modelsInUse(self.settings)}

    def _name(self) -> str:
        return self.settings.get("teach_name", _("My model"))


def _describe(model: Any) -> str:
    return "{name}: {provenance}".format(**about(model))
