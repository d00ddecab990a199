"""What the DICOM header knew of a scan. A volume node has lost it, and Slicer's DICOM database has not."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import slicer

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.io.dicom_headers import Frame, ct_frames, read_header

from ..display.lung_window import INSTANCES

ACQUISITION = "LungTextureQuant.Acquisition"
"""The attribute with the acquisition facts of a scan that we loaded ourselves."""


def dicomFiles(scan: Any) -> list[str]:
    """Empty unless the scan was loaded through the database, and is still in it."""
    return list(dict.fromkeys(file for uid in _instances(scan) if Path(file := _fileOf(uid)).is_file()))


def firstFrame(scan: Any) -> Frame | None:
    file = next((_fileOf(uid) for uid in _instances(scan)), "")
    return _frameIn(file) if file and Path(file).is_file() else None


def headerFacts(scan: Any) -> dict[str, Any]:
    """For a job file. The identity serves the pair checks, and goes nowhere else."""
    if frame := firstFrame(scan):
        return {
            "acquisition": asdict(frame.acquisition),
            "identity": asdict(frame.identity),
            "series": dicomFiles(scan),
        }
    return {"acquisition": json.loads(scan.GetAttribute(ACQUISITION) or "{}"), "identity": {}, "series": []}


def _instances(scan: Any) -> list[str]:
    return (scan.GetAttribute(INSTANCES) or "").split()


def _fileOf(uid: str) -> str:
    database = slicer.app.dicomDatabase()
    return database.fileForInstance(uid) if database is not None and database.isOpen else ""


def _frameIn(file: str) -> Frame | None:
    try:
        header = read_header(Path(file))
        return None if header is None else next(iter(ct_frames(Path(file), header)), None)
    except LungTextureQuantError:  # the panel then says that it has no header to check
        return None
