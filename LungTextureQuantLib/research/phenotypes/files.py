"""The folder that ``cohort phenotypes`` writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...cohort.finished_batch import FinishedCase
from ...core.errors import LungTextureQuantError
from ...core.outputs import Map
from ...core.progress import Progress
from ...core.volume import Volume
from ...io.image_writing import write_image
from ...io.tables import write_table
from ...models.score_maps import score_maps
from ...report.figures import ReportFigure, research_page
from ...report.phenotype_charts import SHOWN, score_pictures
from ...report.planes import WINDOW_HU, choose_cuts
from ..folder import ResearchFolder
from .figures import draw_classifier_figures, draw_column_figures, draw_component_figures
from .results import Phenotypes

MAPS_FOLDER = "score_maps"


def save_phenotypes(found: Phenotypes, folder: ResearchFolder, progress: Progress) -> None:
    drawing = progress.part(0, 0.3, "Drawing the report")
    clinical = found.population.clinical
    figures = [*draw_classifier_figures(found), *draw_column_figures(found, drawing), *draw_component_figures(found)]
    figures += _examples(found)
    model = found.model_file()
    headlines = {f"AUC: {name.lower()}": f"{estimate.value:z.2f}" for name, estimate in found.aucs.items()}
    headlines["Column tests that differ"] = str(found.discoveries)
    texts = {"paragraphs": [found.description], "warnings": found.warnings}
    page = research_page(model.name, figures, clinical.left_out, headlines=headlines, **texts)
    summary = {
        "outcome": found.outcome,
        **dict(zip(("negative", "positive"), found.classes, strict=True)),
        "covariates": found.covariates,
        "seed": found.seed,
        "sampling": found.model.sampling._asdict(),
        "auc": {name: estimate._asdict() for name, estimate in found.aucs.items()},
        "discoveries": found.discoveries,
        "warnings": found.warnings,
    }
    with folder.saving(page, figures, clinical.left_out, summary) as path:
        subjects, outcome, probabilities = found.predictions
        rows = zip(subjects, outcome, next(iter(probabilities.values())), strict=True)
        write_table(path / "predictions.csv", ("subject", "outcome", "probability"), rows)
        model.save(path / "model.npz")
        for case in progress.part(0.3, 1, "Mapping the scores").over(clinical.cases):
            _write_maps(_mapped(found, case)[1], path / MAPS_FOLDER / case.folder.name)


def _write_maps(maps: dict[str, Map], folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, item in maps.items():
        write_image(item.volume.to_image(), folder / f"{name}.nrrd", compressed=True)


def _mapped(found: Phenotypes, case: FinishedCase) -> tuple[Volume, dict[str, Map]]:
    """The upright lungs in which a case was sampled, and its score maps."""
    results = case.results(["lungs", "covered"])
    lungs = results.maps["lungs"].volume
    if "covered" in results.maps:
        lungs = lungs.with_array(lungs.array * results.maps["covered"].volume.array)
    lungs = lungs.turned_towards()
    rows, points = found.population.rows(case)
    return lungs, score_maps(lungs, points, found.model.components.scores(rows), found.model.sampling)


def _examples(found: Phenotypes) -> Iterator[ReportFigure]:
    """Of each class the case with the median probability, which flatters the classifier less than the clearest."""
    probabilities = found.model.classifier.probability(found.profiles)
    for value, name in enumerate(found.labels):
        own = np.flatnonzero(found.sample.outcome == value)
        case = found.population.clinical.cases[own[probabilities[own].argsort()[len(own) // 2]]]
        note = f"{case.title} has its class's median probability. Every case's maps are in the folder {MAPS_FOLDER}."
        lungs, maps = _mapped(found, case)
        try:
            hu = case.inspiration().hu
        except LungTextureQuantError:
            hu = lungs.with_array(np.where(lungs.array, *WINDOW_HU).astype(np.int16))
            note += " Its scan could not be read again, so the scores are drawn on its mask."
        cuts = choose_cuts(lungs, lungs.array, not found.model.sampling.in_plane)
        pictures = score_pictures(hu, cuts, maps, lungs, found.model.weightiest(SHOWN))
        yield ReportFigure(f"example_{value}", f"Score maps: {name}", note, pictures)
