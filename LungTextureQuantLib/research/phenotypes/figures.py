"""The figures and tables of the report on multi-scale phenotypes."""

from collections.abc import Iterator

import numpy as np

from ...core.progress import Progress
from ...report import phenotype_charts as charts
from ...report.figures import ReportFigure, draw_roc_figure
from ...report.phenotype_charts import SHOWN
from ...report.rendering import embed_figure
from ..folds import visit_weights
from ..inference import DISCOVERY_RATE
from .results import Phenotypes

SUMMARIES = ("mean", "sd")
BINS = 30


def draw_classifier_figures(found: Phenotypes) -> Iterator[ReportFigure]:
    _, outcome, probabilities = found.predictions
    note = (
        f"Each subject is predicted by a model that has not seen it: scaling, components and classifier are fitted "
        f"anew in each of {found.folds.max() + 1} folds. The probabilities are in predictions.csv."
    )
    yield draw_roc_figure("roc", "The classifier", note, outcome, probabilities)
    note = "Out of fold, with 95 % intervals."
    if found.covariates:
        note += " Judge the scans by their gain. The saved model is the one with covariates held fixed."
    rows = [(name, *estimate) for name, estimate in found.aucs.items()]
    yield ReportFigure("auc", "Area under the ROC curve", note, (), ("model", "auc", "low", "high"), rows)


def draw_column_figures(found: Phenotypes, progress: Progress) -> Iterator[ReportFigure]:
    columns = found.population.columns
    tests = found.tests
    subjects, outcome, _ = found.predictions
    names = [(name, summary) for summary in SUMMARIES for name in columns]
    values = found.by_subject(found.summaries)
    order = np.argsort(tests.p, kind="stable")
    medians = [np.median(values[outcome == value], axis=0) for value in (0, 1)]
    correlation, q = (own.reshape(len(SUMMARIES), -1) for own in (tests.correlation, tests.q))
    picture = embed_figure(charts.feature_grid(correlation, q < DISCOVERY_RATE, columns, SUMMARIES))
    note = (
        "Each feature's mean and standard deviation over the lungs, with one value for each subject. Red is higher "
        f"where {found.labels[1]}, after adjusting for any covariates. Dots mark q < {DISCOVERY_RATE:g} "
        "(Benjamini–Hochberg)."
    )
    heads = ["feature", "summary", "median_negative", "median_positive", "correlation", "p", "q"]
    rows = [(*names[index], *(own[index] for own in (*medians, *tests))) for index in order]
    yield ReportFigure("column_tests", "Features that differ", note, [picture], heads, rows)

    at_best_radius: dict[str, int] = {}
    for index in order.tolist():
        at_best_radius.setdefault(names[index][0].rpartition("_")[0], index)
    best = list(at_best_radius.values())[:SHOWN]
    titles = [f"{names[index][0]},\n{names[index][1]} over the lungs" for index in best]
    picture = embed_figure(charts.subject_values(titles, values[:, best], outcome, found.labels))
    note = "Not adjusted for covariates. They were picked for their p-values, so they overstate the difference."
    heads = ["subject", "outcome", *map("_".join, names)]
    rows = list(zip(subjects, outcome, *values.T, strict=True))
    yield ReportFigure("subject_features", "The features that differ most", note, [picture], heads, rows, rows_shown=0)
    yield _distributions(found, [index % len(columns) for index in best], progress)


def _distributions(found: Phenotypes, chosen: list[int], progress: Progress) -> ReportFigure:
    population = found.population
    components = found.model.components
    outcome = found.sample.outcome
    names = [population.columns[index] for index in chosen]
    percents = np.zeros((len(chosen), 2, BINS))
    lows, highs = components.centre[chosen] + [[-3], [3]] * components.scale[chosen]
    lows = np.where([name.startswith("laa") or "_variance_" in name for name in names], lows.clip(0), lows)
    edges = np.linspace(lows, highs, BINS + 1).T
    weights = visit_weights(found.sample.subjects)
    weights = 100 * weights / np.bincount(outcome, weights)[outcome]
    for case, value, weight in zip(progress.over(population.clinical.cases), outcome, weights, strict=True):
        for index, own in enumerate(population.rows(case)[0][:, chosen].clip(lows, highs).T):
            percents[index, value] += weight * np.histogram(own, edges[index])[0] / len(own)
    rows = [
        (name, *edges[index, place : place + 2], *percents[index, :, place])
        for index, name in enumerate(names)
        for place in range(BINS)
    ]
    note = "The same features point by point, as the mean of the subjects' histograms. The end bins hold the tails."
    picture = embed_figure(charts.distributions(names, edges, percents, found.labels))
    heads = ("feature", "from", "to", "percent_negative", "percent_positive")
    return ReportFigure("distributions", "Distributions through the lungs", note, [picture], heads, rows, rows_shown=0)


def draw_component_figures(found: Phenotypes) -> Iterator[ReportFigure]:
    components = found.model.components
    columns = found.population.columns
    numbers = range(1, len(components.explained) + 1)
    weights = found.model.classifier.weights.reshape(2, -1)
    rows: list[tuple[object, ...]] = list(zip(numbers, 100 * components.explained, *weights, strict=True))
    note = (
        "Of the standardised rows of all cases. A weight is the saved classifier's change in log odds for one "
        "standard deviation between subjects."
    )
    heads = ["component", "percent_of_variance", "weight_of_mean", "weight_of_log_variance"]
    picture = embed_figure(charts.explained_variance(components.explained))
    yield ReportFigure("components", "Principal components", note, [picture], heads, rows)

    loadings = (components.loadings * components.deviations).T
    scores = [f"score_{number}" for number in numbers]
    picture = embed_figure(charts.feature_grid(loadings, np.zeros(loadings.shape, bool), columns, scores))
    note = "The correlation of each feature with each score."
    rows = list(zip(columns, *loadings, strict=True))
    yield ReportFigure(
        "loadings", "What the scores stand for", note, [picture], ["feature", *scores], rows, rows_shown=0
    )

    means = found.profiles[:, : len(numbers)]
    variances = np.exp(found.profiles[:, len(numbers) :])
    shown = found.model.weightiest(SHOWN)
    picture = embed_figure(charts.score_scatter(means, variances, shown, found.sample.outcome, found.labels))
    heads = ["subject", "visit", "outcome", "fold", "probability"]
    heads += [f"{score}_{summary}" for summary in ("mean", "variance") for score in scores]
    who = [(case.subject, case.visit) for case in found.population.clinical.cases]
    cells = found.sample.outcome, found.folds + 1, next(iter(found.predicted.values())), *means.T, *variances.T
    rows = [(*names, *own) for names, *own in zip(who, *cells, strict=True)]
    note = "The scores that weigh most in the classifier, with a dot for each case. The maps below show the same ones."
    yield ReportFigure(
        "scores", "Each patient's mean and variance of scores", note, [picture], heads, rows, rows_shown=0
    )
