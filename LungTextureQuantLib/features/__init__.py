"""Measurements: arrays in, arrays out."""
