"""Segmentation against the time that SimpleITK needs to read the same series."""

import SimpleITK as sitk

from LungTextureQuantLib.anatomy.coarse_scan import coarsen_scan
from LungTextureQuantLib.anatomy.lungs import segment_airways, segment_lungs
from LungTextureQuantLib.io.scans import load_scan
from Testing.benchmarks.timing import best_seconds, print_ratio
from Testing.support.data import SHARED


def run():
    folder = SHARED / "data" / "near-normal-dicom"
    scan = load_scan(folder)

    def segment():
        coarse = coarsen_scan(scan)
        segment_lungs(scan, coarse, segment_airways(scan, coarse))

    reading = best_seconds(lambda: sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    print_ratio("Segmentation", best_seconds(segment), "SimpleITK's reading", reading)
