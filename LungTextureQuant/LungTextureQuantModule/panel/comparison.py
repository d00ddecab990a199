"""Comparing the scan with a later one."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from slicer.i18n import tr as _

from LungTextureQuantLib import LungTextureQuantError

from ..display import views
from ..jobs.comparison import NOT_ANALYSED, compareScans
from ..scene.case import Case
from ..scene.comparison import (
    CHANGE_MAP,
    COMPARISON,
    FOLLOWUP,
    REGISTERED_FOLLOWUP,
    chooseFollowup,
    comparisonFolder,
    comparisonOf,
    isOutOfDate,
)
from ..scene.scene_observer import hasMoved
from .pages import openReport
from .scans import VOLUME
from .section import Section, allow, label, row, say, select

if TYPE_CHECKING:
    from .panel import Panel


class ComparisonSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, _("Compare"), collapsed=True)
        self.followup = self.selector([VOLUME], _("None"), self.onFollowup)
        self.compareButton = self.button(_("Compare"), self.onCompare)
        self.mapButton = self.button(_("Show the map"), lambda: self._show(self.case))
        self.reportButton = self.button(
            _("Report"), lambda: openReport(self.case, "comparison", comparisonFolder(self.case))
        )
        self.verdict = label()
        self.findings = label()
        self.form.addRow(_("Follow-up:"), self.followup)
        self.form.addRow(row(self.compareButton, self.mapButton, self.reportButton))
        self.form.addRow(self.verdict)
        self.form.addRow(self.findings)

    def refresh(self) -> None:
        case = self.panel.case
        followup = case and case.chosen(FOLLOWUP)
        comparison = comparisonOf(case) if case else {}
        select(self.followup, followup)
        allow(self.followup, self.cannotStart, _("A later inspiration. The one under Scans is the baseline."))
        moved = views.MOVED if case and hasMoved(case) else ""
        whyNot = self.cannotStart or (_("Choose a follow-up first.") if followup is None else "")
        allow(self.compareButton, whyNot or moved or ("" if self.case.summary else NOT_ANALYSED))
        uncompared = "" if comparison else _("Compare the visits first.")
        allow(self.reportButton, uncompared)
        allow(
            self.mapButton, uncompared or moved or ("" if CHANGE_MAP in self.case.results() else _("There is no map."))
        )
        text = ""
        isStale = bool(comparison) and isOutOfDate(self.case)
        if comparison:
            facts = comparison["facts"]
            text = " ".join([_("Verdict: {verdict}.").format(verdict=facts["verdict"]), *facts["reasons"]])
        say(
            self.verdict,
            _("Out of date: a visit's scans, lungs or details changed. {text}").format(text=text) if isStale else text,
            isStale,
        )
        say(self.findings, "\n".join(item["message"] for item in comparison.get("findings", ())), True)

    def onFollowup(self, node: Any) -> None:
        if views.shownBeside(self.case).startswith(COMPARISON):
            views.showBeside(self.case, None)
        chooseFollowup(self.case, node)
        self.panel.status.tell("")  # a check is overruled for the scans that it stopped alone

    def onCompare(self, accept: Sequence[str] = ()) -> None:
        """The user may have turned to another patient when it ends."""
        scan = self.case.scan
        followup = self.case.chosen(FOLLOWUP)

        def show(case: Case) -> str | None:
            if scan is not self.settings.chosen("inspiration"):
                return _("The comparison of '{name}' is done.").format(name=scan.GetName())
            if CHANGE_MAP in case.results() and self.panel.isEntered:
                self._show(case)
            return None

        def fail(error: LungTextureQuantError, log: str) -> None:
            check = error.check_to_accept if scan is self.settings.chosen("inspiration") else None
            self.panel.status.fail(
                error, log, partial(self.onCompare, [*accept, check]) if check else None, _("Compare anyway")
            )

        work = partial(compareScans, scan=scan, followup=followup, accept=accept)
        self.panel.run(work, show, (scan, followup), otherwise=fail)

    def _show(self, case: Case) -> None:
        views.showLabels(case, case.results()[CHANGE_MAP], views.opacityIn(self.settings))
        if REGISTERED_FOLLOWUP in case.results():
            views.showBeside(case, REGISTERED_FOLLOWUP)
