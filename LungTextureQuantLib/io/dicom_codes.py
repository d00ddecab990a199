"""The coded concepts for our regions, classes and measures: standard ones where they exist, and otherwise our own."""

from typing import NamedTuple

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..core.measures import MeasureKind
from ..core.outputs import LabelClass

OWN_SCHEME = "99LTQ"
SCT, DCM = codes.SCT, codes.DCM
SIDES = {"right": SCT.Right, "left": SCT.Left}
PARTS = {
    "upper_lobe": SCT.UpperLobeOfLung,
    "middle_lobe": SCT.MiddleLobeOfRightLung,
    "lower_lobe": SCT.LowerLobeOfLung,
    "upper_third": SCT.UpperZoneOfLung,
    "middle_third": SCT.MiddleZoneOfLung,
    "lower_third": SCT.LowerZoneOfLung,
}
DEPTHS = {"core": SCT.Central, "rind": SCT.Peripheral}
CENTRILOBULAR = Code("68328006", "SCT", "Centriacinar emphysema")
DISEASES = {
    "emphysema": Code("87433001", "SCT", "Pulmonary emphysema"),
    "centrilobular": CENTRILOBULAR,
    "paraseptal": Code("31898008", "SCT", "Paraseptal emphysema"),
    "panlobular": Code("4981000", "SCT", "Panacinar emphysema"),
    "fsad": SCT.AirTrapping,
}
MEASURES = {
    "volume": (SCT.Volume, None),
    "mass": (Code("118538004", "SCT", "Mass"), None),
    "mean_hu": (DCM.AttenuationCoefficient, SCT.Mean),
    "sd_hu": (DCM.AttenuationCoefficient, SCT.StandardDeviation),
    "perc10": (DCM.AttenuationCoefficient, SCT._10thPercentileValueOfPopulation),
    "skewness": (DCM.Skewness, None),
    "kurtosis": (DCM.Kurtosis, None),
}
"""The concept and its derivation."""
UNITS = {
    "mL": Code("mL", "UCUM", "milliliter"),
    "g": Code("g", "UCUM", "gram"),
    "g/L": Code("g/L", "UCUM", "gram per liter"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm²/mL": Code("mm2/mL", "UCUM", "square millimeter per milliliter"),
    "mm/mL": Code("mm/mL", "UCUM", "millimeter per milliliter"),
    "1/mL": Code("/mL", "UCUM", "per milliliter"),
    "HU": codes.UCUM.HounsfieldUnit,
    "%": codes.UCUM.Percent,
}


class Site(NamedTuple):
    place: Code
    side: Code | None
    depth: Code | None


def own_code(value: str, meaning: str) -> Code:
    return Code(value, OWN_SCHEME, short_text(meaning))


def short_text(text: str) -> str:
    """What a DICOM long string can hold."""
    return " ".join(text.replace("\\", "/").split()).encode()[:64].decode(errors="ignore")


def site_of(region: str) -> Site:
    """Of a region such as ``lungs``, ``right_upper_lobe`` or ``left_lower_third_rind``."""
    words = region.split("_")
    place = next((code for part, code in PARTS.items() if part in region), SCT.Lung)
    return Site(place, SIDES.get(words[0]), DEPTHS.get(words[-1]))


def segment_codes(map_name: str, item: LabelClass) -> tuple[Code, Code, Code | None]:
    """A segment's category, its type and the type's side."""
    if map_name == "airways":
        return SCT.AnatomicalStructure, SCT.TracheaAndBronchus, None
    if map_name in ("vessels", "small_vessels"):
        return SCT.AnatomicalStructure, SCT.BloodVessel, None
    if map_name == "fissures":
        return SCT.AnatomicalStructure, own_code(item.key, item.name), None
    if (map_name, item.key) == ("lesions", "bronchus"):
        return SCT.AnatomicalStructure, SCT.Bronchus, None
    if map_name in ("lesions", "opacities"):
        return SCT.MorphologicallyAbnormalStructure, own_code(f"{map_name}_{item.key}", item.name), None
    if map_name in ("lungs", "lobes", "regions"):
        return SCT.AnatomicalStructure, *site_of(item.key)[:2]
    if disease := CENTRILOBULAR if map_name == "centrilobular_grade" else DISEASES.get(item.key):
        return SCT.MorphologicallyAbnormalStructure, disease, None
    return SCT.Tissue, own_code(f"{map_name}_{item.key}", item.name), None


def measure_codes(name: str, kind: MeasureKind) -> tuple[Code, Code | None]:
    """A measure's concept and derivation. Our own codes have the measure's name as their value."""
    return MEASURES.get(name) or (own_code(name, kind.meaning), None)


def unit_code(unit: str) -> Code:
    return UNITS.get(unit, codes.UCUM.NoUnits)


def algorithm_family(map_name: str) -> Code:
    if map_name in ("lungs", "lobes", "fissures", "regions", "airways", "vessels", "small_vessels", "covered"):
        return DCM.MorphologicalOperations
    return DCM.HistogramAnalysis if map_name in ("laa", "prm", "prm_fraction") else DCM.ArtificialIntelligence
