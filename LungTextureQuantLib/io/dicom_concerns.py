"""What a DICOM header tells about how far its pixels can be measured."""

import re

import pydicom

from ..core.checks import Concern

SLAB = Concern(
    "slab",
    "is a maximum or minimum intensity projection (MIP or MinIP), by its header. Its voxels are the extremes of a "
    "slab, so no density, share of emphysema or texture holds.",
    "Give the plain axial reconstruction",
)
LOSSY = Concern(
    "lossy-compression",
    "has been through lossy compression, which changes noise and fine detail. Low attenuation areas, Perc15, gas "
    "trapping and texture are affected; volume, mean density and mass much less.",
)
PART_OF_SERIES = Concern(
    "part-of-series",
    "is one file of a longer series. Volume, mass and every share hold for that part only. For the whole lungs, give "
    "the series' folder.",
)
NAMED_EXPIRATION = Concern(
    "named-expiration",
    "is called an expiration by its header. LAA, Perc15, the subtypes and the tissue classes hold for a full "
    "inspiration, and understate emphysema in an expiration.",
)
EXPIRATION_WORD = r"\bE[XK]S?P(?:IR\w*)?\b"
INSPIRATION_WORD = r"\bINSP?(?:IR\w*)?\b"
"""A protocol's name, such as 'Chest insp/exp', has both and tells nothing."""
PROJECTION = r"(?<![A-Z])(?:(?:THIN|THICK|AX|SLAB)?(?:MIP|MIN ?IP|MAX ?IP)S?|M(?:AX|IN)(?:IMUM)? INTENSITY)(?![A-Z])"
MENTION = rf"(?:\b(?:FOR|NO|NON|NOT|WITH|WITHOUT|W|WO|AND|INCL|PRE)|[+&]) ?{PROJECTION}|{PROJECTION} (?:SOURCE|SRC)"
"""A protocol's name, such as 'Chest with MIPs', is often copied to its plain series."""
PROJECTION_TYPES = {"MAXIMUM", "MINIMUM"}
"""The fourth value of an enhanced image's Image Type (PS3.3 C.8.16.1.4)."""
PROJECTION_CODES = {"113048", "113051", "113078", "113079"}
LOSSY_CODE = "113040"
"""These and the projections' are from PS3.16 CID 7203, Image Derivation."""
ALWAYS_LOSSY = {f"1.2.840.10008.1.2.4.{number}" for number in (50, 51)}
"""JPEG baseline and extended."""
MAYBE_LOSSY = {f"1.2.840.10008.1.2.4.{number}" for number in (81, 91, 93, 112, 203)}
"""JPEG-LS, JPEG 2000 and JPEG XL in the forms that allow loss."""


def header_concerns(header: pydicom.Dataset) -> tuple[Concern, ...]:
    codes = {str(item.get("CodeValue")) for item in header.get("DerivationCodeSequence") or ()}
    concerns = []
    if codes & PROJECTION_CODES or _names_projection(header):
        concerns.append(SLAB)
    if LOSSY_CODE in codes or _is_lossy(header):
        concerns.append(LOSSY)
    description = _words(header, "SeriesDescription")
    if re.search(EXPIRATION_WORD, description) and not re.search(INSPIRATION_WORD, description):
        concerns.append(NAMED_EXPIRATION)
    return tuple(concerns)


def _names_projection(header: pydicom.Dataset) -> bool:
    kinds = _words(header, "ImageType") + " " + _words(header, "VolumeBasedCalculationTechnique")
    if re.search(PROJECTION, kinds) or PROJECTION_TYPES & set(kinds.split()):
        return True
    texts = (_words(header, keyword) for keyword in ("SeriesDescription", "DerivationDescription", "ImageComments"))
    return any(re.search(PROJECTION, re.sub(MENTION, "", text)) for text in texts)


def _is_lossy(header: pydicom.Dataset) -> bool:
    stated = _words(header, "LossyImageCompression")
    syntax = header.file_meta.get("TransferSyntaxUID")
    return stated in ("01", "1") or syntax in ALWAYS_LOSSY or (syntax in MAYBE_LOSSY and stated != "00")


def _words(header: pydicom.Dataset, keyword: str) -> str:
    return " ".join(re.findall(r"[A-Z0-9]+|[+&]", str(header.get(keyword) or "").upper()))
