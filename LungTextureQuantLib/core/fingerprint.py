"""Digests that change when, and only when, what a step works from changes."""

import hashlib
import json

import numpy as np

from .volume import Volume


def fingerprint(*parts: object) -> str:
    """SHA-256 of volumes, arrays and anything JSON can hold, nested in any way."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_describe).encode()).hexdigest()


def _describe(value: object) -> object:
    if isinstance(value, Volume):
        placement = np.vstack([value.geometry.origin_mm, value.geometry.steps_mm])
        return [value.array, (placement.round(5) + 0.0).tolist()]  # adding zero turns -0.0 into 0.0
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    raise TypeError(f"No fingerprint for {type(value).__name__}")
