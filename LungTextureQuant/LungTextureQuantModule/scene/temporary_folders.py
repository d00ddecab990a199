"""Folders under Slicer's temporary path. They hold patients' voxels, so none outlives its use."""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import slicer

from LungTextureQuantLib import LungTextureQuantError

_kept: dict[str, Path] = {}


def newFolder() -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix="LungTextureQuant-", dir=slicer.app.temporaryPath))
    except OSError as error:
        raise LungTextureQuantError(
            f"Nothing can be written to {slicer.app.temporaryPath}: {error.strerror}. Free some space, or choose "
            "another temporary directory under Edit > Application Settings > Modules."
        ) from error


def keptFolder(token: str) -> Path:
    """The same folder for the same token, until it is discarded."""
    if token not in _kept or not _kept[token].is_dir():
        _kept[token] = newFolder()
    return _kept[token]


def discardFolders(keep: Collection[str] = ()) -> None:
    for token in set(_kept) - set(keep):
        shutil.rmtree(_kept.pop(token), ignore_errors=True)
