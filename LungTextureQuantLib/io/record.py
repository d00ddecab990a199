"""What ``study.json`` says of how its results came about."""

from typing import Literal, TypedDict


class InputFacts(TypedDict):
    """One scan. ``size`` and ``spacing_mm`` run along x, y and z of its file; ``sha256`` is of its voxels and place."""

    size: list[int]
    spacing_mm: list[float]
    contiguous: bool
    manufacturer: str | None
    scanner: str | None
    kernel: str | None
    kvp: float | None
    slice_thickness_mm: float | None
    mask: Literal["given", "automatic"]
    sha256: str


class StepOutputs(TypedDict):
    """The names of what one step gave, for all its scans."""

    maps: list[str]
    arrays: list[str]
    measures: list[str]


class RecordedSettings(TypedDict, total=False):
    """What was asked for. ``register`` has the spacing and the offset of its ``fixed`` and ``moving`` scan instead."""

    steps: list[str]
    mask_labels: str | None
    spacing: list[float] | None
    hu_offset: float
    expiration_spacing: list[float] | None
    expiration_hu_offset: float
    reference_volume: float | None
    accept: list[str]
    options: dict[str, float | str | bool]


class StudyRecord(TypedDict, total=False):
    """Inputs are by role, and the rest by step. A step for each scan has a fingerprint for each."""

    program_version: str
    label: str
    synthetic: bool
    settings: RecordedSettings
    inputs: dict[str, InputFacts]
    models: dict[str, dict[str, str]]
    fingerprints: dict[str, str]
    seconds: dict[str, float]
    skipped: dict[str, str]
    outputs: dict[str, StepOutputs]
