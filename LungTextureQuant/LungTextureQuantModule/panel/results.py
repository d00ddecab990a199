"""The summary, the maps, their measures, and handing them on."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from LungTextureQuantLib import LungTextureQuantError

from ..display import charts, views
from ..display.lung_window import WINDOWED
from ..display.maps import mapChoices, stepOf
from ..display.point_picker import PointPicker
from ..display.probe import Probe
from ..display.surfaces import buildSurfaces
from ..jobs.export import DICOM_FORMATS, exportResults, whyNoDicom
from ..scene.case import REGISTERED, Case
from ..scene.catalogue import runTitles
from ..scene.comparison import CHANGE_MAP
from ..scene.early_maps import earlyMaps
from ..scene.embedded_files import resultsFolder
from ..scene.scene_observer import hasMoved
from ..scene.staleness import haveLungsChanged
from .measures import MeasuresTable
from .pages import openReport
from .section import NO_RESULTS, Section, allow, label, offer, put, row, say
from .shares import SharesTable
from .summary import Summary

if TYPE_CHECKING:
    from .panel import Panel

FORMATS = {
    "": _("Results folder"),
    "nifti": "NIfTI",
    "seg.nrrd": _("Slicer segmentations"),
    "seg,sr": _("DICOM SEG and SR"),
    "seg,sr,sc": _("DICOM SEG, SR and the report's first page"),
}


class ResultsSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, _("Results"))
        self.viewNote, self.staleNote, self.findings = label(), label(), label()
        self.mapBox, self.partBox = self.comboBox(self.onMap), self.comboBox(self.onPart)
        self.mapBox.maxVisibleItems = self.partBox.maxVisibleItems = 30
        self.opacity = self.on(qt.QSlider(), "valueChanged(int)", self.onOpacity)
        self.opacity.setOrientation(qt.Qt.Horizontal)
        self.opacity.setRange(0, 100)
        self.lungWindow = self.on(qt.QCheckBox(_("Lung window")), "toggled(bool)", self.onLungWindow)
        self.sideBySide = self.on(qt.QCheckBox(_("Side by side")), "toggled(bool)", self.onSideBySide)
        self.summary, self.shares, self.table = Summary(), SharesTable(self), MeasuresTable(self)
        self.underMouse = label()
        self.underMouse.wordWrap = False
        self.underMouse.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.probe = Probe(lambda text: put(self.underMouse, "text", text))
        self.histogramButton = self.button(_("Histogram"), self.onHistogram)
        self.picker = PointPicker(lambda case, point: panel.act(self, self.onPoint, case, point))
        self.curvesButton = self.button(_("Minkowski curves"), self.onCurves)
        self.threeDButton = self.button(_("3D view"), self.onThreeD)
        self.reportButton = self.button(_("Report"), lambda: openReport(self.case, "report", resultsFolder(self.case)))
        self.formatBox = self.comboBox(lambda key: self.settings.set("export_formats", key))
        self.exportButton = self.button(_("Export…"), self.onExport)
        self.controls = qt.QWidget()
        form = qt.QFormLayout(self.controls)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(_("Map:"), self.mapBox)
        form.addRow(_("Show:"), self.partBox)
        form.addRow(_("Opacity:"), self.opacity)
        form.addRow(row(self.lungWindow, self.sideBySide))
        form.addRow(_("Mouse:"), self.underMouse)
        form.addRow(self.shares.caption)
        form.addRow(self.shares.widget)
        form.addRow(row(self.histogramButton, self.curvesButton, self.threeDButton))
        form.addRow(row(self.reportButton, self.formatBox, self.exportButton))
        self.measuresPart, measures = self.folded(_("All measures"))
        measures.addRow(_("Step:"), self.table.stepBox)
        measures.addRow(self.table.widget)
        form.addRow(self.measuresPart)
        for widget in (self.viewNote, self.staleNote, self.summary.widget, self.findings, self.controls):
            self.form.addRow(widget)

    def cleanup(self) -> None:
        self.picker.stop()

    def refresh(self) -> None:
        case, stale = self.panel.case, self.panel.stale
        none = "" if case and case.summary else NO_RESULTS
        unfit = none or (views.MOVED if hasMoved(self.case) else "")
        choices, (name, part) = (mapChoices(case), views.shownMap(case)) if case else ({}, ("", ""))
        titles = {
            key: choice.title + _(" (out of date)") * (stepOf(self.case, key) in stale)
            for key, choice in choices.items()
        }
        if early := earlyMaps(case) if case else {}:  # they take the place of any earlier results
            none = unfit = views.RUNNING
            stale, choices, name = {}, {}, views.shownLabels(self.case)
            titles = {key: about["title"] for key, about in early.items()}
        self.controls.visible = bool(titles)
        offer(self.mapBox, {"": _("None")} | titles, name)
        isLabels, parts = (choices[name].isLabels, choices[name].parts) if name in choices else (False, {})
        offer(self.partBox, ({"": _("All classes")} if isLabels else {}) | parts, part)
        put(self.opacity, "value", round(100 * self._opacity()))
        put(self.lungWindow, "checked", bool(case and case.chosen(WINDOWED)))
        put(self.sideBySide, "checked", bool(case and views.shownBeside(case)))
        offer(self.formatBox, FORMATS, self.settings.get("export_formats", ""))
        say(self.staleNote, _staleNote(self.case, stale) if stale else "", True)
        whose = "" if none or views.isInView(self.case) else self.case.scan.GetName()
        say(
            self.viewNote,
            whose and _("These are the results of '{whose}', which the slice views do not show.").format(whose=whose),
            True,
        )
        notes = list(early.values())[-1]["findings"] if early else [] if none else _notes(self.case)
        say(self.findings, "\n\n".join(notes) or ("" if early else none or _("No quality findings.")), bool(notes))
        self.summary.show(None if none or haveLungsChanged(stale) else self.case.summary.get("first_page"))
        self.shares.refresh(None if none or views.shownLabels(self.case) == CHANGE_MAP else case, name, part, unfit)
        self.measuresPart.visible = not none
        self.table.refresh()
        allow(self.mapBox, "" if early else unfit)
        allow(
            self.partBox, unfit or ("" if parts else _("This map has no classes or features.")), _("One class alone.")
        )
        allow(self.opacity, "" if early else unfit)
        hasPair = not none and (REGISTERED in self.case.results() or self.sideBySide.checked)
        purpose = _("The registered expiration beside the inspiration, in linked views. After Compare, the follow-up.")
        allow(self.sideBySide, unfit or ("" if hasPair else _("Analyze a pair first.")), purpose)
        allow(
            self.lungWindow,
            "" if early else none,
            _("Your scan keeps its own window, which is shown when this is off."),
        )
        busy = self.panel.busy
        allow(self.histogramButton, unfit or busy, _("The density of each lung, in the plot view."))
        allow(self.curvesButton, unfit or busy, _("Then click a point in the lungs. Drag it to see other curves."))
        allow(self.threeDButton, unfit or busy or ("" if isLabels else _("Choose a map of classes first.")))
        outdated = _("These results are out of date. Press Analyze.") if haveLungsChanged(stale) else ""
        hasReport = not none and "report" in self.case.study["pages"]
        allow(self.reportButton, none or outdated or ("" if hasReport else _("Press Analyze to write the report.")))
        isDicom = not none and bool(set(self._formats()) & set(DICOM_FORMATS))
        allow(self.exportButton, none or outdated or busy or (whyNoDicom(self.case) if isDicom else ""))

    def onMap(self, name: str) -> None:
        if name in earlyMaps(self.case):
            views.showLabels(self.case, self.case.results()[name], self._opacity())
        else:
            views.showMap(self.case, name, None, self._opacity())
            self.suit(name)

    def onSideBySide(self, isOn: bool) -> None:
        views.showBeside(self.case, REGISTERED if isOn else None)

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
        self.panel.status.tell(_("Click a point in the lungs."))

    def onPoint(self, case: Case, point: list[float]) -> None:
        if not views.isInView(case):
            raise LungTextureQuantError(_("The views show another scan now. Press Minkowski curves again."))
        self.panel.run(partial(charts.minkowskiCurves, case=case, pointRas=point), needs=[case.scan])

    def onExport(self) -> None:
        parent = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Export into a new folder within"))
        if parent:
            out = next(path for n in count(1) if not (path := Path(parent) / f"LungTextureQuant {n}").exists())
            work = partial(exportResults, case=self.case, out=out, formats=self._formats())
            self.panel.run(work, lambda path: _("Exported to {path}").format(path=path), [self.case.scan])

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
        which = _("These results are")
    elif haveLungsChanged(stale):
        which = _("The results that rest on the expiration are")
    else:
        which = ", ".join(map(runTitles(case).__getitem__, stale)) + ":"
    return _("{which} out of date, as {stale}. Press Analyze.").format(
        which=which, stale=" and ".join(dict.fromkeys(stale.values()))
    )


def _notes(case: Case) -> list[str]:
    """The quality findings, and why a step that the user could expect gave no results."""
    notes = [finding["message"] for finding in case.study["findings"]]
    if "expiration" in case.study["inputs"]:
        notes += [
            _("{step}: not run. {why}").format(step=runTitles(case)[step], why=why)
            for step, why in case.study["skipped"].items()
            if why not in notes
        ]
    return notes
