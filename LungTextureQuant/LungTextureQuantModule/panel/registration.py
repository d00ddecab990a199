"""3. Registration."""

from typing import TYPE_CHECKING, Any

from ..display import views
from ..scene.case import REGISTERED, TRANSFORM
from ..scene.scene_observer import hasMoved
from .section import Section, allow, label, row, say

if TYPE_CHECKING:
    from .panel import Panel


class RegistrationSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "3. Registration")
        self.verdict = label()
        self.registerButton = self.button("Register", lambda: panel.analyze("motion"))
        self.flipButton = self.button("", lambda: views.flip(self.case, not views.isFlipped(self.case)))
        self.form.addRow(row(self.registerButton, self.flipButton))
        self.form.addRow(self.verdict)

    def refresh(self) -> None:
        case = self.panel.case
        nodes, study = (case.results(), case.study) if case else ({}, {})
        allow(self.registerButton, self.noPair, "Only this step, so that you can check it first.")
        whyNot = "Register the pair first." if REGISTERED not in nodes else views.MOVED if hasMoved(self.case) else ""
        allow(self.flipButton, whyNot, "Vessels and fissures should stay in place as you flip.")
        isFlipped = case is not None and views.isFlipped(case)
        self.flipButton.text = "Flip to the inspiration" if isFlipped else "Flip to the registered expiration"
        text, isWarning = _verdict(study)
        if TRANSFORM in nodes:
            text += f" The transform '{nodes[TRANSFORM].GetName()}' carries the expiration onto the inspiration."
        if cause := self.panel.stale.get("motion"):
            text, isWarning = f"Out of date: {cause}. {text}", True
        say(self.verdict, text, isWarning)


def _verdict(study: dict[str, Any]) -> tuple[str, bool]:
    """One that is not good is given in the words of its finding, which names the figures that fell short."""
    findings = {item["code"]: item["message"] for item in study.get("findings", ())}
    if "motion-failed" in findings:
        return findings["motion-failed"], True
    if facts := study.get("facts", {}).get("registration"):
        if facts["verdict"] != "good":
            return findings[f"registration-{facts['verdict']}"], True
        figures = f"mask overlap {facts['overlap']:.2f}, vessel match {facts['texture_match']:.2f}"
        return f"The registration is good ({figures}).", False
    isSkipped = "expiration" in study.get("inputs", ()) and "motion" in study["skipped"]
    return (f"No registration. {study['skipped']['motion']}", True) if isSkipped else ("", False)
