"""5. Results."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer

from LungTextureQuantLib import LungTextureQuantError

from ..display import charts, views
from ..display.lung_window import WINDOWED
from ..display.maps import mapChoices, stepOf
from ..display.point_picker import PointPicker
from ..display.surfaces import buildSurfaces
from ..jobs.export import DICOM_FORMATS, exportResults, whyNoDicom
from ..jobs.packages import FOR_DICOM
from ..scene.case import Case
from ..scene.catalogue import runTitles
from ..scene.embedded_files import resultsFolder
from ..scene.scene_observer import hasMoved
from ..scene.staleness import haveLungsChanged
from .measures import MeasuresTable
from .section import NO_RESULTS, Section, allow, label, offer, openFile, put, row, say

if TYPE_CHECKING:
    from .panel import Panel

FORMATS = {
    "": "Results folder",
    "nifti": "NIfTI",
    "seg.nrrd": "Slicer segmentations",
    "seg,sr": "DICOM SEG and SR",
    "seg,sr,sc": "DICOM SEG, SR and the report's first page",
}


class ResultsSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "5. Results")
        self.viewNote, self.staleNote, self.findings = label(), label(), label()
        self.mapBox, self.partBox = self.comboBox(self.onMap), self.comboBox(self.onPart)
        self.mapBox.maxVisibleItems = self.partBox.maxVisibleItems = 30
        self.opacity = self.on(qt.QSlider(), "valueChanged(int)", self.onOpacity)
        self.opacity.setOrientation(qt.Qt.Horizontal)
        self.opacity.setRange(0, 100)
        self.lungWindow = self.on(qt.QCheckBox("Lung window"), "toggled(bool)", self.onLungWindow)
        self.table = MeasuresTable(self)
        self.histogramButton = self.button("Histogram", self.onHistogram)
        self.picker = PointPicker(lambda case, point: panel.act(self, self.onPoint, case, point))
        self.curvesButton = self.button("Minkowski curves", self.onCurves)
        self.threeDButton = self.button("3D view", self.onThreeD)
        self.reportButton = self.button("Report", lambda: openFile(resultsFolder(self.case) / "report.html"))
        self.formatBox = self.comboBox(lambda key: self.settings.set("export_formats", key))
        self.exportButton = self.button("Export…", self.onExport)
        self.form.addRow(self.viewNote)
        self.form.addRow(self.staleNote)
        self.form.addRow(self.findings)
        self.form.addRow("Map:", self.mapBox)
        self.form.addRow("Show:", self.partBox)
        self.form.addRow("Opacity:", row(self.opacity, self.lungWindow))
        self.form.addRow("Table:", self.table.stepBox)
        self.form.addRow(self.table.widget)
        self.form.addRow(row(self.histogramButton, self.curvesButton, self.threeDButton))
        self.form.addRow(row(self.reportButton, self.formatBox, self.exportButton))

    def cleanup(self) -> None:
        self.picker.stop()

    def refresh(self) -> None:
        case, stale = self.panel.case, self.panel.stale
        none = "" if case and case.summary else NO_RESULTS
        unfit = none or (views.MOVED if hasMoved(self.case) else "")
        choices, (name, part) = (mapChoices(case), views.shownMap(case)) if case else ({}, ("", ""))
        titles = {
            key: choice.title + " (out of date)" * (stepOf(self.case, key) in stale) for key, choice in choices.items()
        }
        offer(self.mapBox, {"": "None"} | titles, name)
        isLabels, parts = (choices[name].isLabels, choices[name].parts) if name in choices else (False, {})
        offer(self.partBox, ({"": "All classes"} if isLabels else {}) | parts, part)
        put(self.opacity, "value", round(100 * self._opacity()))
        put(self.lungWindow, "checked", bool(case and case.chosen(WINDOWED)))
        offer(self.formatBox, FORMATS, self.settings.get("export_formats", ""))
        say(self.staleNote, _staleNote(self.case, stale) if stale else "", True)
        whose = "" if none or views.isInView(self.case) else self.case.scan.GetName()
        say(self.viewNote, whose and f"These are the results of '{whose}', which the slice views do not show.", True)
        notes = [] if none else _notes(self.case)
        say(self.findings, none or "\n\n".join(notes) or "No quality findings.", bool(notes))
        self.table.refresh()
        allow(self.mapBox, unfit)
        allow(self.partBox, unfit or ("" if parts else "This map has no classes or features."), "One class alone.")
        allow(self.opacity, unfit)
        allow(self.lungWindow, none, "Your scan keeps its own window, which is shown when this is off.")
        busy = self.panel.busy
        allow(self.histogramButton, unfit or busy, "The density of each lung, in the plot view.")
        allow(self.curvesButton, unfit or busy, "Then click a point in the lungs. Drag it to see other curves.")
        allow(self.threeDButton, unfit or busy or ("" if isLabels else "Choose a map of classes first."))
        outdated = "These results are out of date. Press Analyze." if haveLungsChanged(stale) else ""
        hasReport = not none and "report" in self.case.study["pages"]
        allow(self.reportButton, none or outdated or ("" if hasReport else "Press Analyze to write the report."))
        isDicom = not none and bool(set(self._formats()) & set(DICOM_FORMATS))
        allow(self.exportButton, none or outdated or busy or (whyNoDicom(self.case) if isDicom else ""))

    def onMap(self, name: str) -> None:
        views.showMap(self.case, name, None, self._opacity())
        self.suit(name)

    def suit(self, name: str) -> None:
        """Turn the table to a map, and show its scan in the lung window unless that has been declined."""
        self.table.follow(name)
        if self.settings.get("lung_window", True):
            views.setLungWindow(self.case, True)

    def onPart(self, part: str) -> None:
        views.showMap(self.case, views.shownMap(self.case)[0], part, self._opacity())

    def onOpacity(self, percent: int) -> None:
        self.settings.set("opacity", percent / 100)
        views.setOpacity(self.case, percent / 100)

    def onLungWindow(self, isOn: bool) -> None:
        self.settings.set("lung_window", isOn)
        for case in Case.all():
            if case.scan is not None and (case.scan is self.case.scan or not isOn):
                views.setLungWindow(case, isOn)

    def onThreeD(self) -> None:
        name, part = views.shownMap(self.case)
        self._run(buildSurfaces, name=name, part=part)

    def onHistogram(self) -> None:
        self._showScan()
        self._run(charts.histogram)

    def onCurves(self) -> None:
        self._showScan()
        self.picker.start(self.case)
        self.panel.status.tell("Click a point in the lungs.")

    def onPoint(self, case: Case, point: list[float]) -> None:
        if not views.isInView(case):
            raise LungTextureQuantError("The views show another scan now. Press Minkowski curves again.")
        self.panel.run(partial(charts.minkowskiCurves, case=case, pointRas=point), needs=[case.scan])

    def onExport(self) -> None:
        parent = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), "Export into a new folder within")
        if parent:
            out = next(path for n in count(1) if not (path := Path(parent) / f"LungTextureQuant {n}").exists())
            work = partial(exportResults, case=self.case, out=out, formats=self._formats())
            extra = FOR_DICOM if set(self._formats()) & set(DICOM_FORMATS) else ()
            self.panel.run(work, lambda path: f"Exported to {path}", [self.case.scan], extra)

    def _run(self, work: Any, **keywords: Any) -> None:
        self.panel.run(partial(work, case=self.case, **keywords), needs=[self.case.scan])

    def _showScan(self) -> None:
        """A chart is shown only beside its own scan."""
        views.showMap(self.case, *views.shownMap(self.case), self._opacity())

    def _opacity(self) -> float:
        return views.opacityIn(self.settings)

    def _formats(self) -> list[str]:
        return list(filter(None, self.settings.get("export_formats", "").split(",")))


def _staleNote(case: Case, stale: dict[str, str]) -> str:
    if "lungs" in stale:
        which = "These results are"
    elif haveLungsChanged(stale):
        which = "The results that rest on the expiration are"
    else:
        which = ", ".join(map(runTitles(case).__getitem__, stale)) + ":"
    return f"{which} out of date, as {' and '.join(dict.fromkeys(stale.values()))}. Press Analyze."


def _notes(case: Case) -> list[str]:
    """The quality findings, and why a step that the user could expect gave no results."""
    notes = [finding["message"] for finding in case.study["findings"]]
    if "expiration" in case.study["inputs"]:
        notes += [
            f"{runTitles(case)[step]}: not run. {why}"
            for step, why in case.study["skipped"].items()
            if why not in notes
        ]
    return notes
