"""The name, title and unit of every measure.

They stand here and not with their steps, since the panel and the export also word the results of earlier versions.
"""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

from .outputs import LabelClass
from .roles import Role

LOW_ATTENUATION_HU = (-950, -925, -910, -856)
HIGH_ATTENUATION_HU = (-700, -600, -500, -250)
HOLE_WIDTHS_MM = (5, 10, 20)
BULLA_FROM_MM = HOLE_WIDTHS_MM[1]
HOLE_SHARES = {
    "holes_under_5mm": "under 5 mm",
    "holes_5_to_10mm": "5 to 10 mm",
    "holes_10_to_20mm": "10 to 20 mm",
    "holes_over_20mm": "over 20 mm",
}
"""The measure of each range of ``HOLE_WIDTHS_MM``."""
SCORE_UNIT = "SD"
DECIMALS = {"mL": 0, "HU": 0, "g": 0, "g/L": 1, "%": 1}
"""As many as each unit deserves."""


class MeasureKind(NamedTuple):
    """``title`` heads a column beside its like. ``long_title`` stands alone, where the title would not do."""

    title: str
    unit: str
    long_title: str = ""

    @property
    def meaning(self) -> str:
        return self.long_title or self.title

    @property
    def heading(self) -> str:
        return self.title if self.unit == "ratio" else f"{self.title} ({self.unit})"


class ClassMeasure(NamedTuple):
    """A measure for each class of a label map. ``{}`` stands for the class."""

    name: str
    map_name: str
    title: str
    long_title: str
    unit: str = "%"

    def name_for(self, item: LabelClass) -> str:
        return self.name.format(item.key)

    def kinds(self, classes: Iterable[LabelClass]) -> dict[str, MeasureKind]:
        return {
            self.name_for(item): MeasureKind(self.title.format(item.name), self.unit, self.long_title.format(item.name))
            for item in classes
        }


MEASURES = {
    "volume": MeasureKind("Volume", "mL", "Lung volume"),
    "awv": MeasureKind("Airway to lung volume", "%", "Airway volume over lung volume"),
    "vessel_volume": MeasureKind("Vessel volume", "mL"),
    "bv5": MeasureKind("BV5", "mL", "BV5: volume of vessels under 5 mm² in cross-section"),
    "fissure_completeness": MeasureKind("Completeness", "%", "Fissure completeness"),
    "boundary_certainty": MeasureKind("Certainty", "%", "Share of the lobar boundary that is certain"),
    "mean_hu": MeasureKind("Mean density", "HU"),
    "sd_hu": MeasureKind("SD of density", "HU"),
    **{f"laa{-hu}": MeasureKind(f"LAA{hu}", "%", f"Lung below {hu} HU") for hu in LOW_ATTENUATION_HU},
    **{f"haa{-hu}": MeasureKind(f"HAA{hu}", "%", f"Lung above {hu} HU") for hu in HIGH_ATTENUATION_HU},
    "haa600_250": MeasureKind("HAA-600 to -250", "%", "Lung between -600 and -250 HU"),
    "perc10": MeasureKind("Perc10", "HU", "10th percentile of attenuation"),
    "perc15": MeasureKind("Perc15", "HU", "15th percentile of attenuation"),
    "skewness": MeasureKind("Skewness", "ratio"),
    "kurtosis": MeasureKind("Excess kurtosis", "ratio"),
    "mass": MeasureKind("Mass", "g"),
    "laa950_normalised": MeasureKind("Normalised LAA-950", "%", "Emphysema: lung destroyed (normalised LAA-950)"),
    "laa950_tracheal_air": MeasureKind("By tracheal air", "%", "Normalised LAA-950 by tracheal air alone"),
    "laa950_outside_air": MeasureKind("By outside air", "%", "Normalised LAA-950 by outside air alone"),
    **{name: MeasureKind(f"Holes {size}", "%", f"Lung in holes {size} wide") for name, size in HOLE_SHARES.items()},
    "largest_bulla": MeasureKind("Largest bulla", "mL", "Largest bulla or space of confluent emphysema"),
    "ei_ratio": MeasureKind("E/I ratio", "ratio", "Mean density in expiration over that in inspiration"),
    "relative_volume_change": MeasureKind("Relative volume change", "%", "Relative volume change, -950 to -856 HU"),
    "perc15_normalised": MeasureKind("Normalised Perc15", "HU"),
    "mean_hu_normalised": MeasureKind("Normalised mean density", "HU"),
    "perc15_volume_adjusted": MeasureKind("Perc15, adjusted for volume", "HU"),
    "pd15": MeasureKind("PD15", "g/L", "PD15: the density to compare between visits"),
    "jacobian_median": MeasureKind("Median Jacobian", "ratio"),
    "strain_trace_median": MeasureKind("Median strain trace", "ratio"),
    "strain_variance_median": MeasureKind("Median strain variance", "ratio"),
    "adi_median": MeasureKind("Median ADI", "ratio", "Median anisotropic deformation index"),
    "volume_ratio": MeasureKind("Volume ratio, expiration to inspiration", "ratio"),
    "fsad_normalised": MeasureKind("fSAD outside emphysema", "%", "Gas trapping in the rest of the lung (fSAD)"),
    "air_trapping": MeasureKind("Air trapping by air fraction", "%"),
    "tissue_fraction_median": MeasureKind("Tissue fraction, median", "%"),
    "phenotype_probability": MeasureKind("Probability of the phenotype", "ratio"),
}

SUBTYPE_SHARE = ClassMeasure("rca_{}", "subtypes", "{}", "Lung with subtype pattern: {}")
SUBTYPE_PROBABILITY = ClassMeasure("srp_{}", "subtypes", "Probability: {}", "Mean probability of subtype: {}")
GRADE_SHARE = ClassMeasure("cle_{}", "centrilobular_grade", "{} centrilobular", "Lung with centrilobular grade: {}")
TISSUE_SHARE = ClassMeasure("tissue_{}", "tissue", "{}", "Tissue: {}")
OPACITY_SHARE = ClassMeasure("opacity_{}", "opacities", "{}", "Opacity: {}")
PRM_SHARE = ClassMeasure("prm_{}", "prm", "{}", "Parametric response map: {}")
PRM_FRACTION_SHARE = ClassMeasure("prm_fraction_{}", "prm_fraction", "By air fraction: {}", "PRM by air fraction: {}")
PRM_TOPOLOGY = (
    ClassMeasure("tprm_{}_surface", "prm", "Surface: {}", "Topological PRM, surface: {}", "mm²/mL"),
    ClassMeasure("tprm_{}_breadth", "prm", "Mean breadth: {}", "Topological PRM, mean breadth: {}", "mm/mL"),
    ClassMeasure("tprm_{}_euler", "prm", "Euler number: {}", "Topological PRM, Euler number: {}", "1/mL"),
)
PATTERN_SHARE = ClassMeasure("pattern_{}", "patterns", "{}", "Lung with latent pattern: {}")
FACTOR_SCORE = ClassMeasure("{}_score", "factors", "{} score", "Score: {}", SCORE_UNIT)
FACTOR_SHARE = ClassMeasure("share_{}", "factors", "Lung in {}", "Lung in {}")
CHANGE_SHARE = ClassMeasure("change_{}", "change", "{}", "Change between visits: {}")
CLASS_MEASURES = (
    CHANGE_SHARE,
    SUBTYPE_SHARE,
    SUBTYPE_PROBABILITY,
    GRADE_SHARE,
    TISSUE_SHARE,
    OPACITY_SHARE,
    PRM_SHARE,
    PRM_FRACTION_SHARE,
    *PRM_TOPOLOGY,
    PATTERN_SHARE,
    FACTOR_SCORE,
    FACTOR_SHARE,
)


def phenotype_score_kinds(number: int) -> dict[str, MeasureKind]:
    """The mean and the variance of one principal component's scores."""
    return {
        f"phenotype_score_{number}_mean": MeasureKind(f"Score {number}", SCORE_UNIT, f"Phenotype score {number}, mean"),
        f"phenotype_score_{number}_variance": MeasureKind(
            f"Score {number}, variance", f"{SCORE_UNIT}²", f"Phenotype score {number}, variance"
        ),
    }


def prm_transition_name(baseline: LabelClass, followup: LabelClass) -> str:
    return f"prm_{baseline.key}_to_{followup.key}"


def prm_transition_kinds(classes: Iterable[LabelClass]) -> dict[str, MeasureKind]:
    """The share of lung that went from one PRM class to another, or stayed in it, between two visits."""
    return {
        prm_transition_name(old, new): MeasureKind(f"{old.name} to {new.name}", "%")
        for old, new in product(classes, repeat=2)
    }


def measure_kinds(classes_by_map: Mapping[str, Iterable[LabelClass]]) -> dict[str, MeasureKind]:
    """Every measure that results with these maps can hold, by name. A continuous map has no classes."""
    kinds = {
        role.suffixed(name): MeasureKind(role.titled(kind.title), kind.unit, role.titled(kind.meaning))
        for role in Role
        for name, kind in MEASURES.items()
    }
    for family in CLASS_MEASURES:
        kinds |= family.kinds(classes_by_map.get(family.map_name, ()))
    if visit_classes := classes_by_map.get("baseline_prm"):
        kinds |= PRM_SHARE.kinds(visit_classes) | prm_transition_kinds(visit_classes)
    for number in range(1, len(classes_by_map) + 1):
        if f"phenotype_score_{number}" in classes_by_map:
            kinds |= phenotype_score_kinds(number)
    return kinds
