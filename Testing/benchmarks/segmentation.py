"""Segmentation against the time that SimpleITK needs to read the same series."""

import SimpleITK as sitk

from LungTextureQuantLib.anatomy.lungs import segment_airways, segment_lungs
from LungTextureQuantLib.anatomy.survey import survey_scan
from LungTextureQuantLib.io.scans import load_scan
from Testing.benchmarks.timing import best_seconds, print_ratio
from Testing.support.data import SHARED


def run():
    folder = SHARED / "data" / "near-normal-dicom"
    scan = load_scan(folder)

    def segment():
        survey = survey_scan(scan)
        segment_lungs(scan, survey, segment_airways(scan, survey))

    reading = best_seconds(lambda: sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    print_ratio("Segmentation", best_seconds(segment), "SimpleITK's reading", reading)
