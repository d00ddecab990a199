"""The step that applies a cohort's phenotype model."""

from dataclasses import replace

import numpy as np

from ...anatomy.regions import Regions
from ...core.outputs import Finding, Measure, Outputs
from ...core.progress import Progress
from ...models.model_file import ModelFile
from ...models.phenotypes import FEWEST_POINTS, KIND, METHOD, SCORE_UNIT, PhenotypeModel, is_paired, usable_rows
from ...models.score_maps import score_maps
from ..measures import by_region
from ..step import Context, Step, StepFailed
from .multiscale import PITCH, RADII, radii_of, sampled_features, sampled_lungs

UNLIKE_FROM_SD = 5.0


def run(context: Context, progress: Progress) -> Outputs:
    file = context.subject.models[KIND]
    model = PhenotypeModel.from_file(file)
    rows, points = usable_rows(_features(context, model, progress.part(0, 0.9)), model.columns)
    if len(rows) < FEWEST_POINTS:
        raise StepFailed(f"The lungs hold {len(rows)} of the phenotype model's points, which is too few for a result.")
    scores, profile = model.components.scores(rows), model.components.profile(rows)
    lungs = context.hu.with_array(sampled_lungs(context, is_paired(model.columns)))
    outputs = Outputs(maps=score_maps(lungs, points, scores, model.sampling))
    probability = round(float(model.classifier.probability(profile)), 4)
    outputs.measures = [Measure("lungs", "phenotype_probability", probability, "ratio")]
    outputs.measures += by_region(_regions_at(context.regions, points), scores, _summaries)
    outputs.facts["phenotypes"] = {item.key: item.name for item in file.classes}
    if (distance := np.abs(model.classifier.standardised(profile)).max()) > UNLIKE_FROM_SD:
        message = (
            f"These lungs lie {distance:.0f} standard deviations from the cohort that the phenotype model was fitted "
            "on. Another scanner or kernel can do that, and so can disease unlike the cohort's. "
            "Do not rely on the phenotype's probability."
        )
        outputs.findings.append(Finding("unlike-cohort", message))
    return outputs


def _features(context: Context, model: PhenotypeModel, progress: Progress) -> dict[str, np.ndarray]:
    """As the cohort's were measured. Those of the step ``multiscale`` serve if they are the very same."""
    earlier, (radii_mm, pitch_mm, _) = context.results.arrays.get("multiscale"), model.sampling
    if earlier and is_paired(earlier["names"].tolist()) == is_paired(model.columns):
        chosen = radii_of(context.option(RADII.name)), context.option(PITCH.name)
        if chosen == (radii_mm, pitch_mm):
            return earlier
    return sampled_features(context, is_paired(model.columns), radii_mm, pitch_mm, progress)


def _regions_at(regions: Regions, points_mm: np.ndarray) -> Regions:
    """With a voxel for each point."""
    at = tuple(np.rint(regions.zones.geometry.indices_at(points_mm)).astype(int).T)
    return Regions(*(labels.with_array(labels.array[at]) for labels in (regions.zones, regions.lobes)))


def _summaries(scores: np.ndarray) -> dict[str, tuple[float, str]]:
    return {
        f"phenotype_score_{number}_{name}": (value, unit)
        for number, own in enumerate(scores.T, 1)
        for name, value, unit in (("mean", own.mean(), SCORE_UNIT), ("variance", own.var(), f"{SCORE_UNIT}²"))
    }


def _for_model(file: ModelFile) -> Step:
    model = PhenotypeModel.from_file(file)
    if is_paired(model.columns):
        return replace(STEP, needs=("lungs", "motion"), needs_pair=True)
    return replace(STEP, needs_volume=not model.sampling.in_plane, needs_slices=model.sampling.in_plane)


STEP = Step(KIND, "Scoring phenotypes", run, cost=2, methods=(METHOD,), for_model=_for_model)
