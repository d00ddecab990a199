"""Writing a volume as the DICOM files that scanners and archives make."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

PATIENT = {"PatientName": "Zyxwv^Qutsr", "PatientID": "ID-48151623", "StudyDate": "20190317"}


def dataset(**elements):
    result = Dataset()
    for keyword, value in elements.items():
        setattr(result, keyword, value)
    return result


def decimals(values):
    return [f"{value:.6f}" for value in values]


def slices_of(volume, **changes):
    """One CT image for each slice."""
    grid, series = volume.geometry, uid.generate_uid()
    images = []
    for index, pixels in enumerate(volume.array):
        elements = {
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "SeriesInstanceUID": series,
            "Modality": "CT",
            "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
            "ConvolutionKernel": "B31f",
            "SliceThickness": f"{grid.spacing_mm[0]:.3f}",
            "ImagePositionPatient": decimals(grid.points_at((index, 0, 0))),
            "ImageOrientationPatient": decimals([*grid.directions[2], *grid.directions[1]]),
            "PixelSpacing": decimals(grid.spacing_mm[1:]),
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "BitsAllocated": 16,
            "BitsStored": 16,
            "HighBit": 15,
            "PixelRepresentation": 1,
        }
        images.append(dataset(**elements | PATIENT | changes))
        set_pixels(images[-1], pixels)
    return images


def set_pixels(image, hu, slope=1.0, intercept=-1024):
    image.Rows, image.Columns = hu.shape
    image.RescaleSlope, image.RescaleIntercept = slope, intercept
    image.PixelData = np.rint((hu - intercept) / slope).astype("<i2").tobytes()


def multiframe(images):
    """One enhanced CT image that holds the same slices, each with its own position and rescale."""
    first = images[0]
    moved = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "RescaleSlope", "RescaleIntercept")
    whole = dataset(**{item.keyword: item.value for item in first if item.keyword not in moved})
    whole.SOPClassUID, whole.NumberOfFrames = uid.EnhancedCTImageStorage, len(images)
    whole.PixelData = b"".join(image.PixelData for image in images)
    whole.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=first.ImageOrientationPatient)],
            PixelMeasuresSequence=[dataset(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=image.ImagePositionPatient)],
            PixelValueTransformationSequence=[
                dataset(RescaleSlope=image.RescaleSlope, RescaleIntercept=image.RescaleIntercept, RescaleType="HU")
            ],
        )
        for image in images
    ]
    return whole


def save(images, folder, names="{:03}.dcm", syntax=uid.ExplicitVRLittleEndian):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if syntax.is_compressed else syntax
        if pydicom.__version__ < "3":
            image.is_little_endian, image.is_implicit_VR = True, syntax.is_implicit_VR
        if syntax.is_compressed:
            image.compress(syntax)
        whole = {"write_like_original": False} if pydicom.__version__ < "3" else {"enforce_file_format": True}
        image.save_as(folder / names.format(number), **whole)
    return folder


def numbered(images, first=1, **changes):
    """As one acquisition of a scanner, which counts its images."""
    for number, image in enumerate(images, first):
        image.update(dataset(InstanceNumber=number, **changes))
    return images


def segmentation(labels, names, kinds=None, fractional=False):
    """A DICOM Segmentation with a frame wherever a segment has pixels, cropped as the label map is."""
    grid, groups, frames = labels.geometry, [], []
    for number in names:
        for index in np.flatnonzero((labels.array == number).any(axis=(1, 2))):
            frames.append(labels.array[index] == number)
            position = dataset(ImagePositionPatient=decimals(grid.points_at((index, 0, 0))))
            owner = dataset(ReferencedSegmentNumber=number)
            groups.append(dataset(PlanePositionSequence=[position], SegmentIdentificationSequence=[owner]))
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=decimals(grid.directions[:0:-1].ravel()))],
        PixelMeasuresSequence=[dataset(PixelSpacing=decimals(grid.spacing_mm[1:]))],
    )
    segments = [
        dataset(
            SegmentNumber=number,
            SegmentLabel=name,
            SegmentedPropertyTypeCodeSequence=[dataset(CodeMeaning=(kinds or {}).get(number, "Tissue"))],
        )
        for number, name in names.items()
    ]
    bits = 8 if fractional else 1
    pixels = np.where(frames, 200, 50).astype(np.uint8) if fractional else np.packbits(frames, bitorder="little")
    return dataset(
        SOPClassUID=uid.SegmentationStorage,
        SOPInstanceUID=uid.generate_uid(),
        Modality="SEG",
        SegmentationType="FRACTIONAL" if fractional else "BINARY",
        SegmentSequence=segments,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        NumberOfFrames=len(frames),
        Rows=grid.shape[1],
        Columns=grid.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        PixelRepresentation=0,
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelData=pixels.tobytes() + b"\0" * (pixels.size % 2),
        **({"MaximumFractionalValue": 255} if fractional else {}),
    )


def structure_set(outlines):
    """An RT Structure Set. Each name has a list of closed contours, n × 3 in millimetres."""
    rois, contours = [], []
    for number, (name, own) in enumerate(outlines.items(), 1):
        items = [
            dataset(
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=decimals(np.ravel(points)),
            )
            for points in own
        ]
        rois.append(dataset(ROINumber=number, ROIName=name))
        contours.append(dataset(ReferencedROINumber=number, ContourSequence=items))
    return dataset(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=uid.generate_uid(),
        Modality="RTSTRUCT",
        StructureSetROISequence=rois,
        ROIContourSequence=contours,
    )
