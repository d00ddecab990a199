"""The step that maps the clusters of a cohort's autoencoder."""

from dataclasses import replace

from ...core.measures import PATTERN_SHARE
from ...core.outputs import Finding, Map, Outputs
from ...core.progress import Progress
from ...features.pattern_regions import MIN_LUNG_SHARE, LungChannels, lung_channels
from ...models.model_file import ModelFile
from ...models.patterns import KIND, METHOD, PatternModel
from ..context import Context
from ..factor_outputs import factor_outputs
from ..measures import class_shares
from ..staleness import Scope
from ..step import Step, StepFailed

MAX_FOREIGN_SHARE = 0.1


def run(context: Context, progress: Progress) -> Outputs:
    model = PatternModel(context.model)
    found = model.apply(channels_of(context, model.with_jacobian), progress.part(0.4, 0.95))
    labels, classes = found.labels.array, model.file.classes
    outputs = Outputs(measures=class_shares(context.regions.within(labels > 0), labels, PATTERN_SHARE, classes))
    outputs.maps["patterns"] = Map(context.hu.with_array(labels), "Latent patterns", classes, overlay=True)
    outputs.arrays[KIND] = found.arrays()
    outputs.add(factor_outputs(context, model.file, found))
    if (share := model.foreign_share(found)) > MAX_FOREIGN_SHARE:
        channels = "the density or the Jacobian" if model.with_jacobian else "the density"
        message = (
            f"In {share:.0%} of the lung, {channels} lies beyond what the "
            "pattern model was trained on. That lung gets the nearest pattern, which may not describe it."
        )
        outputs.findings.append(Finding("patterns-foreign", message))
    return outputs


def channels_of(context: Context, with_jacobian: bool) -> LungChannels:
    """For training and applying alike. With the Jacobian, only the lung that both scans show counts."""
    calibration = context.calibration()
    lung, counted, jacobian = context.lung_with_vessels, context.lung, None
    if with_jacobian:
        jacobian = context.volume("motion", "jacobian")
        counted = context.in_box("motion", "covered") > 0
        lung = lung & (counted | ~context.lung)
    channels = lung_channels(context.hu, (calibration.air_hu, calibration.blood_hu), lung, counted, jacobian)
    if channels.window_shares().array.max() < MIN_LUNG_SHARE:
        raise StepFailed("The lung is nowhere thick enough for the patterns' window of 20 mm.")
    return channels


def _for_model(model: ModelFile) -> Step:
    if PatternModel(model).with_jacobian:
        return replace(STEP, needs=(*STEP.needs, "motion"), scope=Scope.PAIR)
    return STEP


STEP = Step(
    name=KIND,
    title="Latent patterns",
    activity="Mapping latent patterns",
    run=run,
    cost=4,
    needs_volume=True,
    methods=(METHOD,),
    for_model=_for_model,
)
