"""Keeping the files that a user has changed, when what a run wrote is replaced."""

from collections.abc import Sequence
from itertools import count
from os.path import lexists
from pathlib import Path

from ..core.notices import notify

NAMED_FILES = 5


def find_free_name(folder: Path, stem: str, suffix: str = "") -> Path:
    """``STEM.edited-1``, or the first such name with a higher number that is not taken."""
    names = (folder / f"{stem}.edited-{number}{suffix}" for number in count(1))
    return next(path for path in names if not lexists(path))


def keep_edits(folder: Path, names: Sequence[str], target: Path) -> Path | None:
    """Move the named files of a folder, which lies or lay at ``target``, into a new folder beside that."""
    if not names:
        return None
    place = find_free_name(target.parent, target.name)
    place.mkdir()
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(place / name)
    report_kept(names, target, place)
    return place


def report_kept(names: Sequence[str], origin: Path, place: Path) -> None:
    listed = ", ".join(names[:NAMED_FILES])
    if len(names) > NAMED_FILES:
        listed += f" and {len(names) - NAMED_FILES} more"
    notify(f"What may hold your changes in {origin} ({listed}) is kept as {place}")
