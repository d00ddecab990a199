"""Lungs, airways, regions and calibration, on upright scans."""
