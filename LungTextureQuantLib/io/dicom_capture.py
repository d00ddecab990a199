"""The report's first page as a DICOM Secondary Capture, which any archive can show."""

import highdicom as hd
from pydicom.dataset import Dataset

from ..core.version import VERSION
from .dicom_segmentation import PROGRAM, deriving, new_series
from .dicom_source import SourceSeries
from .first_page import FirstPage
from .first_page_image import draw_first_page

SERIES_NUMBER = 100
"""After those of the segmentations."""


def first_page_capture(page: FirstPage, source: SourceSeries) -> Dataset:
    """A series of its own in the source's study."""
    pixels = draw_first_page(page)
    header = source.headers[0]
    with deriving():
        capture = hd.sc.SCImage(
            pixels,
            hd.PhotometricInterpretationValues.RGB,
            bits_allocated=8,
            coordinate_system=hd.CoordinateSystemNames.PATIENT,
            study_instance_uid=header.StudyInstanceUID,
            patient_orientation=("L", "F"),
            manufacturer_model_name=PROGRAM,
            software_versions=VERSION,
            **new_series("Lung CT report, first page", SERIES_NUMBER),
        )
        capture.copy_patient_and_study_information(header)
    capture.BodyPartExamined = "CHEST"
    capture.BurnedInAnnotation = "YES"  # the title holds the user's label, which may name the patient
    return capture
