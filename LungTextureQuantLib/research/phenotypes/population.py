"""The cases whose multi-scale features can be compared, and their columns. One case is in memory at a time."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...cohort.finished_batch import FinishedCase
from ...core.errors import LungTextureQuantError
from ...core.progress import Progress
from ...core.remedies import Keyword
from ...core.roles import INSPIRATION
from ...models.phenotypes import FEWEST_POINTS, Sampling, is_paired, usable_rows
from ...study.steps.multiscale import LOW_ATTENUATION, PITCH, RADII, radii_of
from ..clinical import Clinical

FEATURES = ("auto", "pair", "inspiration")
PAIRED_SHARE = 0.8
"""From this share of pairs on, the motion's columns are worth more than the cases that lack them."""
OF_INSPIRATION = (f"{INSPIRATION}_", f"{LOW_ATTENUATION[INSPIRATION][0]}_")
DOUBTS_OF_PAIRS = {
    "partly-covered": "their features hold only for the part of the lungs that their expiration shows",
    "registration-doubtful": "their registration is doubtful",
}


class Population(NamedTuple):
    clinical: Clinical
    sampling: Sampling
    columns: list[str]
    warnings: list[str]

    def rows(self, case: FinishedCase) -> tuple[np.ndarray, np.ndarray]:
        """A case's part of the population matrix, and the points of its rows."""
        return usable_rows(case.results(["multiscale"]).arrays["multiscale"], self.columns)


class _Survey(NamedTuple):
    """``columns`` are those that have values, and ``points`` counts the rows that have them all."""

    sampling: Sampling
    columns: tuple[str, ...]
    points: int
    scan: str
    findings: set[str]


def choose_population(clinical: Clinical, features: str, progress: Progress) -> Population:
    """Leave out, by name, the cases that are not measured as most are."""
    if features not in FEATURES:
        raise LungTextureQuantError(Keyword("features"), f" cannot be {features}. Choose from {', '.join(FEATURES)}.")
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    surveys = {case: _survey(case, shared) for case in progress.over(clinical.cases)}
    known = {case: survey for case, survey in surveys.items() if survey}
    if not known:
        raise LungTextureQuantError(
            "The batch has no multi-scale features. Run batch again with multiscale among its ", Keyword("steps"), "."
        )
    ((sampling, _),) = Counter(survey.sampling for survey in known.values()).most_common(1)
    alike = [survey for survey in known.values() if survey.sampling == sampling]
    columns, warnings = _columns(alike, features)
    owners: dict[str, tuple[str, str]] = {}

    def reason(case: FinishedCase, subject: str) -> str:
        if not (survey := surveys[case]):
            return "no multi-scale features"
        if survey.sampling != sampling:
            return f"sampled in {survey.sampling}, unlike most"
        if is_paired(columns) and not is_paired(list(survey.columns)):
            return "its registration failed" if "motion-failed" in survey.findings else "no registered expiration"
        if not is_paired(columns) and "partly-covered" in survey.findings:  # the saved model would see all the lung
            return "sampled only in the part that its expiration shows (run batch without that expiration)"
        if survey.points < FEWEST_POINTS or not set(columns) <= set(survey.columns):
            return f"under {FEWEST_POINTS} points with every feature (small scans need a smaller {PITCH.name})"
        owner, title = owners.setdefault(survey.scan, (subject, case.title))
        return "" if owner == subject else f"the same scan as {title}"

    clinical = clinical.without(list(map(reason, clinical.cases, clinical.subjects)))
    for code, doubt in DOUBTS_OF_PAIRS.items():
        titles = [case.title for case in clinical.cases if code in known[case].findings]
        if titles and is_paired(columns):
            warnings.append(f"Included, though {doubt}: {'; '.join(titles)}.")
    return Population(clinical, sampling, columns, warnings)


def _survey(case: FinishedCase, shared: dict[tuple[str, ...], tuple[str, ...]]) -> _Survey | None:
    """``shared`` keeps one copy of each list of names."""
    results = case.results(["multiscale"])
    if not (sampled := results.arrays.get("multiscale")):
        return None
    options, scan = results.record["settings"]["options"], results.record["inputs"][INSPIRATION]
    sampling = Sampling(radii_of(str(options[RADII.name])), float(options[PITCH.name]), not scan["contiguous"])
    columns = tuple(sampled["names"][np.isfinite(sampled["features"]).any(axis=0)].tolist())
    points = len(usable_rows(sampled, list(columns))[0])
    findings = {finding.code for finding in results.findings}
    return _Survey(sampling, shared.setdefault(columns, columns), points, scan["sha256"], findings)


def _columns(surveys: list[_Survey], features: str) -> tuple[list[str], list[str]]:
    """The columns to use, and what a reader must know about that choice."""
    pairs = [survey for survey in surveys if is_paired(list(survey.columns))]
    if features == "pair" and not pairs:
        raise LungTextureQuantError(
            "No case of the batch has a registered expiration. Leave out ", Keyword("features", "pair"), "."
        )
    paired = features == "pair" or (features == "auto" and len(pairs) >= PAIRED_SHARE * len(surveys))
    voters = pairs if paired else surveys
    counts = Counter(name for survey in voters for name in survey.columns if paired or name.startswith(OF_INSPIRATION))
    warnings = []
    if pairs and not paired and features == "auto":
        warnings.append(
            f"Only {len(pairs)} of {len(surveys)} cases have a registered expiration, so all are described by their "
            "inspiration alone. Set the features to 'pair' to study just the pairs, with their motion."
        )
    return [name for name, count in counts.items() if 2 * count > len(voters)], warnings
