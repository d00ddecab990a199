"""What the factors look like: their maps in representative subjects, and example regions."""

from collections.abc import Iterator
from itertools import chain, zip_longest

import numpy as np

from ...core.outputs import LabelClass, Map
from ...core.volume import Volume
from ...features.pattern_regions import LungChannels
from ...models.factor_scores import SALIENT_LOADING, factor_classes, factor_of_clusters
from ...models.patterns import LungPatterns
from ...report.factor_charts import region_gallery
from ...report.figures import ReportFigure
from ...report.page import JACOBIAN_LIMITS
from ...report.planes import choose_cuts, label_figure, value_figure
from ...report.rendering import embed_figure
from ...training.pattern_cases import case_channels
from .study import FactorStudy

REPRESENTATIVE_PERCENTILE = 99
EXAMPLES = 6
EXAMPLES_TRIED = 30


def draw_example_maps(study: FactorStudy) -> Iterator[ReportFigure]:
    """A figure for each factor."""
    chosen = study.chosen
    first = study.variables.one_visit_each()
    owners = factor_of_clusters(chosen.factors.parameters_)
    loadings = chosen.factors.parameters_["loadings"]
    for item, scores in zip(factor_classes(chosen.scores.shape[1]), chosen.scores.T, strict=True):
        index = first[np.abs(scores[first] - np.percentile(scores[first], REPRESENTATIVE_PERCENTILE)).argmin()]
        case = study.clinical.cases[index]
        shares = chosen.tallies.histograms[index]
        own = [n for n in np.argsort(-loadings[:, item.value - 1]) if owners[n] == item.value]
        channels = case_channels(case, chosen.model.with_jacobian)
        found = chosen.model.apply(channels)
        results = case.results(["lungs", "jacobian"] if chosen.model.with_jacobian else ["lungs"])
        lungs = results.maps["lungs"].volume.turned_towards()
        labels = found.labels
        mask = labels.with_array(np.r_[False, owners == item.value][labels.array].view(np.uint8))
        pictures = _maps(case.inspiration().hu, lungs, mask, item, results.maps.get("jacobian"), channels.lung)
        if examples := _examples(channels, found, own):
            pictures.append(region_gallery(examples, EXAMPLES))
        note = f"{case.title} scores {scores[index]:.2f}, nearest the {REPRESENTATIVE_PERCENTILE}th percentile. "
        note += (
            f"Its clusters with loadings over {SALIENT_LOADING} are in colour. The small pictures are 20 mm wide."
            if own
            else f"No cluster has its highest loading here and over {SALIENT_LOADING}, so this factor has no map."
        )
        rows = [(chosen.model.file.classes[n].name, case.title, loadings[n, item.value - 1], shares[n]) for n in own]
        yield ReportFigure(item.key, item.name, note, pictures, ("cluster", "case", "loading", "percent_of_lung"), rows)


def _maps(hu: Volume, lungs: Volume, mask: Volume, item: LabelClass, jacobian: Map | None, lung: Volume) -> list[str]:
    cuts = choose_cuts(lungs, mask.resampled(lungs.geometry, nearest=True, outside=0).array, is_contiguous=True)
    figures = [label_figure(hu, cuts, Map(mask, item.name, (item._replace(value=1),)))]
    if jacobian:
        figures.append(value_figure(hu, cuts, jacobian, lung.with_array(lung.array.view(np.uint8)), JACOBIAN_LIMITS))
    return list(map(embed_figure, figures))


def _examples(channels: LungChannels, found: LungPatterns, clusters: list[int]) -> list[tuple[str, np.ndarray]]:
    """From each cluster in turn: among its most typical windows, those with most lung to show."""
    strongest = np.argsort(-found.strengths, kind="stable")
    by_cluster = []
    for number in (index + 1 for index in clusters[:EXAMPLES]):
        windows = strongest[found.clusters[strongest] == number][:EXAMPLES_TRIED]
        cubes = (channels.example(centre)[0] for centre in found.centres_mm[windows])
        by_cluster.append([(f"Pattern {number}", cube) for cube in sorted(cubes, key=lambda own: np.isnan(own).sum())])
    return list(filter(None, chain(*zip_longest(*by_cluster))))[:EXAMPLES]
