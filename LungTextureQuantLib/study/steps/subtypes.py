"""The step that maps emphysema subtypes."""

import numpy as np

from ...core.measures import GRADE_SHARE, SUBTYPE_PROBABILITY, SUBTYPE_SHARE
from ...core.outputs import Map, Outputs, component_maps
from ...core.progress import Progress
from ...core.regridding import nearest_onto
from ...features.faint_cysts import find_faint_cysts
from ...features.igmrf import RADII
from ...models import lesion_subtypes, paper_subtypes
from ...models.class_maps import most_probable
from ...models.subtypes import CENTRILOBULAR, GRADES, METHOD, SubtypeMaps, subtype_maps
from ..context import Context
from ..measures import by_region, class_shares
from ..option import Option
from ..step import Step

LESION_METHODS = (lesion_subtypes.METHOD, lesion_subtypes.UNVOTED_METHOD, lesion_subtypes.PLAIN_METHOD)
SMOOTHING = Option(
    "subtypes_smoothing_mm",
    "Smoothing (mm)",
    lesion_subtypes.SMOOTHING_MM,
    (2.0, 10.0),
    help="Of the class probabilities.",
)
RING = Option("igmrf_ring", "Ring", RADII[0], (RADII[0], RADII[-1]), help="The radius whose α and σ are mapped.")


def run(context: Context, progress: Progress) -> Outputs:
    model = context.model
    hu = context.hu
    smoothing_mm = context.setting(SMOOTHING.name) * np.array([context.scan.is_contiguous, 1, 1])
    ring = context.setting(RING.name)
    if model.method in LESION_METHODS:
        is_plain = model.method == lesion_subtypes.PLAIN_METHOD
        parenchyma = context.parenchyma(progress.part(0, 0.6), is_plain=is_plain)
        faint = np.zeros_like(parenchyma.lung) if is_plain else find_faint_cysts(parenchyma)
        maps = lesion_subtypes.lesion_subtype_maps(model, parenchyma, faint, context.regions.lobes, smoothing_mm, ring)
    elif model.method == paper_subtypes.METHOD:
        maps = SubtypeMaps(paper_subtypes.paper_probabilities(model.arrays, hu, context.lung, progress), None, None)
    else:
        part = progress.part(0, 0.85)
        maps = subtype_maps(model, context.calibrated_hu(), context.lung_with_vessels, smoothing_mm, ring, part)
    probabilities, grades, parameters = maps
    labels = most_probable(probabilities, hu.with_array(context.lung))
    outputs = Outputs(measures=class_shares(context.regions, labels, SUBTYPE_SHARE, model.classes))
    outputs.maps["subtypes"] = Map(context.hu.with_array(labels), "Emphysema subtypes", model.classes, overlay=True)
    outputs.maps |= component_maps(
        probabilities, {f"probability_{item.key}": f"Probability: {item.name}" for item in model.classes}
    )
    if parameters is not None:
        outputs.maps |= component_maps(parameters, {"igmrf_alpha": "IGMRF α", "igmrf_sigma": "IGMRF σ"})

    kinds = SUBTYPE_PROBABILITY.kinds(model.classes)

    def soft_shares(own: np.ndarray) -> dict[str, float]:
        means = own.mean(axis=0, dtype=np.float64)
        return dict(zip(kinds, 100 * means / means.sum(), strict=True))

    regions = context.regions.resampled(probabilities.geometry).within(probabilities.array.sum(axis=-1) > 0)
    outputs.measures += by_region(regions, probabilities.array, soft_shares, kinds)
    if grades is not None:
        value = next(item.value for item in model.classes if item.key == CENTRILOBULAR.key)
        graded = most_probable(grades, hu.with_array(labels == value))
        outputs.maps["centrilobular_grade"] = Map(
            context.hu.with_array(graded), "Centrilobular grade", GRADES, overlay=True
        )
        outputs.measures += class_shares(context.regions, graded, GRADE_SHARE, GRADES)
    if model.method in LESION_METHODS:
        on_slabs = lesion_subtypes.lesion_labels(parenchyma, faint, hu.with_array(labels))
        lesions = hu.with_array(nearest_onto(on_slabs, hu.geometry) * context.lung)
        outputs.maps["lesions"] = Map(lesions, "Holes, cysts and bronchi", lesion_subtypes.LESIONS, overlay=True)
    return outputs


STEP = Step(
    name="subtypes",
    title="Emphysema subtypes (IGMRF)",
    activity="Classifying emphysema subtypes",
    run=run,
    cost=4,
    optional=("lobes",),
    prefers=("lobes",),
    options=(SMOOTHING, RING),
    methods=(*LESION_METHODS, METHOD, paper_subtypes.METHOD),
)
