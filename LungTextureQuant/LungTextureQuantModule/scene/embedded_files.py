"""Files inside the scene, so that a saved scene is whole: a text node holds their bytes in Base64."""

import base64
import io
import zipfile
from pathlib import Path
from typing import Any

from LungTextureQuantLib import LungTextureQuantError, Volume
from LungTextureQuantLib.io.images import read_image

from .case import Case

ARCHIVE = "archive"


def embed(node: Any, text: str) -> None:
    node.SetForceCreateStorageNode(node.CreateStorageNodeAlways)
    node.SetText(text)


def embeddedBytes(node: Any) -> bytes:
    return base64.b64decode(node.GetText())


def resultsFolder(case: Case) -> Path:
    """The results as the command line writes them. The nodes are views of these, so editing one spoils nothing."""
    if not case.summary:
        raise LungTextureQuantError("This scan has no results yet. Analyze it first.")
    folder = case.folder / "results" / Path(case.summary["run"]).name
    unpack(case.results().get(ARCHIVE), folder, "The scene has lost the archive of these results. Analyze again.")
    return folder


def unpack(node: Any, folder: Path, ifLost: str) -> None:
    """Write the results folder that a node holds, unless it is there."""
    if (folder / "study.json").is_file():
        return
    if node is None:
        raise LungTextureQuantError(ifLost)
    try:
        with zipfile.ZipFile(io.BytesIO(embeddedBytes(node))) as archive:
            archive.extractall(folder, sorted(archive.namelist(), key=lambda name: name == "study.json"))
    except (ValueError, zipfile.BadZipFile) as error:
        raise LungTextureQuantError(ifLost) from error


def readMap(folder: Path, name: str) -> Volume:
    return Volume.from_image(read_image(folder / f"{name}.nrrd"))
