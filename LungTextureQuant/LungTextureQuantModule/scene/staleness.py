"""Which results no longer follow from the scans, masks, models and settings that are chosen now."""

from typing import Any

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.study.option import Option

from ..nodes.node_digests import Digest, digestOf, isSame
from ..nodes.segmentations import isAutomatic
from .case import MASKS, TRANSFORM, Case, Store
from .models import digestInUse

CHANGES = {
    "inspiration": ("lungs", "the inspiration was changed or moved"),
    "expiration": ("lungs", "the expiration changed"),
    "mask": ("lungs", "the lungs changed"),
    "expiration_mask": ("lungs", "the expiration's lungs changed"),
    "mask_labels": ("lungs", "the meaning of the labels changed"),
    "hu_offset": ("lungs", "the HU offset changed"),
    "expiration_hu_offset": ("lungs", "the expiration's HU offset changed"),
    "reference_volume": ("density", "the reference volume changed"),
    "label": ("report", "the case label changed"),
}
"""The first step that each input bears on."""


def registrationOver(case: Case, role: str) -> Any:
    """A user may put the expiration under our own transform. It must still be read as it was scanned."""
    return case.results().get(TRANSFORM) if role.startswith("expiration") else None


def inputStamps(case: Case, choices: dict[str, Any]) -> dict[str, Digest | None]:
    """Automatic lungs have none, whether or not they stand in the scene."""
    stamps: dict[str, Digest | None] = {}
    for role, mask in MASKS.items():
        scan, ignoring = case.scan if role == "inspiration" else choices[role], registrationOver(case, role)
        stamps[role] = None if scan is None else digestOf(scan, ignoring)
        isGiven = scan is not None and hasattr(choices[mask], "IsA") and not isAutomatic(choices[mask], ignoring)
        stamps[mask] = digestOf(choices[mask], ignoring) if isGiven else None
    return stamps


def staleSteps(case: Case, settings: Store) -> dict[str, str]:
    """The steps of the case's results that are out of date, each with the cause."""
    if not (summary := case.summary):
        return {}
    choices = case.choices()
    changed = [name for name, stamp in inputStamps(case, choices).items() if not isSame(stamp, summary["stamps"][name])]
    changed += [name for name, value in summary["values"].items() if name in CHANGES and value != choices[name]]
    stale = dict(CHANGES[name] for name in reversed(changed))
    for step in summary["catalogue"]:
        if cause := _ownChange(step, case.study, settings):
            stale.setdefault(step["name"], cause)
        if step["name"] in ranSteps(case) and (causes := [stale[name] for name in step["after"] if name in stale]):
            stale.setdefault(step["name"], causes[0])
    return {name: cause for name, cause in stale.items() if name in ranSteps(case)}


def ranSteps(case: Case) -> list[str]:
    """Those that gave results, or withheld them."""
    failed = {finding["code"] for finding in case.study.get("findings", ())}
    steps = case.study.get("settings", {}).get("steps", ())
    return [name for name in steps if name in case.study["fingerprints"] or f"{name}-failed" in failed]


def _ownChange(step: dict[str, Any], study: dict[str, Any], settings: Store) -> str | None:
    if (name := step["name"]) not in study["settings"]["steps"]:
        return None
    if name in study["models"] and study["models"][name]["sha256"] != (digest := digestInUse(settings, name)):
        return f"another {name} model is in use" if digest else f"the {name} model is not loaded"
    for option in (Option(**fields) for fields in step["options"]):
        try:
            value = option.checked(settings.get("options", {}).get(option.name, option.default))
        except LungTextureQuantError:
            value = None
        if value != study["settings"]["options"].get(option.name):
            return f"the setting '{option.title}' changed"
    return None
