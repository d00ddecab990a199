"""Finding the CT slices among the files of a folder."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from ..core.scan import Acquisition, Identity
from .dicom_concerns import header_concerns

CT_CLASSES = {uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage}
PREAMBLE_BYTES = 132
FIRST_GROUPS = (b"\2\0", b"\4\0", b"\10\0", b"\0\2", b"\0\10")
COMMAND_GROUP_LENGTH = b"\0\0\0\0\4\0\0\0"
"""A file with no preamble starts with one of these groups, in either byte order, or as it came over the network."""
PHASE_KEYWORDS = (
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "NominalPercentageOfCardiacPhase",
    "NominalPercentageOfRespiratoryPhase",
    "ConvolutionKernel",
)


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice, as its header describes it.

    Attributes:
        index: Its place in a multi-frame file.
        steps_mm: 2 × 3, the LPS move to the next row and to the next column.
        rescale: Slope and intercept from stored values to HU.
        file_rescale: Those of its file's first slice.
        has_rescale: Whether the header states them.
        phase: What the header says of the moment and the reconstruction, to tell stacks in one series apart.
        counts_others: Whether the header's numbering shows that the series has other files.
        damage: Why its pixels cannot be trusted, if they cannot.
        is_capture: Stored as a picture and not as a CT image, as screenshots and some exports are.
    """

    path: Path
    index: int
    series_uid: str
    instance_uid: str
    description: str
    shape: tuple[int, int]
    position_mm: np.ndarray
    steps_mm: np.ndarray
    rescale: tuple[float, float]
    acquisition: Acquisition
    identity: Identity
    damage: str
    is_capture: bool
    file_rescale: tuple[float, float]
    has_rescale: bool
    is_monochrome1: bool
    instance_number: float
    acquisition_number: float
    phase: tuple[str | None, ...]
    counts_others: bool
    concerns: tuple[Concern, ...]


def read_header(path: Path) -> pydicom.Dataset | None:
    """A file's header, or None if it is no DICOM object."""
    with warnings.catch_warnings(action="ignore"):
        try:
            if _starts_as_dicom(path):
                header = pydicom.dcmread(path, force=True, defer_size=1024)
                if _sop_class(header) and len(header):
                    return header
        except PermissionError as error:
            raise LungTextureQuantError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error
        except Exception:  # pydicom raises many kinds on files that are not DICOM
            pass
    if pydicom.misc.is_dicom(path) or (path.suffix.lower() == ".dcm" and path.stat().st_size < PREAMBLE_BYTES):
        raise damaged(path, "its header cannot be read")
    return None


def ct_frames(path: Path, header: pydicom.Dataset) -> list[Frame]:
    """The cross-sectional CT slices in a file. Scouts, screenshots, reports and other modalities have none."""
    with warnings.catch_warnings(action="ignore"):
        is_ct = _sop_class(header) in CT_CLASSES or (header.get("Modality") == "CT" and "RescaleIntercept" in header)
        if not is_ct or "LOCALIZER" in (header.get("ImageType") or ()):
            return []
        try:
            return list(_frames(path, header))
        except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
            if _sop_class(header) not in CT_CLASSES or "PixelData" in header:  # whole, and a picture such as a report
                return []
            raise damaged(path, "its header lacks a size, position or spacing") from error


def is_unplaced_slice(header: pydicom.Dataset) -> bool:
    """Whether a file for which ``ct_frames`` has no slice still calls itself an axial image in HU."""
    with warnings.catch_warnings(action="ignore"):
        return header.get("Modality") == "CT" and "AXIAL" in (header.get("ImageType") or ())


def are_alike(one: Frame, other: Frame) -> bool:
    return one.shape == other.shape and np.allclose(one.steps_mm, other.steps_mm, 0, 1e-3)


def damaged(path: Path, reason: str) -> LungTextureQuantError:
    return LungTextureQuantError(f"{path} is truncated or damaged: {reason}. Copy or export the series again.")


def _starts_as_dicom(path: Path) -> bool:
    """pydicom would take an empty mask's zeros for millions of elements, and read them all."""
    with path.open("rb") as file:
        start = file.read(PREAMBLE_BYTES)
    is_command = start.startswith(COMMAND_GROUP_LENGTH)
    return start.endswith(b"DICM") or start[:2] in FIRST_GROUPS or is_command


def _sop_class(header: pydicom.Dataset) -> str | None:
    return header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")


def _frames(path: Path, header: pydicom.Dataset) -> Iterator[Frame]:
    damage = _pixel_damage(path, header)
    identity = Identity(_text(header.get("PatientID")), _text(header.get("StudyDate")))
    concerns = header_concerns(header)
    file_rescale = None
    shared = header.get("SharedFunctionalGroupsSequence") or []
    for index, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]):
        macros = [item.value[0] for group in (own, *shared) for item in group if item.VR == "SQ" and item.value]

        def value(keyword: str, places: tuple[pydicom.Dataset, ...] = (*macros, header)) -> Any:
            return next((place.get(keyword) for place in places if place.get(keyword) is not None), None)

        along_row, along_column = np.array(value("ImageOrientationPatient"), float).reshape(2, 3)
        spacing = np.array(value("PixelSpacing"), float).reshape(2, 1)
        if not (spacing > 0).all() or not 0.9 < np.linalg.norm(np.cross(along_row, along_column)) < 1.1:
            raise ValueError("no pixel spacing or orientation")
        slope = value("RescaleSlope")
        intercept = value("RescaleIntercept")
        rescale = (_number(slope or 1, math.nan) or 1.0, _number(intercept or 0, math.nan))
        file_rescale = file_rescale or rescale
        yield Frame(
            path=path,
            index=index,
            series_uid=str(header.get("SeriesInstanceUID", "")),
            instance_uid=str(header.get("SOPInstanceUID", path)),
            description=str(header.get("SeriesDescription", "")),
            shape=(int(header.Rows), int(header.Columns)),
            position_mm=np.array(value("ImagePositionPatient"), float).reshape(3),
            steps_mm=np.array([along_column, along_row]) * spacing,
            rescale=rescale,
            acquisition=Acquisition(
                manufacturer=_text(value("Manufacturer")),
                scanner=_text(value("ManufacturerModelName")),
                kernel=_text(value("ConvolutionKernel")),
                kvp=float(value("KVP") or 0) or None,
                slice_thickness_mm=float(value("SliceThickness") or 0) or None,
            ),
            identity=identity,
            damage=damage or ("its rescale slope or intercept is no number" if np.isnan(rescale).any() else ""),
            is_capture=_sop_class(header) not in CT_CLASSES,
            file_rescale=file_rescale,
            has_rescale=slope is not None and intercept is not None,
            is_monochrome1=header.get("PhotometricInterpretation") == "MONOCHROME1",
            instance_number=_stated_number(header, "InstanceNumber"),
            acquisition_number=_stated_number(header, "AcquisitionNumber"),
            phase=tuple(_text(value(keyword)) for keyword in PHASE_KEYWORDS),
            counts_others=_counts_others(header),
            concerns=concerns,
        )


def _counts_others(header: pydicom.Dataset) -> bool:
    if _stated_number(header, "NumberOfFrames") > 1:
        return "ConcatenationUID" in header
    return max(_stated_number(header, keyword) for keyword in ("InstanceNumber", "ImagesInAcquisition")) > 1


def _stated_number(header: pydicom.Dataset, keyword: str) -> float:
    """0 if it is absent or garbled, which is no reason to lose a slice."""
    try:
        return _number(header.get(keyword), 0.0)
    except (ValueError, OverflowError):
        return 0.0


def _number(value: Any, otherwise: float) -> float:
    try:
        return float(value) if math.isfinite(float(value)) else otherwise
    except (TypeError, ValueError):
        return otherwise


def _pixel_damage(path: Path, header: pydicom.Dataset) -> str:
    """The decoder fills missing pixels with zeros, which would pass for tissue or air, so lengths are checked here."""
    pixels: Any = header._dict.get(pydicom.tag.Tag("PixelData"))  # the raw element: asking by name would load it
    if pixels is None:
        return "its pixels are missing"
    syntax = header.file_meta.get("TransferSyntaxUID")
    if pixels.is_raw and pixels.length != 0xFFFFFFFF and syntax != uid.DeflatedExplicitVRLittleEndian:
        needed = header.Rows * header.Columns * int(header.get("NumberOfFrames") or 1) * header.BitsAllocated // 8
        if min(pixels.length, path.stat().st_size - pixels.value_tell) < needed:
            return "it holds fewer pixels than its header says"
    return ""


def _text(value: Any) -> str | None:
    parts = value if isinstance(value, pydicom.multival.MultiValue) else [value or ""]
    return " ".join(map(str, parts)).strip() or None
