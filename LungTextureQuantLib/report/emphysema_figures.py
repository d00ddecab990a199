"""The figures that all speak of emphysema, side by side."""

from ..core.measures import SUBTYPE_SHARE
from ..io.results import Results
from ..models.subtypes import CENTRILOBULAR, PANLOBULAR, PARASEPTAL
from .measure_tables import values_by_region
from .rendering import format_value

SUBTYPE_KEYS = (CENTRILOBULAR.key, PARASEPTAL.key, PANLOBULAR.key)
FIGURES = {
    "laa950_normalised": (
        "Normalised LAA-950",
        "Below −950 HU, with air put at −1000 HU and a 1 mm blur",
        "Quote this as the extent of emphysema. Cut-offs for plain LAA-950 do not hold for it",
    ),
    "laa950": (
        "Plain LAA-950",
        "Below −950 HU as scanned. Noise and a sharp kernel raise it",
        "To set beside papers and other programs, on a like protocol",
    ),
    "prm_emphysema": (
        "PRM emphysema",
        "Below −950 HU, and below −856 HU in expiration; blurred, in the scans' own HU",
        "Only with the other classes of that map",
    ),
    "prm_fraction_emphysema": (
        "PRM by air fraction",
        "Over 98.5 % air, and over 90 % in expiration",
        "Only with the other classes by air fraction",
    ),
    "tissue_emphysema": (
        "Tissue class",
        "Lung of which holes take up about a third or more",
        "To say where emphysema is advanced",
    ),
    "subtypes": (
        "Subtypes together",
        "Lung with holes or cysts within about 1 cm, and the intact lung between them",
        "To say which kind is where; never as lung destroyed",
    ),
}
"""The title of each, what it counts and when to quote it."""
BY_OTHER_MODEL = "Lung that your model gives this name"


def subtype_shares(results: Results) -> dict[str, float]:
    """The percent of lung in each class of the subtype map that is a kind of emphysema, by the class's name."""
    classes = results.maps["subtypes"].classes if "subtypes" in results.maps else ()
    return {item.name: results.measure(SUBTYPE_SHARE.name_for(item)) for item in classes if item.key in SUBTYPE_KEYS}


def has_bundled_method(results: Results, step: str) -> bool:
    """What a map claims is known only for the bundled methods, which alone give these further maps."""
    return {"subtypes": "lesions", "tissue": "opacities"}[step] in results.maps


def emphysema_rows(results: Results) -> list[list[str]]:
    """The title, value, meaning and use of each figure that the results have."""
    values = values_by_region(results)["lungs"]
    if shares := subtype_shares(results):
        values["subtypes"] = sum(shares.values())
    rows = []
    for name, (title, meaning, use) in FIGURES.items():
        step = {"subtypes": "subtypes", "tissue_emphysema": "tissue"}.get(name)
        if step and not has_bundled_method(results, step):
            meaning, use = BY_OTHER_MODEL, "Only with the model's name"
        if name in values:
            rows.append([title, format_value(values[name], "%"), meaning, use])
    return rows
