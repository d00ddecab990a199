"""The library's names and messages, in the words of the panel."""

import re
from typing import Any

STEPS = {
    "lungs": "Lungs",
    "density": "Density",
    "subtypes": "Emphysema subtypes (IGMRF)",
    "tissue": "Tissue classes (Minkowski)",
    "motion": "Registration and mechanics",
    "prm": "Gas trapping (PRM)",
    "multiscale": "Multi-scale features",
    "patterns": "Latent patterns",
    "phenotypes": "Phenotypes",
}
MEASURES = {
    "awv": "Airway to lung volume",
    "mean_hu": "Mean density",
    "haa600_250": "HAA-600 to -250",
    "sd_hu": "SD of density",
    "adi_median": "ADI median",
    "mean_hu_expiration": "Mean density, expiration",
    "laa856_expiration": "LAA-856, expiration",
    "volume_expiration": "Volume, expiration",
    "volume_ratio": "Volume ratio, expiration to inspiration",
    "air_trapping": "Air trapping by air fraction",
    "tissue_fraction_median": "Tissue fraction, median",
}
CLASS_MEASURES = {
    "rca_{}": ("subtypes", "{}"),
    "srp_{}": ("subtypes", "Probability: {}"),
    "cle_{}": ("centrilobular_grade", "{} centrilobular"),
    "tissue_{}": ("tissue", "{}"),
    "pattern_{}": ("patterns", "{}"),
    "share_{}": ("factors", "Lung in {}"),
    "prm_{}": ("prm", "{}"),
    "prm_fraction_{}": ("prm_fraction", "By air fraction: {}"),
    "tprm_{}_surface": ("prm", "Surface: {}"),
    "tprm_{}_breadth": ("prm", "Mean breadth: {}"),
    "tprm_{}_euler": ("prm", "Euler number: {}"),
}
"""By a measure's name, with a gap for a class: the map that names its classes, and how it reads."""
SPACING = "in the Volumes module, under Volume Information (a true 1 mm scan needs an origin other than 0)"
WAYS_OUT = (
    (r"Exchange them(?=, or give --accept)", "Press Swap"),
    (r"give --accept [\w-]+ if", "press Analyze anyway if"),
    (
        r"No series in .* Give that series with --source\..*",
        "The scan differs from its DICOM series, as it was moved, cropped or corrected for gantry tilt. Choose another "
        "format, or load the series again.",
    ),
    (r"--out\b", "the results folder"),
    (r"[Gg]ive fewer --workers", "set fewer Cases at once"),
    (r"with --(expiration-)?spacing X,Y,Z", SPACING),
    (r"Give --(expiration-)?hu-offset (\S+)(?=\.)", r"Set the \1HU offset under Scans > Details to \2"),
    (r"--(expiration-)?hu-offset", r"the \1HU offset under Scans > Details"),
    (r"expiration-HU", "expiration's HU"),
    (r"Give --mask-labels with one of .*", "Name the segments, as in Right lung, or set Labels under Lungs."),
    (r"give the right --mask-labels", "set the right Labels under Lungs"),
    (r"--mask-labels (\S+) is not understood\. Give", r"Labels cannot be \1. Under Lungs, give"),
    (r"--mask-labels ", "the Labels "),
    (r"give a mask with --(expiration-)?mask", "choose a segmentation under Lungs"),
    (r"or a model of inspirations alone", "or remove the model under Teach"),
    (r"Give a file that train patterns wrote|Run cohort factors again", "Remove it under Teach"),
    (r"Give --expiration\b(?!-)", "Choose an expiration under Scans"),
    (r" Leave it out of --steps\.", " Analyze runs the steps that can."),
    (r"(Copy it again), or leave out --model", r"\1"),
    (r"leave out --model", "remove the model under Teach"),
    (r"Give it with --model", "Load it under Teach"),
    (r"(cannot apply the model .*)Update LungTextureQuant", r"\1Remove it under Teach, or update LungTextureQuant"),
    (r"Give one --model of each kind", "Remove one under Teach"),
    (r"--reference-volume", "The reference volume"),
    (r"--label\b", "The case label"),
    (r", and even --overwrite leaves those alone", ""),
    (r"Give --overwrite, or name", "Name"),
    (r"Install them with logic\.installPackages.*", "Press Install packages under Scans."),
)


def forPanel(message: str, canOverrule: bool = False) -> str:
    """Name the panel's way out where the library names an option of the command line."""
    if not canOverrule:
        message = re.sub(r", or give --accept [\w-]+ if this is right", "", message)
    for pattern, replacement in WAYS_OUT:
        message = re.sub(pattern, replacement, message)
    return message


def overrulable(message: str) -> str | None:
    """The plausibility check that stopped an analysis with this message."""
    found = re.search(r"give --accept ([\w-]+) if this is right\.$", message)
    return found[1] if found else None


def spelt(name: str) -> str:
    return name.replace("_", " ").capitalize()


def stepTitle(name: str) -> str:
    return STEPS.get(name) or spelt(name)


def measureTitle(name: str, study: dict[str, Any]) -> str:
    if name == "phenotype_probability":
        return f"Probability of {study['facts']['phenotypes']['positive']}"
    for pattern, (source, form) in CLASS_MEASURES.items():
        for label in study["maps"].get(source, {}).get("classes", ()):
            if name == pattern.format(label["key"]):
                return form.format(label["name"])
    return re.sub(r"^([LH])aa(\d+)", r"\1AA-\2", MEASURES.get(name) or spelt(name)).replace(" hu", " HU")


def inTable(message: str) -> str:
    """Name the cohort table's column where the library names an option of the command line."""
    return re.sub(
        r"--(?!workers|model|out\b)([a-z][a-z-]+)",
        lambda option: f"the column '{option[1].replace('-', '_')}'",
        message,
    )
