"""The library's names, in the words of the panel."""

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
