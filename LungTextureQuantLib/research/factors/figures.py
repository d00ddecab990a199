"""The report's sections on the factors themselves, and on their tests."""

from collections.abc import Iterator

import numpy as np

from ...models.factor_analysis import NULL_QUANTILE
from ...models.factor_scores import SALIENT_LOADING, factor_of_clusters
from ...report.factor_charts import box_plots, heat_map, line_chart
from ...report.figures import ReportFigure
from ..inference import DISCOVERY_RATE
from .associations import Anova, Contrast, Correlation, games_howell, group_scores, welch
from .study import FactorStudy
from .variables import MIN_GROUP

EIGENVALUES_SHOWN = 20
HEAT_MAP_ROWS = 40
CHANNELS = ("Intensity", "Intensity and Jacobian")
KINDS = {"pearson": "clinical values", "biserial": "two-valued columns", "imaging": "imaging measures"}


def draw_sweep(study: FactorStudy) -> Iterator[ReportFigure]:
    if not study.deciding:
        return
    ranked = sorted(study.candidates, key=lambda candidate: candidate.model.clusters)
    lines = {
        CHANNELS[kind]: [own.aic if own.model.with_jacobian == kind else np.nan for own in ranked]
        for kind in (own.model.with_jacobian for own in (study.chosen, *ranked))
    }
    counts = [own.model.clusters for own in ranked]
    labels = ("Clusters", f"AIC of {study.deciding}")
    chart = line_chart(counts, lines, ranked.index(study.chosen), labels)
    rows = [
        (own.model.clusters, 1 + own.model.with_jacobian, own.factors.used_.sum(), own.scores.shape[1], own.aic)
        for own in ranked
    ]
    note = f"The model whose factors give the lowest AIC for {study.deciding} among the training subjects is used."
    columns = ("clusters", "channels", "clusters_analysed", "factors", "aic")
    yield ReportFigure("sweep", "Number of clusters", note, [chart] if len(ranked) > 1 else [], columns, rows)


def draw_structure(study: FactorStudy) -> Iterator[ReportFigure]:
    fitted = study.chosen.factors
    count = study.chosen.scores.shape[1]
    rows: list = list(zip(range(1, 256), fitted.eigenvalues_, fitted.null_eigenvalues_, strict=False))
    ranks, observed, chance = zip(*rows[: max(EIGENVALUES_SHOWN, count)], strict=True)
    chart = line_chart(ranks, {"Observed": observed, "Chance": chance}, count - 1, ("Rank", "Eigenvalue"))
    note = f"Chance is the {NULL_QUANTILE:.0%} point for shuffled histograms that sum to one. " + (
        "The number of factors was set by hand." if fitted.factors else "Each leading eigenvalue above it is a factor."
    )
    columns = ("rank", "eigenvalue", "chance")
    yield ReportFigure("parallel_analysis", "Number of factors", note, [chart], columns, rows, count + 2)

    loadings = fitted.parameters_["loadings"]
    names = np.array([item.name for item in study.chosen.model.file.classes])
    used = fitted.used_
    keys = list(study.chosen.score_columns)
    chart = heat_map(loadings[used], np.abs(loadings[used]) > SALIENT_LOADING, names[used].tolist(), "Pattern matrix")
    rows = list(zip(names, np.where(used, "yes", "no"), fitted.communalities_, *loadings.T, strict=True))
    note = f"In colour beyond ±{SALIENT_LOADING}. Clusters too rare to take part: {np.sum(~used)}."
    yield ReportFigure("loadings", "Loadings", note, [chart], ("cluster", "analysed", "communality", *keys), rows, 0)
    rows = list(zip(keys, *fitted.correlations_, strict=True))
    note = "The rotation is oblique, so factors may be correlated."
    yield ReportFigure("factor_correlations", "Correlations between factors", note, (), ("factor", *keys), rows)


def draw_appearance(study: FactorStudy) -> Iterator[ReportFigure]:
    """The density and Jacobian of each factor's regions."""
    tallies = study.chosen.tallies
    first = study.variables.one_visit_each()
    owners = factor_of_clusters(study.chosen.factors.parameters_)
    panels = dict[str, dict[str, np.ndarray]]()
    quantities = {"Density (HU)": tallies.density_hu, "Jacobian": tallies.jacobian}
    for quantity, sums in list(quantities.items())[: 1 + study.chosen.model.with_jacobian]:
        for factor in np.unique(owners[owners > 0]):
            total, windows = (values[first][:, owners == factor].sum(axis=1) for values in (sums, tallies.windows))
            panels.setdefault(quantity, {})[f"F{factor}"] = total[windows > 0] / windows[windows > 0]
    if not panels:
        return
    rows = [
        (quantity, factor, len(own), own.mean(), own.std(ddof=1), *welch(list(groups.values()))[::3])
        for quantity, groups in panels.items()
        for factor, own in groups.items()
    ]
    note = "Each subject gives the mean of its regions in a factor's clusters. Welch's test is across the factors."
    columns = ("quantity", "factor", "subjects", "mean", "sd", "welch_f", "welch_p")
    yield ReportFigure("appearance", "The factors' regions", note, [box_plots(panels, "")], columns, rows)
    pairs = [(quantity, *pair) for quantity, groups in panels.items() for pair in games_howell(groups)]
    note = "Games–Howell. Subjects recur among the factors, so take these p-values as a description."
    yield ReportFigure(
        "appearance_pairs", "The factors' regions, by pair", note, (), ("quantity", *Contrast._fields), pairs
    )


def draw_group_tests(study: FactorStudy) -> Iterator[ReportFigure]:
    if not study.anovas:
        return
    pictures = []
    means = list[tuple]()
    pairs = list[tuple]()
    for column in study.variables.groups:
        groups = group_scores(study.variables, study.chosen.scores, column)
        panels = {}
        for test in (test for test in study.anovas if test.column == column and groups):
            panels[f"Factor {test.factor}"] = own = {name: rows[:, test.factor - 1] for name, rows in groups.items()}
            means += [(column, test.factor, name, len(x), x.mean(), x.std(ddof=1)) for name, x in own.items()]
            for pair in games_howell(own):
                pairs.append((column, test.factor, *pair, "yes" if max(test.q, pair.p) < DISCOVERY_RATE else "no"))
        pictures += [box_plots(panels, column)] if panels else []
    note = (
        f"Scores of all subjects, with the covariates taken out. Groups of under {MIN_GROUP} are left out, and so are "
        "those that the covariates determine."
    )
    columns: tuple[str, ...] = ("column", "factor", "group", "subjects", "mean", "sd")
    yield ReportFigure("groups", "Scores by group", note, pictures, columns, means)
    note = "q is the false discovery rate over this table."
    yield ReportFigure("anova", "Welch's ANOVA", note, (), Anova._fields, study.anovas, 24)
    note = f"Two groups differ if p and their ANOVA's q are both under {DISCOVERY_RATE}."
    columns = ("column", "factor", *Contrast._fields, "differ")
    pairs.sort(key=lambda row: row[columns.index("differ")] == "no")
    yield ReportFigure("games_howell", "Games–Howell", note, (), columns, pairs)


def draw_correlation_maps(study: FactorStudy) -> Iterator[ReportFigure]:
    count = study.chosen.scores.shape[1]
    for kind, subject in KINDS.items():
        if not (rows := [row for row in study.correlations if row.kind == kind]):
            continue
        r, q = np.array([(row.r, row.q) for row in rows]).T.reshape(2, -1, count)
        shown = np.sort(np.argsort(np.nan_to_num(q, nan=2).min(axis=1), kind="stable")[:HEAT_MAP_ROWS])
        title = "Point-biserial r" if kind == "biserial" else "Pearson's r"
        chart = heat_map(r[shown], q[shown] < DISCOVERY_RATE, [rows[count * n].variable for n in shown], title)
        note = (
            f"All subjects, given the covariates. In colour where q, the false discovery rate over all correlations, "
            f"is under {DISCOVERY_RATE}. A row is empty where too few subjects have the value."
        )
        if len(r) > HEAT_MAP_ROWS:
            note += f" The figure has the {HEAT_MAP_ROWS} with the lowest q."
        rows.sort(key=lambda row: np.nan_to_num(row.p, nan=2))
        yield ReportFigure(
            f"correlations_{kind}", f"Correlations with {subject}", note, [chart], Correlation._fields, rows, 6
        )
