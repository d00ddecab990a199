"""Estimators, their file format and the bundled parameters."""
