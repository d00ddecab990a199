"""The step that maps emphysema subtypes."""

import numpy as np

from ...core.outputs import Map, Outputs
from ...core.progress import Progress
from ...models import paper_subtypes
from ...models.class_maps import most_probable
from ...models.subtypes import CENTRILOBULAR, GRADES, subtype_probabilities
from ..measures import by_region, class_shares
from ..step import Context, Step


def run(context: Context, progress: Progress) -> Outputs:
    model, hu = context.subject.models["subtypes"], context.hu
    if model.method == paper_subtypes.METHOD:
        probabilities, grades = paper_subtypes.paper_probabilities(model.arrays, hu, context.lung, progress), None
    else:
        calibrated, part = context.calibrated_hu(), progress.part(0, 0.85)
        probabilities, grades = subtype_probabilities(model, calibrated, context.lung, context.spacing_mm, part)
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
    if grades is not None:
        value = next(item.value for item in model.classes if item.key == CENTRILOBULAR.key)
        graded = most_probable(grades, hu.with_array(labels == value))
        outputs.maps["centrilobular_grade"] = Map(
            context.on_scan_grid(graded), "Centrilobular grade", GRADES, overlay=True
        )
        outputs.measures += class_shares(context.regions, graded, "cle", GRADES)
    return outputs


STEP = Step("subtypes", "Classifying emphysema subtypes", run, cost=5)
