"""Reading image files through SimpleITK."""

import gzip
import math
import os
import zlib
from contextlib import nullcontext
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import LungTextureQuantError
from ..core.volume import Volume
from .limits import check_size
from .nifti import allow_skewed_sform, restore_sform

UNCHECKED_RAW = {".vtk", ".gipl"}
"""Uncompressed formats that SimpleITK reads without complaint when they are cut short."""
PICTURE_READERS = {"TIFFImageIO", "PNGImageIO", "JPEGImageIO", "BMPImageIO"}
"""Formats whose resolution, if they have one, describes paper and not a patient."""


def read_image(path: Path) -> sitk.Image:
    """Any whole file that SimpleITK reads, within the size limit."""
    if not path.is_file():
        raise LungTextureQuantError(f"There is no file {path}. Check the path.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(path))
    kind = reader.GetImageIOFromFileName(str(path))
    try:
        with allow_skewed_sform() if kind == "NiftiImageIO" else nullcontext():
            reader.ReadImageInformation()
            components = reader.GetNumberOfComponents()
            check_size(reader.GetSize() + ((components,) if components > 1 else ()), str(path))
            if reader.HasMetaDataKey("bitpix"):
                _check_nifti_length(path, reader)
            image = reader.Execute()
        if kind == "NiftiImageIO" and image.HasMetaDataKey("srow_x"):
            restore_sform(image)
        if path.suffix.lower() in UNCHECKED_RAW and path.stat().st_size < sitk.GetArrayViewFromImage(image).nbytes:
            raise EOFError
    except (RuntimeError, EOFError, OSError, zlib.error) as error:
        raise LungTextureQuantError(
            f"{path} cannot be read: it is truncated, damaged or no image. Give a DICOM folder, or a whole NRRD, "
            "NIfTI or MetaImage file."
        ) from error
    if kind in PICTURE_READERS:
        image.SetSpacing([1.0] * image.GetDimension())
    return image


def is_dicom_image(path: Path) -> bool:
    return bool(sitk.ImageFileReader.GetImageIOFromFileName(itk_path(path)) == "GDCMImageIO")


def itk_path(path: Path) -> str:
    """SimpleITK aborts the whole process on a name that is not UTF-8, as unpacking an old archive can leave."""
    text = str(path)
    if (shown := text.encode(errors="replace").decode()) != text:
        raise LungTextureQuantError(f"The path {shown} is not valid UTF-8. Rename the part that is shown as '?'.")
    return text


def has_no_placement(image: sitk.Image) -> bool:
    """Whether spacing and origin are the defaults that an image gets when nobody sets them."""
    return set(image.GetSpacing()) == {1.0} and not any(image.GetOrigin())


def as_volume(image: sitk.Image, name: str) -> Volume:
    """A 2D image becomes one axial slice, and a fourth axis of length one is dropped."""
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    if image.GetDimension() != 3:
        raise LungTextureQuantError(f"{name} holds several volumes (size {image.GetSize()}). Save one of them alone.")
    return Volume.from_image(image)


def _check_nifti_length(path: Path, reader: sitk.ImageFileReader) -> None:
    """SimpleITK reads a truncated NIfTI file without complaint, and fills the rest with zeros."""
    voxels = path.with_name(path.name.replace(".hdr", ".img"))
    needed = (
        float(reader.GetMetaData("vox_offset")) + math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) / 8
    )
    with gzip.open(voxels) if voxels.suffix.lower() == ".gz" else voxels.open("rb") as file:
        if file.seek(0, os.SEEK_END) < needed:
            raise EOFError
