"""The step that applies a cohort's phenotype model."""

from dataclasses import replace

import numpy as np

from ...anatomy.regions import Regions
from ...core.measures import measure_kinds, phenotype_score_kinds
from ...core.outputs import Finding, Outputs
from ...core.progress import Progress
from ...models.model_file import ModelFile
from ...models.phenotypes import FEWEST_POINTS, KIND, METHOD, PhenotypeModel, is_paired, usable_rows
from ...models.score_maps import score_maps
from ..context import Context
from ..measures import by_region, measure_row
from ..staleness import Scope
from ..step import Step, StepFailed
from .multiscale import sampled_features, sampled_lungs

UNLIKE_FROM_SD = 5.0


def run(context: Context, progress: Progress) -> Outputs:
    file = context.model
    model = PhenotypeModel.from_file(file)
    radii_mm, pitch_mm, _ = model.sampling
    sampled = sampled_features(context, is_paired(model.columns), radii_mm, pitch_mm, progress.part(0, 0.9))
    rows, points = usable_rows(sampled, model.columns)
    if len(rows) < FEWEST_POINTS:
        raise StepFailed(f"The lungs hold {len(rows)} of the phenotype model's points, which is too few for a result.")
    scores, profile = model.components.scores(rows), model.components.profile(rows)
    lungs = context.hu.with_array(sampled_lungs(context, is_paired(model.columns)))
    outputs = Outputs(maps=score_maps(lungs, points, scores, model.sampling))
    outputs.measures = [measure_row("lungs", "phenotype_probability", float(model.classifier.probability(profile)))]
    kinds = measure_kinds(dict.fromkeys(outputs.maps, ()))
    outputs.measures += by_region(_regions_at(context.regions, points), scores, _summaries, kinds)
    outputs.facts["phenotypes"] = {item.key: item.name for item in file.classes}
    if (distance := np.abs(model.classifier.standardised(profile)).max()) > UNLIKE_FROM_SD:
        message = (
            f"These lungs lie {distance:.0f} standard deviations from the cohort that the phenotype model was fitted "
            "on. Another scanner or kernel can do that, and so can disease unlike the cohort's. "
            "Do not rely on the phenotype's probability."
        )
        outputs.findings.append(Finding("unlike-cohort", message))
    return outputs


def _regions_at(regions: Regions, points_mm: np.ndarray) -> Regions:
    """With a voxel for each point."""
    at = tuple(np.rint(regions.zones.geometry.indices_at(points_mm)).astype(int).T)
    return Regions(*(labels.with_array(labels.array[at]) for labels in (regions.zones, regions.lobes)))


def _summaries(scores: np.ndarray) -> dict[str, float]:
    summaries: dict[str, float] = {}
    for number, own in enumerate(scores.T, 1):
        summaries |= dict(zip(phenotype_score_kinds(number), (own.mean(), own.var()), strict=True))
    return summaries


def _for_model(file: ModelFile) -> Step:
    model = PhenotypeModel.from_file(file)
    if is_paired(model.columns):
        return replace(STEP, needs=(*STEP.needs, "motion"), scope=Scope.PAIR, needs_volume=True)
    return replace(STEP, needs_volume=not model.sampling.in_plane, needs_slices=model.sampling.in_plane)


STEP = Step(
    name=KIND,
    title="Phenotypes",
    activity="Scoring phenotypes",
    run=run,
    cost=4,
    methods=(METHOD,),
    for_model=_for_model,
)
