"""``analyze``: from the user's inputs to results."""

import os
from collections.abc import Mapping, Sequence

from ..anatomy.mask_labels import parse_convention
from ..core.checks import CHECKS
from ..core.errors import LungTextureQuantError
from ..core.progress import Progress, ProgressCallback
from ..core.remedies import Action, Keyword, Part, Remedy
from ..core.scan import EXPIRATION, INSPIRATION
from ..io.masks import load_mask
from ..io.results import Results
from ..io.scans import ImageSource, ScanSource, load_scan
from ..models.model_file import BUNDLED_KINDS, ModelFile
from .runner import checked_options, run_steps, skip_reason, wanted_steps
from .step_cache import StepCache
from .steps import STEPS
from .subject import REFERENCE_VOLUME_ML, Subject


def analyze(
    inspiration: ScanSource,
    expiration: ScanSource | None = None,
    *,
    steps: str | Sequence[str] | None = None,
    mask: ImageSource | None = None,
    expiration_mask: ImageSource | None = None,
    mask_labels: str | None = None,
    series: str | None = None,
    expiration_series: str | None = None,
    spacing: Sequence[float] | None = None,
    hu_offset: float = 0.0,
    expiration_spacing: Sequence[float] | None = None,
    expiration_hu_offset: float | None = None,
    models: Sequence[str | os.PathLike[str]] = (),
    skip_unsuited_models: bool = False,
    reference_volume: float | None = None,
    label: str = "",
    accept: str | Sequence[str] = (),
    synthetic: bool = False,
    options: Mapping[str, object] | None = None,
    cache: StepCache | None = None,
    progress: ProgressCallback | None = None,
) -> Results:
    """Analyse one subject. The options are those of ``lungtexturequant analyze``.

    Args:
        inspiration, expiration: A DICOM folder, an image file, a SimpleITK image, a ``Volume`` or a loaded ``Scan``.
        steps: By default, every step that the inputs allow.
        mask, expiration_mask: Lung masks to use in place of the automatic ones.
        mask_labels: What the masks' labels mean, where that is unclear.
        series, expiration_series: Series Instance UIDs, for folders that hold several series.
        spacing: Millimetres along x, y and z, for the inspiration, and for an expiration that carries none.
        hu_offset: Added to every value of both scans.
        expiration_spacing, expiration_hu_offset: The same for the expiration alone.
        models: Model files: in place of the bundled ones, or those of a cohort.
        skip_unsuited_models: Go on without a cohort's model that cannot take these scans, as ``batch`` does.
        reference_volume: The lung volume in mL that Perc15 is adjusted to, such as the predicted capacity.
        label: Names the case in its report.
        accept: Plausibility checks to overrule.
        synthetic: Marks the results as those of a generated image and of no patient.
        options: Settings of the steps by name, such as ``multiscale_pitch_mm``.
        cache: Keeps finished steps, and gives them back while their inputs are unchanged.
        progress: Called with the fraction done and a message. It cancels by raising ``Cancelled``.

    Raises:
        LungTextureQuantError: With the cause and the way out.
    """
    names, accepted = None if steps is None else _listed(steps), _listed(accept)
    model_files = load_models(models)
    chosen = wanted_steps(names, expiration is not None, model_files, skip_unsuited_models)
    if unknown := sorted(set(accepted) - set(CHECKS)):
        raise LungTextureQuantError(
            Keyword("accept"), f" knows no check {unknown[0]}. Choose from {', '.join(CHECKS)}."
        )
    if expiration is None and (expiration_mask is not None or expiration_series is not None):
        raise LungTextureQuantError(
            "An expiration mask or series was given without the scan. ",
            Remedy(Action.GIVE_EXPIRATION, "Give ", Keyword("expiration")),
            ".",
        )
    if expiration is None and (expiration_spacing is not None or expiration_hu_offset is not None):
        raise LungTextureQuantError(
            "An expiration spacing or HU offset was given without the scan. ",
            Remedy(Action.GIVE_EXPIRATION, "Give ", Keyword("expiration")),
            " or, for the inspiration, use ",
            Keyword("spacing"),
            " and ",
            Keyword("hu_offset"),
            ".",
        )
    if label != label.encode(errors="replace").decode():
        raise LungTextureQuantError(Keyword("label"), " is not valid UTF-8. Type it again.")
    if mask_labels is not None:
        parse_convention(mask_labels)
    reference_ml = REFERENCE_VOLUME_ML if reference_volume is None else float(reference_volume)
    if not 100 <= reference_ml <= 20_000:
        raise LungTextureQuantError(Keyword("reference_volume", reference_ml), " is no lung volume. Give it in mL.")
    values = checked_options(options or {})
    subject = Subject({}, {}, model_files, mask_labels, accepted, label, synthetic, reference_volume, values)
    whole = Progress(progress)
    expiration_offset = hu_offset if expiration_hu_offset is None else expiration_hu_offset
    given = (
        (INSPIRATION, inspiration, series, mask, spacing, hu_offset),
        (EXPIRATION, expiration, expiration_series, expiration_mask, expiration_spacing, expiration_offset),
    )
    for index, (role, source, uid, mask_source, own_spacing, offset) in enumerate(given):
        if source is not None:
            part = whole.part(0.04 * index, 0.04 * (index + 1), f"Reading the {role}")
            part(0)
            scan = load_scan(
                source,
                role=role,
                series=uid,
                spacing_mm=own_spacing,
                fallback_spacing_mm=spacing,
                hu_offset=offset,
                progress=part,
            )
            subject.scans[role] = scan
            if mask_source is not None:
                subject.masks[role] = load_mask(mask_source, scan, f"the {role} mask")
    for step in chosen:
        must_run = not skip_unsuited_models if step.for_model else step.name in (names or ())
        if must_run and (reason := skip_reason(step, subject)):
            way_out: list[Part] = [Remedy(Action.LEAVE_OUT_STEP, "Leave it out of ", Keyword("steps"))]
            if names is None:
                way_out = ["Give such a scan, or ", Remedy(Action.REMOVE_MODEL, "leave out ", Keyword("models"))]
            raise LungTextureQuantError(f"The step {step.name} cannot run. {reason} ", *way_out, ".")
    settings = {
        "steps": [step.name for step in chosen],
        "mask_labels": mask_labels,
        "spacing": None if spacing is None else [float(value) for value in spacing],
        "hu_offset": float(hu_offset),
        "reference_volume": reference_ml,
        "expiration_spacing": None if expiration_spacing is None else [float(value) for value in expiration_spacing],
        "expiration_hu_offset": float(expiration_offset),
        "accept": list(accepted),
    }
    return run_steps(subject, chosen, settings, whole.part(0.08, 1), cache)


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    parts = (part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def load_models(paths: Sequence[str | os.PathLike[str]]) -> dict[str, ModelFile]:
    """The model of each kind: the given one, or else the bundled one."""
    models: dict[str, ModelFile] = {}
    for path in paths:
        model = ModelFile.load(path)
        if model.kind not in STEPS or model.method not in STEPS[model.kind].methods:
            raise LungTextureQuantError(
                f"This version cannot apply the model {path} ({model.kind}, {model.method}). ",
                Remedy(Action.UPDATE_FOR_MODEL, "Update LungTextureQuant"),
                ".",
            )
        if model.kind in models:
            raise LungTextureQuantError(
                f"Two {model.kind} models were given. ",
                Remedy(Action.REMOVE_MODEL, "Give one ", Keyword("models"), " of each kind"),
                ".",
            )
        models[model.kind] = model
    return {kind: ModelFile.bundled(kind) for kind in BUNDLED_KINDS if kind not in models} | models
