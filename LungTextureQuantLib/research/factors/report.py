"""The folder of a factor analysis: its report with the sections on prediction, its tables and its model."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import confusion_matrix

from ...core.progress import Progress
from ...report.factor_charts import prediction_panels
from ...report.figures import ReportFigure, draw_roc_figure, research_page
from ..folder import ResearchFolder
from .example_maps import draw_example_maps
from .figures import draw_appearance, draw_correlation_maps, draw_group_tests, draw_structure, draw_sweep
from .predictions import BASELINE, FACTORS
from .study import FactorStudy

MODEL_FILE = "model.npz"
TRAINING_PAGE = "autoencoder.html"
STEADY_FROM_SUBJECTS = 100
SCORE_COLUMNS = ("low", "high", "aic", "training", "held_out", "missing")


def save_study(study: FactorStudy, folder: ResearchFolder, training_page: str | None, progress: Progress) -> None:
    sections = [
        draw_sweep,
        draw_structure,
        draw_appearance,
        draw_example_maps,
        _regressions,
        draw_group_tests,
        draw_correlation_maps,
        _classifiers,
    ]
    sections += [_prediction_tables, _case_tables] if study.predictions else [_case_tables]
    figures = [figure for section in progress.over(sections) for figure in section(study)]
    training, held_out = study.subject_counts
    variables = study.variables
    left_out = study.clinical.left_out
    model = study.chosen.model_file(training)
    count = study.chosen.scores.shape[1]
    unseen = (
        f"Autoencoder, factors and predictions never saw the other {held_out}, who were held out. " if held_out else ""
    )
    split = (
        f"{training} subjects were for training. {unseen}"
        "Each analysis takes a subject's first visit that has its values. Covariates: "
        f"{', '.join(variables.covariates) or 'none'}."
    )
    warnings = list(study.warnings())
    if training < STEADY_FROM_SUBJECTS:
        warnings.append(f"With {training} training subjects, weak factors go unnoticed and loadings are uncertain.")
    page = research_page(
        "Latent factors",
        figures,
        left_out,
        headlines=headlines(study),
        paragraphs=[split, model.provenance, *variables.notes],
        warnings=warnings,
    )
    summary = {"clusters": study.chosen.model.clusters, "factors": count, "model": model.summary()}
    summary |= {"subjects": {"training": training, "held_out": held_out}, "covariates": list(variables.covariates)}
    summary["seed"] = study.chosen.factors.random_state
    summary["held_out"] = {
        outcome: {name: own.score._asdict() for name, own in by_set.items()}
        for outcome, by_set in study.predictions.items()
    }
    with folder.saving(page, figures, left_out, summary) as path:
        model.save(path / MODEL_FILE)
        if training_page:
            (path / TRAINING_PAGE).write_text(training_page, encoding="utf-8")


def headlines(study: FactorStudy) -> dict[str, str]:
    """Each main figure by its caption."""
    lines = {f"Factors, from {study.chosen.model.clusters} clusters": str(study.chosen.scores.shape[1])}
    for outcome, by_set in study.predictions.items():
        levels = study.variables.outcomes[outcome].levels
        value, low, high = by_set[FACTORS].score
        what = f"AUC for {outcome} = {levels[1]}" if levels else f"R² of {outcome}"
        baseline = f"; {BASELINE} {by_set[BASELINE].score.value:z.2f}" if study.variables.covariates else ""
        lines[f"Held-out {what} (95% interval {low:z.2f} to {high:z.2f}{baseline})"] = f"{value:z.2f}"
    return lines


def _score_cells(study: FactorStudy, outcome: str, name: str) -> tuple[object, ...]:
    fit, score = study.predictions[outcome][name]
    rows = study.rows[outcome]
    return outcome, name, *score, fit.aic, *map(len, rows), study.variables.lacking(np.concatenate(rows))


def _regressions(study: FactorStudy) -> Iterator[ReportFigure]:
    pictures = []
    rows = list[tuple]()
    kept = 1 + len(study.variables.design().names)
    for outcome, (values, levels) in study.variables.outcomes.items():
        if not levels:
            by_set = study.predictions[outcome]
            held = study.rows[outcome].held_out
            titled = {f"{name}: R² {own.score.value:z.2f}": own.fit.predicted[held] for name, own in by_set.items()}
            pictures.append(prediction_panels(values[held], titled, outcome))
            rows += [(*_score_cells(study, outcome, n), len(own.fit.terms) - kept) for n, own in by_set.items()]
    note = (
        "Forward selection by F-test on the training subjects, with the covariates in every model. The points and R², "
        "with its 95 % interval, are of the held-out subjects."
    )
    if rows:
        columns = ("outcome", "predictors", "r2", *SCORE_COLUMNS, "selected")
        yield ReportFigure("regression", "Regression", note, pictures, columns, rows, len(rows))


def _classifiers(study: FactorStudy) -> Iterator[ReportFigure]:
    rows = []
    binary = {name: own for name, own in study.variables.outcomes.items() if own.levels}
    for number, (outcome, (values, levels)) in enumerate(binary.items(), 1):
        training, held = study.rows[outcome]
        scores = {name: own.fit.predicted[held] for name, own in study.predictions[outcome].items()}
        note = f"Logistic regression for {levels[1]} against {levels[0]}, on the held-out subjects."
        yield draw_roc_figure(f"roc_{number}", f"ROC for {outcome}", note, values[held], scores)
        for name, own in scores.items():
            (tn, fp), (fn, tp) = confusion_matrix(values[held] == 1, own > values[training].mean())
            rows.append((*_score_cells(study, outcome, name), tp, fn, fp, tn, tp / (tp + fn), tn / (tn + fp)))
    note = "A subject is called positive if its probability is above the positive share of the training subjects."
    if rows:
        columns = ("outcome", "predictors", "auc", *SCORE_COLUMNS, "tp", "fn", "fp", "tn", "sensitivity", "specificity")
        yield ReportFigure("logistic", "Logistic regression", note, (), columns, rows, len(rows))


def _prediction_tables(study: FactorStudy) -> Iterator[ReportFigure]:
    models = [(outcome, name, own.fit) for outcome, sets in study.predictions.items() for name, own in sets.items()]
    rows: list = [(outcome, name, *term) for outcome, name, fit in models for term in fit.terms.items()]
    note = "Per unit of each predictor, in the order in which they entered. For two values, they are log odds."
    yield ReportFigure(
        "coefficients", "Coefficients", note, (), ("outcome", "predictors", "term", "coefficient"), rows, 0
    )
    cases = [(case.subject, case.visit) for case in study.clinical.cases]
    rows = [
        (*cases[index], outcome, name, study.variables.outcomes[outcome].values[index], fit.predicted[index])
        for outcome, name, fit in models
        for index in study.rows[outcome].held_out
    ]
    columns = ("subject", "visit", "outcome", "predictors", "measured", "predicted")
    yield ReportFigure("predictions", "Predictions", "Of the held-out subjects.", (), columns, rows, 0)


def _case_tables(study: FactorStudy) -> Iterator[ReportFigure]:
    cases = study.clinical.cases
    parts = np.where(study.is_held_out, "held out", "training")
    for name, note, values in (
        ("scores", "Of every case, in standard deviations of the training subjects.", study.chosen.score_columns),
        ("histograms", "Percent of each case's lung in each cluster.", study.chosen.cluster_columns),
    ):
        rows = [(case.subject, case.visit, *cells) for case, *cells in zip(cases, parts, *values.values(), strict=True)]
        yield ReportFigure(name, name.capitalize(), note, (), ("subject", "visit", "split", *values), rows, 0)
