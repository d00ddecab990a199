"""The DICOM series that results came from. Results name no series, so it is known by its voxels and their place."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydicom

from ..core.errors import LungTextureQuantError
from ..core.fingerprint import fingerprint
from ..core.geometry import Geometry
from ..core.progress import Progress
from ..core.remedies import Action, Keyword, Remedy
from ..core.roles import INSPIRATION
from ..core.volume import Volume
from .archives import unpack_if_zipped
from .dicom import find_series
from .dicom_headers import Frame
from .dicom_tree import series_under
from .results import Results
from .scans import load_scan

SAME_PLACE_MM = 0.05
IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")
MAY_BE_EMPTY = ["PatientID", "PatientName", "PatientBirthDate", "AccessionNumber", "StudyID"]
MAY_BE_EMPTY += ["StudyDate", "StudyTime", "ReferringPhysicianName", "PositionReferenceIndicator"]


class SourceSeries(NamedTuple):
    """The files' headers, and their slices in the same order."""

    headers: list[pydicom.FileDataset]
    frames: list[Frame]

    def on_slices(self, labels: Volume) -> np.ndarray:
        """Labels on each slice's pixels, which a gantry tilt or uneven steps set off from the analysed grid."""
        labels = labels.turned_towards(_grid(self.frames[0]).directions)
        planes = np.zeros((len(self.frames), *self.frames[0].shape), np.uint8)
        for plane, frame in zip(planes, self.frames, strict=True):
            index, top, left = np.rint(labels.geometry.indices_at(frame.position_mm)).astype(int)
            plane[:] = labels.array[index, top : top + len(plane), left : left + plane.shape[1]]
        return planes


def analysed_series(results: Results, path: Path, series_uid: str | None, progress: Progress) -> SourceSeries:
    """Raises unless the folder or zip file holds exactly one series that is the analysed inspiration."""
    if not path.exists():
        raise LungTextureQuantError(f"The source '{path}' does not exist. Check the path.")
    with unpack_if_zipped(path, progress.part(0, 0.1)) as files:
        source = _with_headers(_analysed_frames(results, files, series_uid, progress.part(0.1, 1)))
    _state_grid(source, results.maps["lungs"].volume.geometry)
    return source


def _analysed_frames(results: Results, path: Path, series_uid: str | None, progress: Progress) -> list[Frame]:
    found = [] if series_uid else series_under(path, progress.part(0, 0.3))[0]
    candidates = [(item.folder, item.first.series_uid) for item in found] if found[1:] else [(path, series_uid)]
    matches = []
    for folder, uid in progress.part(0.3, 0.9).over(candidates):
        try:
            frames = find_series(folder, uid, INSPIRATION)
            if _is_analysed(results, folder, frames):
                matches.append(frames)
        except LungTextureQuantError:
            if len(candidates) == 1:
                raise
    if not matches:
        raise LungTextureQuantError(
            Remedy(
                Action.GIVE_SOURCE,
                f"No series in {path} has the voxels and the place of the analysed inspiration. Give that series with ",
                Keyword("source"),
                ". If a converted or corrected copy was analysed, analyse the DICOM series itself.",
            )
        )
    if len(matches) > 1:
        uids = ", ".join(frames[0].series_uid for frames in matches)
        raise LungTextureQuantError(
            f"{path} holds the analysed scan more than once. Give ", Keyword("series"), " one of these:", private=uids
        )
    return matches[0]


def _is_analysed(results: Results, folder: Path, frames: list[Frame]) -> bool:
    """A lossless copy counts, though its format may have rounded its place."""
    offset = results.record["settings"]["hu_offset"]
    hu = load_scan(folder, series=frames[0].series_uid, hu_offset=offset).hu
    analysed = results.maps["lungs"].volume.turned_towards().geometry
    digests = (fingerprint(Volume(hu.array, grid)) for grid in (hu.geometry, analysed))
    return (
        analysed.agrees_with(hu.geometry, SAME_PLACE_MM) and results.record["inputs"][INSPIRATION]["sha256"] in digests
    )


def _with_headers(frames: list[Frame]) -> SourceSeries:
    normal = _grid(frames[0]).directions[0]
    files = {frame.path: None for frame in sorted(frames, key=lambda frame: frame.position_mm @ normal)}
    headers = list(map(_header, files))
    if "PerFrameFunctionalGroupsSequence" in headers[0] and (headers[1:] or headers[0].NumberOfFrames != len(frames)):
        raise LungTextureQuantError(
            "The source is split over several multi-frame files, or shares one with other pictures, which DICOM "
            "export cannot refer to. Export nifti or seg.nrrd."
        )
    order = {file: index for index, file in enumerate(files)}
    return SourceSeries(headers, sorted(frames, key=lambda frame: (order[frame.path], frame.index)))


def _state_grid(source: SourceSeries, analysed: Geometry) -> None:
    """Put the analysed grid in the headers, from where a segmentation takes the size of its voxels.

    Scanners leave the thickness empty, round each slice's orientation anew, and give the table's feed as the spacing.
    """
    first = source.frames[0]
    grid = _grid(first)
    spacing_mm = analysed.spacing_mm[np.abs(analysed.directions @ grid.directions[0]).argmax()]
    measures = pydicom.Dataset()
    orientation = pydicom.Dataset()
    measures.PixelSpacing = list(map(_decimal, grid.spacing_mm[1:]))
    measures.SliceThickness = _decimal(first.acquisition.slice_thickness_mm or spacing_mm)
    measures.SpacingBetweenSlices = _decimal(spacing_mm)
    orientation.ImageOrientationPatient = list(map(_decimal, [*grid.directions[2], *grid.directions[1]]))
    for header in source.headers:
        if "PerFrameFunctionalGroupsSequence" in header:
            shared = header.setdefault("SharedFunctionalGroupsSequence", [pydicom.Dataset()]).value[0]
            shared.PixelMeasuresSequence = [measures]
            shared.PlaneOrientationSequence = [orientation]
        else:
            header.update(measures)
            header.update(orientation)


def _decimal(value: float) -> str:
    return f"{value:z.9g}"


def _header(file: Path) -> pydicom.FileDataset:
    """Mends what anonymisers do: empty what must be absent, break references and codes, remove what must be empty."""
    with warnings.catch_warnings(action="ignore"):
        header = pydicom.dcmread(file, force=True, stop_before_pixels=True)
        elements = [header[tag] for tag in list(header.keys()) if not tag.is_private]
    if missing := [keyword for keyword in IDENTIFIERS if not header.get(keyword)]:
        raise LungTextureQuantError(
            f"{file} has no {missing[0]}, so nothing can refer to it. Give the series as the scanner wrote it, or "
            "export nifti or seg.nrrd."
        )
    for element in elements:
        if element.is_empty or (element.VR == "SQ" and element.keyword.startswith("Referenced")):
            del header[element.tag]
    if header.get("PatientSex") not in ("F", "M", "O"):
        header.PatientSex = None
    for keyword in MAY_BE_EMPTY:
        header.setdefault(keyword, None)
    return header


def _grid(frame: Frame) -> Geometry:
    steps = frame.steps_mm
    return Geometry((1, *frame.shape), frame.position_mm, np.vstack([np.cross(steps[1], steps[0]), steps]))
