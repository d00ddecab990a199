"""Whether a file whose header cannot be read is a slice of the chosen series."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydicom.filereader import read_partial
from pydicom.tag import Tag

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from .dicom_headers import Frame
from .dicom_phases import heights_of
from .stacking import MAX_GAP_RATIO, usual_gap_mm

SERIES_UID = Tag("SeriesInstanceUID")


def count_doubtful(
    errors: Mapping[Path, LungTextureQuantError], chosen: list[Frame], folders: Mapping[str, set[Path]]
) -> int:
    """How many damaged files could be of any series. Raises the error of one that seems to be of the chosen series.

    Args:
        folders: Where the readable files of each series lie, by its UID.
    """
    uid = chosen[0].series_uid.partition(":")[0]
    doubtful = 0
    for file, error in errors.items():
        stated = _stated_series(file)
        owners = {stated} & set(folders) or {key for key, places in folders.items() if file.parent in places}
        if owners == {uid} or (uid in owners and _has_gap(chosen)):
            raise error
        if uid in owners or not owners:
            doubtful += 1
    return doubtful


def unreadable_files(count: int) -> Concern:
    files = "a DICOM file" if count == 1 else f"{count} DICOM files"
    return Concern(
        "unreadable-files",
        f"lies beside {files} that cannot be read as a slice, and may belong to it. Check that the lungs are whole: "
        "volume and mass would be too low if it ends early.",
    )


def _stated_series(file: Path) -> str:
    """The header is read no further than the UID, as the damage may come after it."""
    try:
        with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            return str(read_partial(stream, lambda tag, *_: tag > SERIES_UID, force=True).SeriesInstanceUID)
    except Exception:  # pydicom raises many kinds on damaged files
        return "unknown"


def _has_gap(frames: list[Frame]) -> bool:
    gaps = np.diff(np.sort(heights_of(frames)))
    return len(gaps) > 1 and bool(gaps.max() > MAX_GAP_RATIO * usual_gap_mm(gaps))
