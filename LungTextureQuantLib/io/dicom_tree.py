"""Every CT series under a folder."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import LungTextureQuantError
from ..core.progress import Progress
from .dicom_headers import Frame, are_alike, ct_frames, read_header
from .dicom_phases import split_phases

MIN_SLICES_BESIDE_A_SCAN = 4
"""A series with fewer slices, such as bolus tracking, is no candidate when a longer one is there."""


@dataclass
class FoundSeries:
    """Its first slice, its study, the smallest folder that holds all its files, and its number of slices."""

    first: Frame
    study_uid: str
    is_prone: bool
    folder: Path
    slices: int = 0


def files_under(path: Path) -> list[Path]:
    """A file itself, or those under a folder. Unlike ``Path.glob``, it looks through links."""
    names = glob.glob("**", root_dir=path, recursive=True, include_hidden=True) if path.is_dir() else ["."]  # noqa: PTH207
    return sorted(file for name in names if (file := path / name).is_file())


def series_under(path: Path, progress: Progress) -> tuple[list[FoundSeries], list[str]]:
    """The series, each phase of one by itself, and what is wrong with each file that could not be read."""
    files = defaultdict(list)  # the slices of a whole archive would not fit in memory, so they are read twice
    studies: dict[str, tuple[str, bool]] = {}
    problems = []
    for file in progress.part(0, 0.5).over(files_under(path)):
        try:
            header = read_header(file)
            frames = [] if header is None else ct_frames(file, header)
        except LungTextureQuantError as error:
            problems.append(str(error))
            continue
        if header is not None and frames:
            is_prone = header.get("PatientPosition") in ("HFP", "FFP")
            studies.setdefault(frames[0].series_uid, (str(header.get("StudyInstanceUID", "")), is_prone))
            files[frames[0].series_uid].append(file)
    found = []
    for uid in progress.part(0.5, 1).over(list(files)):
        folder = Path(os.path.commonpath([file.parent for file in files[uid]]))
        stacks = stacks_of(frames_in(files[uid])).values()
        found += [FoundSeries(stack[0], *studies[uid], folder, len(stack)) for stack in stacks]
    return found, problems


def frames_in(files: Iterable[Path]) -> list[Frame]:
    headers = ((file, read_header(file)) for file in files)
    return [frame for file, header in headers if header is not None for frame in ct_frames(file, header)]


def stacks_of(frames: list[Frame]) -> dict[str, list[Frame]]:
    """Slices sorted into the stacks that can be analysed, by the name that chooses each."""
    series: dict[str, dict[tuple[str, int, bytes], Frame]] = defaultdict(dict)
    for frame in frames:  # a second copy of a file replaces the first
        series[frame.series_uid][frame.instance_uid, frame.index, frame.position_mm.tobytes()] = frame
    stacks: dict[str, list[Frame]] = {}
    for uid, own in series.items():
        main = _main_stack(list(own.values()))
        is_uniform = all(are_alike(main[0], frame) for frame in main)
        stacks |= split_phases(main) if is_uniform else _split_unlike(uid, main)
    return stacks


def _main_stack(frames: list[Frame]) -> list[Frame]:
    """Leave out the odd picture, such as a plan of the slices, that some scanners store within a series."""
    main = max(_group_alike(frames), key=len)
    return main if len(frames) - len(main) < MIN_SLICES_BESIDE_A_SCAN else frames


def _split_unlike(uid: str, frames: list[Frame]) -> dict[str, list[Frame]]:
    """Phases may each have their own field of view. Any other mixture stays whole, and is refused when it is read."""
    phases = split_phases(frames)
    return phases if all(len(_group_alike(stack)) == 1 for stack in phases.values()) else {uid: frames}


def _group_alike(frames: list[Frame]) -> list[list[Frame]]:
    groups: list[list[Frame]] = []
    for frame in frames:
        if group := next((group for group in groups if are_alike(group[0], frame)), None):
            group.append(frame)
        else:
            groups.append([frame])
    return groups
