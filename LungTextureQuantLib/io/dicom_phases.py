"""A series that passes over the same place twice: acquisitions that overlap, or whole phases of breathing."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from .dicom_headers import Frame
from .stacking import SAME_HEIGHT_MM, usual_gap_mm

MIN_PASS_SLICES = 4
MAX_OVERLAP_SLICES = 3
MAX_OVERLAP_MM = 15.0
"""Acquisitions that share no more than one of these two continue each other, as the stations of one scan do."""
EVEN_SHARE = 0.8
"""Of the gaps in a single pass, at least this share is of one width."""


def split_phases(frames: list[Frame]) -> dict[str, list[Frame]]:
    """The stacks of one series by the name that chooses each: its UID, with ``:1``, ``:2``… if there are several.

    Where two acquisitions overlap a little, the earlier one's slices are kept.
    """
    uid = frames[0].series_uid
    if len(frames) < 2 or _are_abutting(frames):
        return {uid: frames}
    passes = [part for group in _by_header(frames) for part in _by_order(group)]
    stacks: list[list[Frame]] = []
    for later in sorted(passes, key=lambda part: (len(part) < MIN_PASS_SLICES, min(map(_acquisition_order, part)))):
        if stacks and (continuation := _continuation(stacks[-1], later)) is not None:
            stacks[-1] += continuation
        else:
            stacks.append(list(later))
    if len(stacks) == 1:
        return {uid: stacks[0]}
    named = {f"{uid}:{number}": stack for number, stack in enumerate(stacks, 1)}
    return {name: [replace(frame, series_uid=name) for frame in stack] for name, stack in named.items()}


def heights_of(frames: list[Frame]) -> np.ndarray:
    """Millimetres along the first slice's normal."""
    normal = np.cross(frames[0].steps_mm[1], frames[0].steps_mm[0])
    return np.array([frame.position_mm for frame in frames]) @ (normal / np.linalg.norm(normal))


def _gaps(frames: list[Frame]) -> np.ndarray:
    return np.diff(np.sort(heights_of(frames)))


def _is_even(gaps: np.ndarray, width_mm: float) -> bool:
    return bool(gaps.min() >= SAME_HEIGHT_MM and np.mean(np.abs(gaps - width_mm) < 0.1 * width_mm) >= EVEN_SHARE)


def _are_abutting(frames: list[Frame]) -> bool:
    """Slices that fill the space once are one stack, in whatever order they were taken."""
    gaps = _gaps(frames)
    thickness = frames[0].acquisition.slice_thickness_mm or float(np.median(gaps))
    return _is_even(gaps, thickness) and gaps.min() > 0.5 * thickness


def _acquisition_order(frame: Frame) -> tuple[float, float, str, int]:
    return frame.acquisition_number, frame.instance_number, str(frame.path), frame.index


def _by_header(frames: list[Frame]) -> list[list[Frame]]:
    """Some scanners count an acquisition for each slice or turn, which then says nothing about passes."""
    keys: tuple[Callable[[Frame], Hashable], ...] = (lambda frame: frame.phase, lambda frame: frame.acquisition_number)
    for key in keys:
        groups = defaultdict(list)
        for frame in frames:
            groups[key(frame)].append(frame)
        if len(groups) > 1 and _are_passes(list(groups.values())):
            return list(groups.values())
    return [frames]


def _by_order(frames: list[Frame]) -> list[list[Frame]]:
    """Passes that only the order of their images tells apart. If it does not, the slices stay together."""
    gaps = _gaps(frames)
    if len(frames) < 3 or _is_even(gaps, usual_gap_mm(gaps)):
        return [frames]
    numbered = sorted(frames, key=lambda frame: _acquisition_order(frame)[1:])
    repeats = np.count_nonzero(gaps < SAME_HEIGHT_MM)
    if _are_passes(runs := _one_way_runs(numbered)):
        return runs
    if not repeats:
        return [frames]
    if _are_passes(runs := _one_way_runs(sorted(frames, key=lambda frame: (frame.path, frame.index)))):
        return runs
    visits = _by_visit(numbered)
    is_numbered = len({(frame.instance_number, frame.index) for frame in frames}) == len(frames)
    if repeats <= MAX_OVERLAP_SLICES and len(visits[0]) > 2 * repeats:
        return visits[:1]
    return visits if is_numbered and len(visits[0]) == len(visits[-1]) else [frames]


def _are_passes(groups: list[list[Frame]]) -> bool:
    strays = sum(len(group) for group in groups if len(group) < MIN_PASS_SLICES)
    return strays < MIN_PASS_SLICES and max(map(len, groups)) >= MIN_PASS_SLICES


def _one_way_runs(frames: list[Frame]) -> list[list[Frame]]:
    """A new run begins where the table stands still or turns back."""
    runs = [[frames[0]]]
    direction = 0.0
    for frame, step in zip(frames[1:], np.diff(heights_of(frames)), strict=True):
        if abs(step) < SAME_HEIGHT_MM or step * direction < 0:
            runs.append([frame])
            direction = 0.0
        else:
            runs[-1].append(frame)
            direction = step
    return runs


def _by_visit(frames: list[Frame]) -> list[list[Frame]]:
    """The first slice at each place, the second at each place, and so on."""
    heights = heights_of(frames)
    visits = defaultdict(list)
    for index, frame in enumerate(frames):
        visits[np.count_nonzero(np.abs(heights[:index] - heights[index]) < SAME_HEIGHT_MM)].append(frame)
    return list(visits.values())


def _continuation(stack: list[Frame], later: list[Frame]) -> list[Frame] | None:
    """What a later pass adds to a stack, or None if it covers the same ground again."""
    heights = heights_of(stack + later)
    spacing = usual_gap_mm(_gaps(max(stack, later, key=len)))
    distances = np.abs(heights[len(stack) :, None] - heights[: len(stack)]).min(axis=1)
    added = [frame for frame, mm in zip(later, distances, strict=True) if mm > 0.5 * spacing + SAME_HEIGHT_MM]
    shared = len(later) - len(added)
    is_slight = shared <= MAX_OVERLAP_SLICES or shared * spacing <= MAX_OVERLAP_MM
    shorter = min(len(stack), len(later))
    return added if is_slight and (shorter < MIN_PASS_SLICES or 2 * shared <= shorter) else None
