"""Progress, the last message, and the log."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from LungTextureQuantLib import Cancelled, LungTextureQuantError

from ..scene.staleness import inputStamps
from .remedies import PanelWording
from .section import Section, label, row, say

if TYPE_CHECKING:
    from .panel import Panel


class Status(Section):
    def __init__(self, panel: "Panel") -> None:
        self.panel, self.widget = panel, qt.QWidget()
        self._anyway: Callable[[], None] | None = None
        self._about: Any = None
        self.message, self.bar, self.log = label(), qt.QProgressBar(), qt.QPlainTextEdit()
        self.cancelButton = self.button(_("Cancel"), panel.cancel)
        self.anywayButton = self.button(_("Analyze anyway"), lambda: self._anyway and self._anyway())
        self.anywayButton.toolTip = _("Overrule this one check for these scans. An analysis says so in its results.")
        self.logButton = self.button(_("Show the log"), lambda: self.log.setVisible(self.log.isHidden()))
        self.log.readOnly = True
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.message, row(self.bar, self.cancelButton, self.anywayButton, self.logButton), self.log):
            layout.addWidget(widget)
        self.tell("")

    def progress(self, done: float, message: str) -> None:
        self.bar.value = round(100 * done)
        self.tell(message)

    def tell(self, message: str) -> None:
        say(self.message, message)
        self._anyway, self.log.plainText, self.log.visible = None, "", False

    def fail(
        self,
        error: LungTextureQuantError,
        log: str = "",
        anyway: Callable[[], None] | None = None,
        anywayText: str = _("Analyze anyway"),
    ) -> None:
        """``anyway`` repeats the work with the error's check overruled, from a button with ``anywayText``."""
        self.tell("")
        self.anywayButton.text = anywayText
        wording = PanelWording(self.anywayButton.text if anyway else "")
        say(self.message, error.word(wording), not isinstance(error, Cancelled))
        self.log.plainText = "" if isinstance(error, Cancelled) else log
        self._anyway, self._about = anyway, self._inputs() if anyway else None

    def refresh(self) -> None:
        if self._anyway and self._about != self._inputs():  # a check is overruled for the scans that it stopped alone
            self.tell("")
        self.bar.visible = self.cancelButton.visible = bool(self.panel.busy)
        self.anywayButton.visible, self.logButton.visible = bool(self._anyway), bool(self.log.plainText)

    def _inputs(self) -> Any:
        case = self.panel.case
        return case and (case.token, inputStamps(case, case.choices()))
