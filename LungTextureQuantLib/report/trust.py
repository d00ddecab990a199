"""The quality findings in a few words each, sorted by what they cast doubt on."""

from ..core.roles import EXPIRATION, INSPIRATION
from ..io.results import Results

PROTOCOL, MASK, LOBES, REGISTRATION, OTHER = "Protocol", "Mask", "Lobes", "Registration", "Other findings"
WORDS = {
    PROTOCOL: {
        "thick-slices": "thick slices",
        "noise": "much noise",
        "contrast": "contrast medium",
        "air-offset": "air reads far from −1000 HU",
        "air-unknown": "no air to calibrate by",
        "streaks": "metal or streaks",
        "shallow-breath": "dense lungs, as in a shallow breath",
        "small-chest": "a chest of a child's size",
        "in-plane": "no contiguous slices",
        "lossy-compression": "lossy compression",
        "damaged-slices": "damaged slices",
        "slice-gaps": "missing slices",
        "repeated-slices": "repeated slices",
        "unreadable-files": "unreadable files",
        "part-of-series": "only part of a series",
        "named-expiration": "the inspiration is named as an expiration",
        "little-volume-change": "the lungs shrank little, from severe gas trapping or a breath not let out",
        "kernels-differ": "the two scans' kernels differ",
        "kernels-matched": "the sharper scan was softened",
        "air-fraction-uncertain": "unlike kernels make PRM by air fraction uncertain",
        "accepted-patient": "the scans may be of two patients",
        "accepted-dates": "the scans' dates differ",
        "accepted-same-scan": "the two scans seem to be one",
        "accepted-swapped": "the two scans seem swapped",
        "accepted-orientation": "the orientation seems wrong",
        "accepted-missing-slices": "missing slices",
        "accepted-slab": "a slab of slices does not fit",
    },
    MASK: {
        "lungs-cut-off": "the scan cuts off the lungs",
        "partial-mask": "aerated lung lies outside it",
        "one-lung": "one lung only",
        "pleural-air": "air like a pneumothorax was left out",
        "subpleural-air": "air under the ribs counts as lung",
        "airless-lung": "airless tissue counts as lung",
        "pleural-fluid": "what looks like an effusion was left out",
        "no-trachea": "large bronchi may count as lung",
        "accepted-mask-position": "it seems shifted or mirrored",
        "accepted-lung-size": "the lungs' size is implausible",
        "accepted-lung-mask": "it does not look like lungs",
    },
    LOBES: {
        "lobes-failed": "none were sought",
        "no-right-lobes": "withheld on the right",
        "no-left-lobes": "withheld on the left",
        "no-right-middle-lobe": "on the right, only the lower lobe is outlined",
        "uncertain-right-lobes": "uncertain boundaries on the right",
        "uncertain-left-lobes": "uncertain boundaries on the left",
    },
    REGISTRATION: {
        "motion-failed": "it failed, so gas trapping is withheld",
        "registration-doubtful": "it is doubtful",
        "mass-balance": "the two scans hold different amounts of tissue",
        "partly-covered": "the expiration shows only part of the lungs",
    },
}
"""By subject and code. A finding that is not listed is named by its code."""


def trust_rows(results: Results) -> list[list[str]]:
    """A subject and its verdict in each row. Every finding is in one of them."""
    concerns: dict[str, dict[str, None]] = {subject: {} for subject in (*WORDS, OTHER)}
    for finding in results.findings:
        code = finding.code.removeprefix(f"{EXPIRATION}-")
        subject = next((subject for subject, words in WORDS.items() if code in words), OTHER)
        words = WORDS.get(subject, {}).get(code, code)
        concerns[subject][words if code == finding.code else f"{words} (expiration)"] = None
    origin = "Your own." if results.record["inputs"][INSPIRATION]["mask"] == "given" else "Automatic."
    all_clear = {PROTOCOL: "No check raised a concern.", MASK: f"{origin} No check raised a concern; see its outline."}
    if verdict := results.facts.get("registration", {}).get("verdict"):
        all_clear[REGISTRATION] = f"{verdict.capitalize()}, by its own checks."
    rows = [
        [subject, f"Caution: {'; '.join(own)}." if own else all_clear.get(subject, "")]
        for subject, own in concerns.items()
    ]
    return [row for row in rows if row[1]]
