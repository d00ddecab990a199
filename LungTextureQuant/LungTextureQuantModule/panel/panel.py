"""The panel as a whole: its parts, the one job that it runs, and when it looks at the scene again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import qt
import slicer
import vtk

from LungTextureQuantLib import Cancelled, LungTextureQuantError

from ..display import views
from ..display.maps import tableOf
from ..jobs.analysis import analyzeScans, panelKeywords
from ..jobs.job import Job, Work
from ..jobs.packages import installPackages, missingPackages
from ..logic import LungTextureQuantLogic
from ..scene.case import CASE_NODES, Case, whyUnreadable
from ..scene.comparison import FOLLOWUP
from ..scene.scene_observer import sliceViews
from ..scene.staleness import staleSteps
from .analysis import AnalysisSection
from .batch import BatchSection
from .comparison import ComparisonSection
from .lungs import LungsSection
from .registration import RegistrationSection
from .results import ResultsSection
from .scans import ScansSection
from .section import Section, label, say
from .status import Status
from .teach import TeachSection

SHOWN_FIRST = "subtypes"
"""The step whose map is shown when all have run."""
NODE_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLNode.ReferenceAddedEvent,
    slicer.vtkMRMLNode.ReferenceModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentRemoved,
)


class Panel:
    """
    Attributes:
        case: That of the chosen inspiration.
        stale: Its steps that are out of date, with the cause.
    """

    def __init__(self, logic: LungTextureQuantLogic) -> None:
        self.logic = logic
        self.job: Job | None = None
        self.stale: dict[str, str] = {}
        self.missing = missingPackages()
        self.isEntered, self._isRefreshing = False, True
        self._observed = slicer.util.VTKObservationMixin()
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self.refresh)
        self.scans, self.lungs, self.registration = ScansSection(self), LungsSection(self), RegistrationSection(self)
        self.analysis, self.results = AnalysisSection(self), ResultsSection(self)
        self.teach, self.batch, self.status = TeachSection(self), BatchSection(self), Status(self)
        self.comparison = ComparisonSection(self)
        self.sections = (
            self.scans,
            self.lungs,
            self.registration,
            self.analysis,
            self.results,
            self.teach,
            self.batch,
            self.comparison,
        )
        self.widget, self.unreadable = qt.QWidget(), label()
        self._layout = qt.QVBoxLayout(self.widget)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(self.unreadable)
        for part in (*self.sections, self.status):
            self._layout.addWidget(part.widget)
        self._layout.addStretch(1)
        self._isRefreshing = False

    @property
    def case(self) -> Case | None:
        scan = self.logic.settings.chosen("inspiration")
        return None if scan is None else Case.of(scan)

    @property
    def busy(self) -> str:
        """Why no work can be started."""
        return "Wait for the running work to finish, or cancel it." if self.job and self.job.isRunning else ""

    def enter(self) -> None:
        self.isEntered, self.missing = True, missingPackages()
        if not whyUnreadable() and self.case is not None and self.case.get("unseen"):
            self.show(self.case, *self.case.get("unseen"))
        self.refresh()

    def exit(self) -> None:
        """Work goes on. The panel stops watching, so that painting in the Segment Editor is not slowed."""
        self.isEntered = False
        self._timer.stop()
        self._observed.removeObservers()

    def cleanup(self) -> None:
        self.exit()
        self.analysis.cleanup()
        self.results.cleanup()
        self.cancel()

    def cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        if not self.isEntered or slicer.mrmlScene.IsBatchProcessing():
            return
        self._isRefreshing = True
        try:
            say(self.unreadable, reason := whyUnreadable(), True)
            for section in self.sections:
                section.widget.visible = not reason
            if reason:
                return
            self.scans.chooseIfObvious()
            self.stale = staleSteps(self.case, self.logic.settings) if self.case else {}
            for part in (*self.sections, self.status):
                part.refresh()
        finally:
            self._watch()
            self._isRefreshing = False

    def act(self, section: Section, action: Callable[..., object], *arguments: Any) -> None:
        """Do what the user asked for in a section. Progress and errors appear below that section."""
        if self._isRefreshing:
            return
        before = self.status.message.text
        try:
            action(*arguments)
            isNews = self.status.message.text != before
        except LungTextureQuantError as error:
            isNews = True
            self.status.fail(error)
        if isNews and section is not self.status:
            self._layout.removeWidget(self.status.widget)
            self._layout.insertWidget(self._layout.indexOf(section.widget) + 1, self.status.widget)
        self.refresh()

    def run(
        self,
        work: Work,
        then: Callable[[Any], str | None] = lambda result: None,
        needs: Sequence[Any] = (),
        extra: Sequence[str] = (),
        otherwise: Callable[[LungTextureQuantError, str], None] | None = None,
    ) -> None:
        """Start work, after installing what it lacks if the user agrees.

        Args:
            then: Gets the result, and may return a closing message.
            needs: Nodes without which the work is cancelled.
            extra: Packages beyond those of every analysis.
            otherwise: Gets the error and the log, to show them in its own way.
        """
        if self.busy:
            raise LungTextureQuantError(self.busy)
        start = partial(self._start, work, then, needs, otherwise or self.status.fail)
        self.install(start, extra) if missingPackages(extra) else start()

    def install(self, then: Callable[[], None] = lambda: None, extra: Sequence[str] = ()) -> None:
        need = f"This needs Python packages: {', '.join(requirements := missingPackages(extra))}."
        if not slicer.util.confirmOkCancelDisplay(f"{need}\n\nDownload and install them?"):
            raise LungTextureQuantError(f"{need} Try again, and agree to install them.")

        def goOn(_: None) -> None:
            self.missing = missingPackages()
            then()

        self._start(partial(installPackages, requirements=requirements), goOn, (), self.status.fail)

    def analyze(self, step: str | None = None, **changes: Any) -> None:
        """All steps, or one, on the chosen scans. The user may have turned to another patient when it ends."""
        case = self.case
        assert case is not None
        keywords, scan = panelKeywords(case, self.logic.settings, step) | changes, case.scan

        def show(_: Case) -> str | None:
            if scan is not self.logic.settings.chosen("inspiration"):
                return f"The analysis of '{scan.GetName()}' is done."
            self.show(case, step or SHOWN_FIRST)
            if table := tableOf(case, step):
                self.logic.settings.set("table", table)
            return None

        def fail(error: LungTextureQuantError, log: str) -> None:
            if scan is not self.logic.settings.chosen("inspiration") and not isinstance(error, Cancelled):
                named = LungTextureQuantError(f"'{scan.GetName()}': ", *error.parts, private=error.private)
                self.status.fail(named, log)
            elif check := error.check_to_accept:
                self.status.fail(error, log, partial(self.analyze, step, accept=[*keywords["accept"], check]))
            else:
                self.status.fail(error, log)

        self.run(partial(analyzeScans, scan=scan, **keywords), show, (scan, keywords["expiration"]), otherwise=fail)

    def show(self, case: Case, step: str | None = None) -> None:
        """Make a case the chosen one, and show a step's map. The views wait while the user works in another module."""
        self.logic.settings.choose("inspiration", case.scan)
        case.set("unseen", None if self.isEntered else [step])
        if not self.isEntered:
            return
        views.showBest(case, self.logic.settings, step)
        if case.summary:
            self.results.suit(views.shownMap(case)[0])

    def _start(
        self,
        work: Work,
        then: Callable[[Any], str | None],
        needs: Sequence[Any],
        otherwise: Callable[[LungTextureQuantError, str], None],
    ) -> None:
        def finish(job: Job) -> None:
            self._later()
            try:
                if job.error is not None:
                    raise job.error
                message = then(job.result)
                if not self.busy:
                    self.status.tell(message or "Done.")
            except LungTextureQuantError as error:
                otherwise(error, job.log)

        self.job = Job(work, needs, self.status.progress, finish)
        self.status.progress(0.0, "Starting")

    def _later(self, *_: Any) -> None:
        """Scene events come in bursts, and in the middle of changes."""
        if not self._isRefreshing:
            self._timer.start(0)

    def _watch(self) -> None:
        scene = slicer.mrmlScene
        self._observed.removeObservers()
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self._observed.addObserver(scene, event, self._later)
        if whyUnreadable():
            return
        nodes = [self.logic.settings.node, *sliceViews()]
        if (case := self.case) is not None:
            nodes += [case.node, case.scan, *map(case.chosen, (*CASE_NODES, FOLLOWUP)), self.teach.regions()]
        for node in set(filter(None, nodes)):
            for event in NODE_EVENTS:
                self._observed.addObserver(node, event, self._later)
