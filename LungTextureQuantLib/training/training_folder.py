"""The hidden folder that holds a training's regions and checkpoints until its model is saved."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..core.errors import LungTextureQuantError
from ..core.remedies import Keyword
from ..io.atomic import cannot_save

LOCK = "lock"


def folder_for(out: str | os.PathLike[str]) -> Path:
    return Path(out).parent / f".{Path(out).name}.training"


@contextmanager
def training_folder(out: str | os.PathLike[str]) -> Iterator[Path]:
    """Take it for this run alone. It holds patients' voxels, so it is private, and stays only to be resumed from.

    The system frees the lock however the run ends.
    """
    folder = folder_for(out)
    with closing(_lock(folder)) as lock:
        is_finished = False
        try:
            yield folder
            is_finished = True
        finally:
            if is_finished or all(path.name.startswith(LOCK) for path in folder.iterdir()):
                lock.close()  # Windows deletes no open file
                shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> sqlite3.Connection:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / LOCK, timeout=0.2, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise cannot_save(folder.parent, getattr(error, "strerror", error)) from error
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise cannot_save(folder, error) from error
        raise LungTextureQuantError(
            f"Another training is running in {folder}. Wait for it, or give another ", Keyword("out"), "."
        ) from error
    return lock
