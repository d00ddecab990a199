"""What the labels of a user's lung mask mean. Names come first, then patient space; a guess is never made."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.errors import LungTextureQuantError
from ..core.remedies import Action, Keyword, Remedy
from ..core.scan import Scan
from ..io.masks import MaskLayer
from .body import AIR_BELOW_HU
from .components import centre_of

RUL, RML, RLL = "right_upper_lobe", "right_middle_lobe", "right_lower_lobe"
LUL, LLL = "left_upper_lobe", "left_lower_lobe"
LOBES = (RUL, RML, RLL, LUL, LLL)
PARTS = ("lungs", "right", "left", *LOBES)
CIP_REGIONS = {1: "lungs", 2: "right", 3: "left", 4: RUL, 5: RML, 6: RLL, 7: LUL, 8: LLL}
CIP_THIRDS = (
    dict.fromkeys((9, 10, 11), "left") | dict.fromkeys((12, 13, 14), "right") | dict.fromkeys((20, 21, 22), "lungs")
)
CIP_AIRWAY = 2
CONVENTIONS: dict[str, dict[int, str]] = {
    "lungmask": {1: "right", 2: "left"},
    "lungmask-lobes": dict(enumerate((LUL, LLL, RUL, RML, RLL), 1)),
    "totalsegmentator": dict(enumerate((LUL, LLL, RUL, RML, RLL), 10)),
    "totalsegmentator-v1": dict(enumerate((LUL, LLL, RUL, RML, RLL), 13)),
    "cip": CIP_REGIONS | CIP_THIRDS,
}
WORDS = {"r": "right", "rt": "right", "l": "left", "lt": "left", "superior": "upper", "inferior": "lower"}
MIN_UNNAMED_LUNG_ML = 50.0
MIN_UNNAMED_LUNG_AERATED = 0.5
"""A DICOM segment that is not called lung counts as lung from this size and share of air: no nodule, and no body."""
FILLERS = {"lung", "lungs", "lobe", "of", "the", "whole", "both", "total"}

Label = tuple[int, int]
"""A layer and a value in it."""
Meanings = dict[Label, str]


class Segment(NamedTuple):
    """What the scan says of one label. The centre is a voxel index."""

    voxels: int
    centre: np.ndarray
    aerated: float


def label_meanings(
    layers: Sequence[MaskLayer], scan: Scan, midline: float, convention: str | None, name: str
) -> Meanings:
    """One of ``PARTS`` for each label that is lung.

    Args:
        midline: Column of the body's middle.
        convention: ``binary``, a key of ``CONVENTIONS``, or a list such as ``1=left,2=right``.
    """
    segments = _segments(layers, scan)
    if not segments:
        state = "lies outside the scan" if any(layer.has_labels for layer in layers) else "is empty"
        raise LungTextureQuantError(f"{name} {state}. Give the mask that was made for this scan, or leave it out.")
    named = {(n, value): _part_named(text) for n, layer in enumerate(layers) for value, text in layer.names.items()}
    stated = {label: part for label, part in named.items() if part and label in segments}
    if convention:
        stated = _by_convention(segments, convention)
    elif not stated and layers[0].kinds is not None:
        coded = {(n, value): _part_named((layers[n].kinds or {})[value]) for n, value in segments}
        stated = {label: part for label, part in coded.items() if part}
        if not stated:
            segments = _lung_like(segments, layers, scan, name)
    if convention or stated:
        if not stated or not _fits_anatomy(stated, segments, midline):
            raise LungTextureQuantError(
                f"The labels of {name} do not fit ",
                Keyword("mask_labels", convention) if convention else "their names",
                f": {_summary(segments, midline)}. Check that neither image is mirrored, and ",
                Remedy(Action.CORRECT_MASK_LABELS, "give the right ", Keyword("mask_labels")),
                "; 'binary' takes the sides from the scan.",
            )
        return stated
    readings = [_by_convention(segments, known) for known in CONVENTIONS if known != "cip" or _may_be_cip(segments)]
    fitting = [r for r in readings if _explains(r, segments) and _fits_anatomy(r, segments, midline)]
    sides = {label: _side(segment, midline) for label, segment in segments.items()}
    if len(segments) == 1:
        return dict.fromkeys(segments, "lungs")
    if sorted(sides.values()) == ["left", "right"] and _explains(sides, segments) and _is_balanced(segments):
        return sides
    if fitting and all(reading == fitting[0] for reading in fitting):
        return fitting[0]
    raise LungTextureQuantError(
        f"It is unclear what the labels of {name} mean: {_summary(segments, midline)}. ",
        Remedy(
            Action.GIVE_MASK_LABELS,
            "Give ",
            Keyword("mask_labels"),
            f" with one of binary, {', '.join(CONVENTIONS)}, or a list such as 1=right,2=left",
        ),
        ".",
    )


def parse_convention(convention: str) -> dict[int, str]:
    """The part for each value; empty for ``binary``, in which every value is lung."""
    if convention == "binary" or convention in CONVENTIONS:
        return CONVENTIONS.get(convention, {})
    pairs = [re.fullmatch(r"\s*([0-9]{1,5})\s*=\s*(\w+)\s*", item) for item in convention.split(",")]
    if not all(pair and pair[2] in PARTS for pair in pairs):
        raise LungTextureQuantError(
            Keyword("mask_labels", convention),
            f" is not understood. Give binary, {', '.join(CONVENTIONS)}, or a list such "
            f"as 1=right,2=left with parts from: {', '.join(PARTS)}.",
        )
    return {int(pair[1]): pair[2] for pair in pairs if pair}


def _segments(layers: Sequence[MaskLayer], scan: Scan) -> dict[Label, Segment]:
    segments = {}
    for number, layer in enumerate(layers):
        for value, box in enumerate(ndimage.find_objects(layer.labels), 1):
            if box is not None:
                own = layer.labels[box] == value
                centre = centre_of(own) + [side.start for side in box]
                aerated = float(np.mean(scan.hu.array[box][own] < AIR_BELOW_HU))
                segments[number, value] = Segment(int(np.count_nonzero(own)), centre, aerated)
    return segments


def _lung_like(
    segments: dict[Label, Segment], layers: Sequence[MaskLayer], scan: Scan, name: str
) -> dict[Label, Segment]:
    volumes_ml = {label: segment.voxels * scan.hu.geometry.voxel_ml for label, segment in segments.items()}
    lungs = {
        label: segment
        for label, segment in segments.items()
        if volumes_ml[label] >= MIN_UNNAMED_LUNG_ML and segment.aerated >= MIN_UNNAMED_LUNG_AERATED
    }
    if not lungs:
        told = [f"  {value} is {layers[n].names[value]!r} ({ml:.1f} mL)" for (n, value), ml in volumes_ml.items()]
        raise LungTextureQuantError(
            f"{name} holds no lung: no segment is named as lung, or is large and filled with air. Give a mask of the "
            "lungs, or leave it out.",
            private="\n".join(told),
        )
    return lungs


def _by_convention(segments: dict[Label, Segment], convention: str) -> Meanings:
    parts = parse_convention(convention)
    if not parts:
        return dict.fromkeys(segments, "lungs")
    if convention == "cip":  # the low byte is the region and the high byte a type, such as vessel or airway
        return {
            label: parts[label[1] & 255]
            for label in segments
            if label[1] & 255 in parts and label[1] >> 8 != CIP_AIRWAY
        }
    return {label: parts[label[1]] for label in segments if label[1] in parts}


def _may_be_cip(segments: dict[Label, Segment]) -> bool:
    """CIP's thirds share their numbers with TotalSegmentator's lobes, but a lung always has all three."""
    regions = {value & 255 for _, value in segments}
    return all(len(regions & set(thirds)) in (0, 3) for thirds in ((9, 10, 11), (12, 13, 14)))


def _part_named(text: str) -> str | None:
    """``Right lung``, ``lung_upper_lobe_left`` or ``RUL``, but no ``left lung nodule``."""
    words = [WORDS.get(word, word) for word in re.findall("[a-z]+", re.sub("([a-z])([A-Z])", r"\1 \2", text).lower())]
    for part in PARTS:
        initials = "".join(word[0] for word in part.split("_"))
        is_spelt = set(words) - FILLERS == set(part.split("_")) - FILLERS and {"lung", "lungs", "lobe"} & set(words)
        if is_spelt or (part in LOBES and words == [initials]):
            return part
    return None


def _side(segment: Segment, midline: float) -> str:
    return "right" if segment.centre[2] < midline else "left"


def _is_balanced(segments: dict[Label, Segment]) -> bool:
    """Two lungs, and not the lungs and a trachea."""
    sizes = [segment.voxels for segment in segments.values()]
    return min(sizes) > 0.1 * max(sizes)


def _explains(meanings: Meanings, segments: dict[Label, Segment]) -> bool:
    """Whether what is called lung holds air, and is most of the labelled air."""
    air = {label: segment.voxels * segment.aerated for label, segment in segments.items()}
    total = sum(air[label] for label in meanings)
    solid = sum(segments[label].voxels for label in meanings if segments[label].aerated < 0.15)
    left_out = max((amount for label, amount in air.items() if label not in meanings), default=0)
    is_whole_body = len(segments) > 20  # gas in the gut is labelled too
    return total > 0 and solid < 0.05 * total and (is_whole_body or left_out < 0.05 * total)


def _fits_anatomy(meanings: Meanings, segments: dict[Label, Segment], midline: float) -> bool:
    """Right is right of left, an upper lobe is above the others, and a middle lobe is in front of the lower."""
    centres = {}
    for part in set(meanings.values()) - {"lungs"}:
        own = [segments[label] for label, meaning in meanings.items() if meaning == part]
        centres[part] = np.average([item.centre for item in own], axis=0, weights=[item.voxels for item in own])
    right, left = (
        [centre[2] for part, centre in centres.items() if part.startswith(side)] for side in ("right", "left")
    )
    sides_fit = all(a < b for a, b in product(right or [midline], left or [midline])) or not centres
    rising = [(RLL, RUL, 0), (RML, RUL, 0), (LLL, LUL, 0), (RML, RLL, 1)]
    return sides_fit and all(centres[a][axis] < centres[b][axis] for a, b, axis in rising if {a, b} <= set(centres))


def _summary(segments: dict[Label, Segment], midline: float) -> str:
    told = [f"{value} lies on the patient's {_side(segment, midline)}" for (_, value), segment in segments.items()]
    return ", ".join(told[:8]) + (" and so on" if len(told) > 8 else "")
