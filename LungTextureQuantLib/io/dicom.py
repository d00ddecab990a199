"""Reading one CT series from DICOM files."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from ..core.progress import SILENT, Progress
from ..core.remedies import Keyword
from ..core.volume import Volume
from .dicom_concerns import PART_OF_SERIES
from .dicom_damage import count_doubtful, unreadable_files
from .dicom_headers import Frame, are_alike, ct_frames, damaged, is_unplaced_slice, read_header
from .dicom_phases import heights_of
from .dicom_pixels import read_slices
from .dicom_tree import MIN_SLICES_BESIDE_A_SCAN, files_under, stacks_of
from .limits import check_size
from .stacking import stack_slices


class Series(NamedTuple):
    """The slices of one stack, and what the files around them give reason to doubt."""

    frames: list[Frame]
    concerns: tuple[Concern, ...]


def find_series(path: Path, series_uid: str | None, role: str, progress: Progress = SILENT) -> list[Frame]:
    """The slices of the series that ``choose_series`` gives."""
    return choose_series(path, series_uid, role, progress).frames


def choose_series(path: Path, series_uid: str | None, role: str, progress: Progress = SILENT) -> Series:
    """The one CT series in a file or anywhere under a folder.

    Args:
        series_uid: Chooses among several series or, with a suffix such as ``:2``, among the phases of one.
        role: Of the scan, for messages.
    """
    frames: list[Frame] = []
    modalities = set()
    folders = defaultdict(set)
    unplaced = []
    errors = {}
    for file in progress.over(files_under(path)):
        try:
            header = read_header(file)
            own = [] if header is None else ct_frames(file, header)
        except LungTextureQuantError as error:
            if series_uid is None:
                raise
            errors[file] = error
            continue
        if header is not None:
            frames += own
            uid = str(header.get("SeriesInstanceUID", ""))
            modalities.add(str(header.get("Modality", "other")))
            folders[uid].add(file.parent)
            if not own and is_unplaced_slice(header):
                unplaced.append(uid)
    stacks = stacks_of(frames)
    if errors and not any(series_uid in (key, key.partition(":")[0]) for key in stacks):
        raise next(iter(errors.values()))
    if not modalities:
        raise LungTextureQuantError(f"{path} holds no DICOM files. Give a DICOM folder, or one image file.")
    if not stacks:
        raise LungTextureQuantError(
            f"{path} holds no CT slices with a position and spacing, only scouts or other objects "
            f"(modality {', '.join(sorted(modalities))}). Give the axial chest CT series."
        )
    chosen = _choose_stack(stacks, series_uid, path, role)
    concerns = []
    if doubtful := count_doubtful(errors, chosen, folders) + unplaced.count(chosen[0].series_uid.partition(":")[0]):
        concerns.append(unreadable_files(doubtful))
    if is_numbered_part(chosen) or (path.is_file() and _has_siblings(path, chosen)):
        concerns.append(PART_OF_SERIES)
    return Series(chosen, tuple(concerns))


def read_series(frames: list[Frame], name: str, progress: Progress = SILENT) -> tuple[Volume, tuple[Concern, ...]]:
    """The slices' rescaled values on an even grid in patient space, and the concern about any that are missing."""
    first = frames[0]
    check_size((len(frames), *first.shape), name)
    for frame in frames:
        if frame.damage:
            raise damaged(frame.path, frame.damage)
        if not are_alike(frame, first):
            raise LungTextureQuantError(
                f"The slices of {name} differ in size, pixel spacing or orientation ({first.path.name} and "
                f"{frame.path.name}). Export one axial reconstruction alone."
            )
    ordered = [frames[index] for index in np.argsort(heights_of(frames), kind="stable")]
    positions = np.array([frame.position_mm for frame in ordered])
    thickness_mm = first.acquisition.slice_thickness_mm or 1.0
    return stack_slices(read_slices(ordered, progress), positions, first.steps_mm, thickness_mm, name)


def stated_concerns(frames: list[Frame]) -> tuple[Concern, ...]:
    """What the header of any slice says, such as lossy compression."""
    return tuple(dict.fromkeys(concern for frame in frames for concern in frame.concerns))


def is_numbered_part(frames: list[Frame]) -> bool:
    """Whether all slices are of one file, whose header counts other files of its series."""
    return len({frame.path for frame in frames}) == 1 and frames[0].counts_others


def _has_siblings(file: Path, frames: list[Frame]) -> bool:
    """Whether a file beside it holds other slices of its series."""
    for other in file.parent.glob("*"):
        try:
            header = read_header(other) if other.is_file() else None
            beside = [] if header is None else ct_frames(other, header)
        except (LungTextureQuantError, OSError):
            continue
        if beside and beside[0].series_uid == frames[0].series_uid and beside[0].instance_uid != frames[0].instance_uid:
            return True
    return False


def _choose_stack(stacks: dict[str, list[Frame]], series_uid: str | None, path: Path, role: str) -> list[Frame]:
    if series_uid is None:
        scans = {key: stack for key, stack in stacks.items() if not stack[0].is_capture} or stacks
        candidates = {key: stack for key, stack in scans.items() if len(stack) >= MIN_SLICES_BESIDE_A_SCAN} or scans
    else:
        candidates = {key: stack for key, stack in stacks.items() if series_uid in (key, key.partition(":")[0])}
    if not candidates:
        listed = f"There is no series {series_uid} among:\n{_list(stacks)}"
        raise LungTextureQuantError(
            f"{path} has no such series. Give ", Keyword("series", role=role), " one that it holds.", private=listed
        )
    if len(candidates) > 1:
        is_one_series = len({key.partition(":")[0] for key in candidates}) == 1
        held = "several phases or acquisitions in one CT series" if is_one_series else "several CT series"
        raise LungTextureQuantError(
            f"{path} holds {held}. Choose one with ", Keyword("series", role=role), ".", private=_list(candidates)
        )
    return next(iter(candidates.values()))


def _list(stacks: dict[str, list[Frame]]) -> str:
    lines = []
    for key, stack in stacks.items():
        first = stack[0]
        line = f"  {key}  {len(stack)} slices, kernel {first.acquisition.kernel or 'unknown'}, {first.description!r}"
        if ":" in key:
            heights = heights_of(stack)
            line += f", from {heights.min():.1f} to {heights.max():.1f} mm"
        lines.append(line)
    return "\n".join(lines)
