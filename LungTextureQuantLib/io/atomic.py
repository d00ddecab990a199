"""Folders that appear whole or not at all, and never take the place of a user's own files."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import LungTextureQuantError
from ..core.notices import notify
from ..core.remedies import Action, Keyword, Remedy
from .edits import keep_edits
from .images import itk_path
from .manifest import FILE_BROWSER_LITTER, find_edits, list_files
from .staging import Stage, clear_dead_stages, open_stage

OwnFiles = Callable[[Path], set[str]]
"""Names the files in a folder that an earlier run wrote."""


class CannotSave(LungTextureQuantError):
    """Writing failed, as on a full disk. The input is not at fault."""

    reason: object = None
    """The system's, without the folder."""


def check_destination(folder: str | os.PathLike[str], own_files: OwnFiles, overwrite: bool) -> Path:
    """Clear up after killed runs, and then raise what ``atomic_folder`` would raise about this folder."""
    target = Path(folder).resolve()
    try:
        for stage in clear_dead_stages(target):
            _recover(stage, target)
    except OSError as error:
        raise cannot_save(folder, error.strerror) from error
    return check_replaceable(folder, own_files, overwrite)


def check_replaceable(folder: str | os.PathLike[str], own_files: OwnFiles, overwrite: bool) -> Path:
    """Refuse a place where results cannot be saved, or where saving would destroy anything but earlier results."""
    target = Path(itk_path(Path(folder).resolve()))
    try:
        base = next(parent for parent in (*target.parents, target) if parent.exists())
        if not base.is_dir() or not os.access(base, os.W_OK):
            raise LungTextureQuantError(f"No folder can be made in {base}. Choose another place for the results.")
        if not target.exists():
            return target
        if not target.is_dir():
            raise LungTextureQuantError(f"{folder} is a file. Name a new folder for the results.")
        if os.path.ismount(target) or Path.cwd().is_relative_to(target):
            raise LungTextureQuantError(f"{folder} is the current folder or a drive. Name a new folder inside it.")
        present = {path.name for path in target.iterdir()} - FILE_BROWSER_LITTER
    except OSError as error:
        raise LungTextureQuantError(f"{folder} cannot be used: {error.strerror}. Choose another folder.") from error
    if others := sorted(present - own_files(target)):
        raise LungTextureQuantError(
            f"{folder} already holds files that are not results ({', '.join(others[:3])})",
            Remedy(Action.MOVE_FILES, ", and even ", Keyword("overwrite", True), " leaves those alone"),
            ". Move them, or name a new folder.",
        )
    if present and not overwrite:
        raise LungTextureQuantError(
            f"{folder} already holds results. ",
            Remedy(Action.OVERWRITE, "Give ", Keyword("overwrite", True), ", or name a new folder"),
            ".",
        )
    return target


@contextmanager
def atomic_folder(
    folder: str | os.PathLike[str], own_files: OwnFiles, overwrite: bool, manifest: str = ""
) -> Iterator[Path]:
    """Yield a folder to fill, which then appears under the given name.

    Of the files that it replaces, those that their ``manifest`` does not vouch for are kept beside it.
    """
    try:
        with _replacing(check_destination(folder, own_files, overwrite), manifest) as fresh:
            yield fresh
            check_replaceable(folder, own_files, overwrite)  # another run may have got there meanwhile
    except OSError as error:
        raise cannot_save(folder, error.strerror or error) from error


def cannot_save(folder: str | os.PathLike[str], reason: object) -> CannotSave:
    error = CannotSave(f"The results cannot be saved in {folder}: {reason}. Check the free space and the permissions.")
    error.reason = reason
    return error


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut or a file server's late report of a full disk leaves a short file that looks whole."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to. That file then takes the given one's place."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)
    except OSError as error:
        raise cannot_save(path.parent, error.strerror or error) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _replacing(target: Path, manifest: str) -> Iterator[Path]:
    """Yield an empty hidden folder beside the target, which takes the target's place if the block succeeds."""
    with open_stage(target) as stage:
        stage.partial.mkdir()
        try:
            yield stage.partial
            for path in filter(Path.is_file, stage.partial.rglob("*")):
                flush_to_disk(path)
            if target.exists():
                target.rename(stage.replaced)
            stage.partial.rename(target)
        finally:
            if stage.replaced.exists() and not target.exists():
                stage.replaced.rename(target)
        if stage.replaced.exists():
            keep_edits(stage.replaced, find_edits(stage.replaced, manifest), target)
            stage.replaced.rename(stage.partial)


def _recover(stage: Stage, target: Path) -> None:
    """What a killed run was replacing may be the only copy, so it goes back, or else is kept beside the target."""
    if target.exists():
        keep_edits(stage.replaced, list_files(stage.replaced), target)
        stage.clear()
        stage.replaced.rename(stage.partial)
    else:
        stage.replaced.rename(target)
        notify(f"A run was killed while it replaced {target}. What was there before is back in place.")
    stage.clear()
