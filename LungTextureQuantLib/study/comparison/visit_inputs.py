"""The keywords of ``compare`` that are about its scans. The baseline has those of ``analyze``."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...core.errors import Cancelled, LungTextureQuantError
from ...core.progress import Progress
from ...core.remedies import Keyword, Part, Remedy
from ...core.roles import INSPIRATION, Role
from ...io.scan_input import ScanInput, scan_keywords
from ...io.scans import load_scan
from ..analysis import scan_inputs
from ..visit import hu_offset_of
from .analysed_visit import BASELINE, FOLLOWUP, VISIT_TITLES

SCAN_KEYWORDS = tuple(keyword for role in Role for keyword in scan_keywords(role))
Inputs = dict[Role, ScanInput]


def keyword_at(visit: str, keyword: str) -> str:
    """The name in ``compare`` of one of ``SCAN_KEYWORDS``, such as ``followup_mask``."""
    if keyword == INSPIRATION:
        return visit
    return keyword if visit == BASELINE else f"{visit}_{keyword}"


def gather_inputs(keywords: Mapping[str, Any]) -> dict[str, Inputs]:
    """By visit, with each scan's offset filled in. The follow-up takes the baseline's, unless it has its own."""
    known = {keyword_at(visit, keyword) for visit in VISIT_TITLES for keyword in SCAN_KEYWORDS}
    if unknown := sorted(set(keywords) - known):
        raise TypeError(f"compare() got an unexpected keyword argument '{unknown[0]}'")
    visits = {}
    for visit in VISIT_TITLES:
        with naming_visit(visit):
            visits[visit] = scan_inputs({name: keywords.get(keyword_at(visit, name)) for name in SCAN_KEYWORDS})
    if (later := visits[FOLLOWUP][INSPIRATION]).hu_offset is None:
        visits[FOLLOWUP][INSPIRATION] = replace(later, hu_offset=visits[BASELINE][INSPIRATION].hu_offset)
    return {
        visit: {role: replace(own, hu_offset=hu_offset_of(inputs, role)) for role, own in inputs.items()}
        for visit, inputs in visits.items()
    }


def read_scans(visits: Mapping[str, Inputs], progress: Progress) -> dict[str, Inputs]:
    """The same inputs with loaded scans. One that carries no spacing takes its visit's, or else the baseline's."""
    loaded: dict[str, Inputs] = {visit: {} for visit in visits}
    for visit, role in progress.over([(visit, role) for visit, inputs in visits.items() for role in inputs]):
        own = visits[visit][role]
        spacings = (visits[name][INSPIRATION].spacing for name in (visit, BASELINE))
        with naming_visit(visit):
            scan = load_scan(
                own.source,
                role=role,
                series=own.series,
                spacing_mm=own.spacing,
                fallback_spacing_mm=next((spacing for spacing in spacings if spacing is not None), None),
                hu_offset=own.hu_offset or 0.0,
            )
        loaded[visit][role] = ScanInput(scan, own.mask)
    return loaded


def describe_inputs(visits: Mapping[str, Inputs]) -> dict[str, Any]:
    """Each scan's spacing and offset by keyword, for ``study.json``."""
    settings: dict[str, Any] = {}
    for visit, inputs in visits.items():
        for role, own in inputs.items():
            spacing = None if own.spacing is None else [float(value) for value in own.spacing]
            settings[keyword_at(visit, role.prefixed("spacing"))] = spacing
            settings[keyword_at(visit, role.prefixed("hu_offset"))] = own.hu_offset
    return settings


@contextmanager
def naming_visit(visit: str) -> Iterator[None]:
    """Make an error about one visit say which, and name that visit's keywords."""
    try:
        yield
    except Cancelled:
        raise
    except LungTextureQuantError as error:
        parts = (_at_visit(part, visit) for part in error.parts)
        raise LungTextureQuantError(f"At {VISIT_TITLES[visit]}: ", *parts, private=error.private) from error


def _at_visit(part: Part, visit: str) -> Any:
    if isinstance(part, Remedy):
        return Remedy(part.action, *(_at_visit(inner, visit) for inner in part.parts))
    if isinstance(part, Keyword) and part.full_name in SCAN_KEYWORDS:
        return Keyword(keyword_at(visit, part.full_name), part.value)
    return part
