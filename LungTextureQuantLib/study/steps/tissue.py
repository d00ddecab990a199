"""The step that maps tissue classes."""

from ...core.outputs import Map, Outputs
from ...core.progress import Progress
from ...models.class_maps import most_probable
from ...models.tissue import tissue_probabilities
from ..measures import class_shares
from ..step import Context, Step


def run(context: Context, progress: Progress) -> Outputs:
    model, hu = context.subject.models["tissue"], context.hu
    calibrated = context.calibrated_hu()
    in_plane = not context.scan.is_contiguous
    posteriors = tissue_probabilities(model, calibrated, context.lung, in_plane, progress.part(0.15, 0.85))
    labels = most_probable(posteriors, hu.with_array(context.lung))
    return Outputs(
        maps={"tissue": Map(context.on_scan_grid(labels), "Tissue classes", model.classes, overlay=True)},
        measures=class_shares(context.regions, labels, "tissue", model.classes),
    )


STEP = Step("tissue", "Classifying tissue", run, cost=4)
