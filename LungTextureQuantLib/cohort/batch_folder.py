"""The folder of a batch, with the ledger that tells which of its cases are finished.

Only the run that holds the ledger's lock changes what the folder shows. The system frees that lock however the run
ends. A case is entered in the ledger before its folder is moved into place, and counts only while the two agree.
"""

import json
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.errors import LungTextureQuantError
from ..io.atomic import atomic_file, cannot_save, check_replaceable
from ..io.edits import find_free_name, report_kept
from ..io.images import itk_path
from ..io.manifest import FILE_BROWSER_LITTER, digest_file, has_digest, list_files
from ..io.results import list_own_files
from .case_marks import Marks, find_changes, mark_files, stamp_files
from .case_process import CaseSummary, Outcome

PRIVATE = ".batch"
SCHEMA = """CREATE TABLE IF NOT EXISTS cases
    (name TEXT PRIMARY KEY, settings TEXT, content TEXT, state TEXT, files TEXT, summary TEXT, thumbnail TEXT);
    CREATE TABLE IF NOT EXISTS stamps (name TEXT PRIMARY KEY, stamp TEXT);
    CREATE TABLE IF NOT EXISTS cohort_files (name TEXT PRIMARY KEY, sha256 TEXT)"""
"""A case's stamp is that of its files when they last matched their digests."""


class Entry(NamedTuple):
    """Digests of what a finished case was made from."""

    settings: str
    content: str
    state: str | None


class BatchFolder:
    """``scratch`` is this run's own folder, which nothing outlasts."""

    def __init__(self, path: Path, ledger: sqlite3.Connection) -> None:
        self.path = path
        self._ledger = ledger
        self.scratch = path / PRIVATE / "scratch" / uuid.uuid4().hex[:12]
        self._outdated = path / PRIVATE / "outdated"
        self._edited = path / PRIVATE / "edited"

    def entry(self, name: str) -> Entry | None:
        """None unless the case's files are there as they were written, in its folder or set aside."""
        row = self._ledger.execute("SELECT settings, content, state FROM cases WHERE name=?", [name]).fetchone()
        folder = self.path / name if (self.path / name).exists() else self._outdated / name
        return Entry(*row) if row and not self._find_changes(name, folder) else None

    def summary(self, name: str) -> CaseSummary:
        return json.loads(self._ledger.execute("SELECT summary FROM cases WHERE name=?", [name]).fetchone()[0])

    def thumbnail(self, name: str) -> str:
        return str(self._ledger.execute("SELECT thumbnail FROM cases WHERE name=?", [name]).fetchone()[0])

    def check_replaceable(self, name: str) -> None:
        """Raise if the case's folder holds anything of the user's."""
        if (self.path / name).is_symlink():
            raise LungTextureQuantError(f"{self.path / name} is a link, and not this batch's own folder. Remove it.")
        try:
            check_replaceable(self.path / name, lambda folder: {*self._marks(name), *list_own_files(folder)}, True)
        except LungTextureQuantError as error:
            raise LungTextureQuantError(
                f"Its results cannot be replaced, as {self.path / name} holds other files or is in use. Move it away."
            ) from error

    def publish(self, name: str, fresh: Path, settings: str, outcome: Outcome) -> None:
        """Put fresh results in place of the case's earlier ones."""
        marks = mark_files(fresh)
        summary = json.dumps(outcome["summary"])
        row = name, settings, outcome["content"], outcome["state"], json.dumps(marks), summary, outcome["thumbnail"]
        self.set_aside(name)
        self._discard_outdated(name)
        self._ledger.execute("REPLACE INTO cases VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        self._ledger.execute("REPLACE INTO stamps VALUES (?, ?)", [name, stamp_files(fresh, marks)])
        fresh.rename(self.path / name)

    def keep(self, name: str, state: str | None) -> None:
        """Note that a case's results still hold for its files as they are now."""
        self._ledger.execute("UPDATE cases SET state=? WHERE name=? AND state IS NOT ?", [state, name, state])
        if not (self.path / name).exists():
            (self._outdated / name).rename(self.path / name)

    def set_aside(self, name: str) -> None:
        """Take results that no longer hold out of sight. They are kept, as their scan may only be out of reach.

        Those that differ from what was written may be someone's corrections, and are kept for good.
        """
        self.check_replaceable(name)
        if (self.path / name).exists():
            self._discard_outdated(name)
            if not self._keep_if_edited(name, self.path / name):
                self._outdated.mkdir(exist_ok=True)
                (self.path / name).rename(self._outdated / name)

    @contextmanager
    def write_cohort_file(self, name: str) -> Iterator[Path]:
        """Yield a hidden name to write to, as ``atomic_file`` does, and note what was written."""
        with atomic_file(self.path / name) as path:
            yield path
            self.remove_cohort_file(name)  # a spreadsheet may have saved it again meanwhile
            self._ledger.execute("REPLACE INTO cohort_files VALUES (?, ?)", [name, digest_file(path)])

    def has_written(self, name: str) -> bool:
        """Whether a run has written this cohort file."""
        return self._ledger.execute("SELECT 1 FROM cohort_files WHERE name=?", [name]).fetchone() is not None

    def remove_cohort_file(self, name: str) -> None:
        """One that the user has changed gets another name. One with no digest to tell by is kept out of sight."""
        path = self.path / name
        row = self._ledger.execute("SELECT sha256 FROM cohort_files WHERE name=?", [name]).fetchone()
        if row and has_digest(path, row[0]):
            path.unlink()
        elif path.exists():
            place = find_free_name(self.path if row else self._edited, path.stem, path.suffix)
            place.parent.mkdir(exist_ok=True)
            path.rename(place)
            report_kept([name], self.path, place)

    def _marks(self, name: str) -> Marks:
        row = self._ledger.execute("SELECT files FROM cases WHERE name=?", [name]).fetchone()
        return json.loads(row[0]) if row else {}

    def _find_changes(self, name: str, folder: Path) -> list[str]:
        """The case's files that are missing or differ. They are read only if they were touched since the last look."""
        marks = self._marks(name)
        stamp = stamp_files(folder, marks)
        if self._ledger.execute("SELECT 1 FROM stamps WHERE name=? AND stamp=?", [name, stamp]).fetchone():
            return []
        changes = find_changes(folder, marks)
        if not changes:
            self._ledger.execute("REPLACE INTO stamps VALUES (?, ?)", [name, stamp])
        return changes

    def _keep_if_edited(self, name: str, folder: Path) -> bool:
        """Damage cannot be told from a correction, so either is kept."""
        present = set(list_files(folder))
        changes = sorted({*self._find_changes(name, folder), *(present - set(self._marks(name)))})
        if changes:
            place = self._edited / f"{name}-{uuid.uuid4().hex[:12]}"
            self._edited.mkdir(exist_ok=True)
            folder.rename(place)
            report_kept(changes, self.path / name, place)
        return bool(changes)

    def _discard_outdated(self, name: str) -> None:
        if (self._outdated / name).exists() and not self._keep_if_edited(name, self._outdated / name):
            shutil.rmtree(self._outdated / name)


@contextmanager
def open_batch_folder(out: str | os.PathLike[str]) -> Iterator[BatchFolder]:
    """Take a new or empty folder, or that of an earlier batch, for this run alone."""
    path = Path(itk_path(Path(out).resolve()))
    try:
        if path.is_file() or (path.exists() and _holds_other_files(path)):
            raise LungTextureQuantError(f"{out} is not empty, and is no batch's folder. Name a new folder.")
        (path / PRIVATE).mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path / PRIVATE / "ledger.sqlite", timeout=1, isolation_level=None)) as ledger:
            ledger.executescript(f"BEGIN EXCLUSIVE; PRAGMA locking_mode=EXCLUSIVE; {SCHEMA}; COMMIT")
            folder = BatchFolder(path, ledger)
            shutil.rmtree(folder.scratch.parent, ignore_errors=True)
            folder.scratch.mkdir(parents=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder.scratch.parent, ignore_errors=True)
    except OSError as error:
        raise cannot_save(out, error.strerror) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise LungTextureQuantError(f"Another batch is running in {out}. Wait for it, or stop it.") from error
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise LungTextureQuantError(
                f"{path / PRIVATE / 'ledger.sqlite'} is damaged. Delete it, and every case is analysed again."
            ) from error
        raise cannot_save(out, error) from error


def _holds_other_files(path: Path) -> bool:
    names = {item.name for item in path.iterdir()} - FILE_BROWSER_LITTER
    return bool(names) and PRIVATE not in names
