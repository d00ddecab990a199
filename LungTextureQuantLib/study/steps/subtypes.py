"""The step that maps emphysema subtypes."""

import numpy as np

from ...core.outputs import Map, Outputs
from ...core.progress import Progress
from ...models.class_maps import most_probable
from ...models.subtypes import subtype_probabilities
from ..measures import by_region, class_shares
from ..step import Context, Step


def run(context: Context, progress: Progress) -> Outputs:
    model, hu = context.subject.models["subtypes"], context.hu
    calibrated = hu.with_array(context.calibration().applied(hu.array))
    probabilities = subtype_probabilities(model, calibrated, context.lung, context.spacing_mm, progress.part(0, 0.85))
    labels = most_probable(probabilities, hu.with_array(context.lung))
    outputs = Outputs(measures=class_shares(context.regions, labels, "rca", model.classes))
    outputs.maps["subtypes"] = Map(context.on_scan_grid(labels), "Emphysema subtypes", model.classes, overlay=True)
    for item, layer in zip(model.classes, np.moveaxis(probabilities.array, -1, 0), strict=True):
        title = f"Probability: {item.name}"
        outputs.maps[f"probability_{item.key}"] = Map(probabilities.with_array(np.ascontiguousarray(layer)), title)

    def soft_shares(own: np.ndarray) -> dict[str, tuple[float, str]]:
        means = own.mean(axis=0, dtype=np.float64)
        return {
            f"srp_{item.key}": (100 * mean / means.sum(), "%") for item, mean in zip(model.classes, means, strict=True)
        }

    regions = context.regions.resampled(probabilities.geometry).within(probabilities.array.sum(axis=-1) > 0)
    outputs.measures += by_region(regions, probabilities.array, soft_shares)
    return outputs


STEP = Step("subtypes", "Classifying emphysema subtypes", run, cost=5)
