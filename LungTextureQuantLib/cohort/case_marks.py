"""Whether a case's results are still as they were written."""

from collections.abc import Iterable
from pathlib import Path

from ..core.fingerprint import fingerprint
from ..io.manifest import digest_file, find_edits, has_digest, list_files
from ..io.results import STUDY_FILE

Marks = dict[str, str | int]
"""Each file's size or digest. ``study.json`` has its digest here, and itself holds those of the others."""


def mark_files(folder: Path) -> Marks:
    sizes: Marks = {name: (folder / name).stat().st_size for name in list_files(folder)}
    return sizes | {STUDY_FILE: digest_file(folder / STUDY_FILE)}


def stamp_files(folder: Path, names: Iterable[str]) -> str | None:
    """A quick sign that changes with any write to the files, or None if one is missing."""
    try:
        stats = {name: (folder / name).stat() for name in names}
    except OSError:
        return None
    return fingerprint({name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()})


def find_changes(folder: Path, marks: Marks) -> list[str]:
    """The marked files that are missing or have other content. This reads them all."""
    if not has_digest(folder / STUDY_FILE, str(marks.get(STUDY_FILE))):
        return [STUDY_FILE]
    edits = find_edits(folder, STUDY_FILE)
    return [name for name in marks if name in edits or not (folder / name).is_file()]
