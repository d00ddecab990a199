"""``analyze``: from the user's inputs to results."""

import os
from collections.abc import Sequence

from ..anatomy.mask_labels import parse_convention
from ..core.checks import CHECKS
from ..core.errors import LungTextureQuantError
from ..core.progress import Progress, ProgressCallback
from ..core.scan import EXPIRATION, INSPIRATION
from ..io.masks import load_mask
from ..io.results import Results
from ..io.scans import ImageSource, load_scan
from ..models import subtypes, tissue
from ..models.model_file import ModelFile
from .runner import obstacle, run_steps, wanted_steps
from .subject import Subject

METHODS = {"subtypes": subtypes.METHOD, "tissue": tissue.METHOD}


def analyze(
    inspiration: ImageSource,
    expiration: ImageSource | None = None,
    *,
    steps: str | Sequence[str] | None = None,
    mask: ImageSource | None = None,
    expiration_mask: ImageSource | None = None,
    mask_labels: str | None = None,
    series: str | None = None,
    expiration_series: str | None = None,
    spacing: Sequence[float] | None = None,
    hu_offset: float = 0.0,
    models: Sequence[str | os.PathLike[str]] = (),
    label: str = "",
    accept: str | Sequence[str] = (),
    synthetic: bool = False,
    progress: ProgressCallback | None = None,
) -> Results:
    """Analyse one subject. The options are those of ``lungtexturequant analyze``.

    Args:
        inspiration, expiration: A DICOM folder, an image file, a SimpleITK image or a ``Volume``.
        steps: By default, every step that the inputs allow.
        mask, expiration_mask: Lung masks to use in place of the automatic ones.
        mask_labels: What the masks' labels mean, where that is unclear.
        series, expiration_series: Series Instance UIDs, for folders that hold several series.
        spacing: Millimetres along x, y and z, for files that carry none.
        hu_offset: Added to every value of both scans.
        models: Model files to use in place of the bundled ones.
        label: Names the case in its report.
        accept: Plausibility checks to overrule.
        synthetic: Marks the results as those of a generated image and of no patient.
        progress: Called with the fraction done and a message. It cancels by raising ``Cancelled``.

    Raises:
        LungTextureQuantError: With the cause and the way out.
    """
    names, accepted = None if steps is None else _listed(steps), _listed(accept)
    chosen = wanted_steps(names, expiration is not None)
    if unknown := sorted(set(accepted) - set(CHECKS)):
        raise LungTextureQuantError(f"--accept knows no check {unknown[0]}. Choose from {', '.join(CHECKS)}.")
    if expiration is None and (expiration_mask is not None or expiration_series is not None):
        raise LungTextureQuantError("An expiration mask or series was given without the scan. Give --expiration.")
    if mask_labels is not None:
        parse_convention(mask_labels)
    subject = Subject({}, {}, _load_models(models), mask_labels, accepted, label, synthetic)
    whole = Progress(progress)
    given = ((INSPIRATION, inspiration, series, mask), (EXPIRATION, expiration, expiration_series, expiration_mask))
    for index, (role, source, uid, mask_source) in enumerate(given):
        if source is not None:
            part = whole.part(0.04 * index, 0.04 * (index + 1), f"Reading the {role}")
            part(0)
            scan = load_scan(source, role=role, series=uid, spacing_mm=spacing, hu_offset=hu_offset, progress=part)
            subject.scans[role] = scan
            if mask_source is not None:
                subject.masks[role] = load_mask(mask_source, scan, f"the {role} mask")
    for step in chosen:
        if step.name in (names or ()) and (reason := obstacle(step, subject)):
            raise LungTextureQuantError(f"The step {step.name} cannot run. {reason} Leave it out of --steps.")
    settings = {
        "steps": [step.name for step in chosen],
        "mask_labels": mask_labels,
        "spacing": None if spacing is None else [float(value) for value in spacing],
        "hu_offset": float(hu_offset),
        "accept": list(accepted),
    }
    return run_steps(subject, chosen, settings, whole.part(0.08, 1))


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    parts = (part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def _load_models(paths: Sequence[str | os.PathLike[str]]) -> dict[str, ModelFile]:
    models: dict[str, ModelFile] = {}
    for path in paths:
        model = ModelFile.load(path)
        if METHODS.get(model.kind) != model.method:
            raise LungTextureQuantError(
                f"This version cannot apply the model {path} ({model.kind}, {model.method}). Update LungTextureQuant."
            )
        if model.kind in models:
            raise LungTextureQuantError(f"Two {model.kind} models were given. Give one --model of each kind.")
        models[model.kind] = model
    return {kind: models.get(kind) or ModelFile.bundled(kind) for kind in METHODS}
