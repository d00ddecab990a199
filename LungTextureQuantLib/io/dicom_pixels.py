"""The pixels of DICOM slices, in Hounsfield units."""

import tempfile
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from ..core.errors import LungTextureQuantError
from ..core.progress import Progress
from ..core.scan import PARENCHYMA_BELOW_HU
from ..core.threads import THREADS
from .dicom_headers import Frame, damaged
from .images import itk_path

MAX_STEP_HU = 15.0
"""A larger step in the level of air or tissue, from one slice to the next, needs an explanation."""
LOWEST_SCANNED_HU = -1500
WAY_OUT = "Export the series again or, if it is one slice, remove that file."


def read_slices(frames: list[Frame], progress: Progress) -> np.ndarray:
    """The rescaled values of slices that are in order along their normal."""
    places = defaultdict(list)
    for place, frame in enumerate(frames):
        places[frame.path].append(place)
    slices = np.empty((len(frames), *frames[0].shape), np.float32)

    def read_file(in_file: list[int]) -> None:
        pixels = _decode(frames[in_file[0]])
        for place in in_file:
            frame = frames[place]
            slices[place] = _rescale_anew(pixels[frame.index], frame.file_rescale, frame.rescale)

    first, *others = places.values()
    read_file(first)  # alone, as SimpleITK sets its readers up on first use
    filters_warnings = any(frame.is_monochrome1 for frame in frames)  # and the filters are shared by all threads
    pool = ThreadPoolExecutor(1 if filters_warnings else min(THREADS, 2))
    try:
        for reading in progress.over([pool.submit(read_file, in_file) for in_file in others]):
            reading.result()
    finally:
        pool.shutdown(cancel_futures=True)
    _check_rescales(frames, slices)
    return slices


def _decode(frame: Frame) -> np.ndarray:
    """A file's pixels, to all of which SimpleITK has applied the rescale of its first frame."""
    if not frame.is_monochrome1:
        return _read_pixels(frame.path, frame)
    # MONOCHROME1 only says that low values are shown white, but SimpleITK inverts the values themselves.
    with tempfile.TemporaryDirectory(prefix="lungtexturequant-") as folder, warnings.catch_warnings(action="ignore"):
        copy = Path(folder) / "slice.dcm"
        image = pydicom.dcmread(frame.path, force=True)
        image.PhotometricInterpretation = "MONOCHROME2"
        image.save_as(copy)
        return _read_pixels(copy, frame)


def _read_pixels(path: Path, frame: Frame) -> np.ndarray:
    try:
        return sitk.GetArrayFromImage(sitk.ReadImage(itk_path(path), sitk.sitkFloat32, imageIO="GDCMImageIO"))
    except RuntimeError as error:
        raise damaged(frame.path, "its pixels cannot be decoded") from error


def _rescale_anew(values: np.ndarray, applied: tuple[float, float], wanted: tuple[float, float]) -> np.ndarray:
    return (values - applied[1]) * (wanted[0] / applied[0]) + wanted[1]


def _check_rescales(frames: list[Frame], slices: np.ndarray) -> None:
    """Each slice may have its own rescale, unless its neighbour's plainly suits its pixels better."""
    uses = Counter(frame.rescale for frame in frames)
    for index in range(len(frames) - 1):
        odd, usual = sorted((index, index + 1), key=lambda at: (frames[at].has_rescale, uses[frames[at].rescale]))
        own = frames[odd].rescale
        neighbours = frames[usual].rescale
        if own == neighbours:
            continue
        if not frames[odd].has_rescale:
            raise LungTextureQuantError(
                f"{frames[odd].path} lacks the rescale slope or intercept that the other slices have, so its values "
                f"are not Hounsfield units. {WAY_OUT}"
            )
        values = slices[odd, ::2, ::2]
        beside = slices[usual, ::2, ::2]
        step_hu = _level_step(values, beside)
        if step_hu > MAX_STEP_HU and _level_step(_rescale_anew(values, own, neighbours), beside) < step_hu / 2:
            raise LungTextureQuantError(
                f"{frames[odd].path} has a rescale (slope {own[0]:g}, intercept {own[1]:g}) that puts it "
                f"{step_hu:.0f} HU off the slice beside it (slope {neighbours[0]:g}, intercept {neighbours[1]:g}). "
                f"{WAY_OUT}"
            )


def _level_step(values: np.ndarray, beside: np.ndarray) -> float:
    """The median difference between two slices, in air or in tissue, whichever is larger."""
    is_tissue = beside >= PARENCHYMA_BELOW_HU
    parts = (is_tissue, ~is_tissue & (beside > LOWEST_SCANNED_HU))
    return max((abs(float(np.median((values - beside)[part]))) for part in parts if part.any()), default=0.0)
