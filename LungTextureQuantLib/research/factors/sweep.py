"""Factors for each of several pattern models, and the choice among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...cohort.finished_batch import FinishedCase
from ...core.errors import LungTextureQuantError
from ...core.fingerprint import fingerprint
from ...core.progress import Progress
from ...core.remedies import Keyword
from ...io.atomic import atomic_file
from ...models.factor_analysis import HistogramFactors
from ...models.factor_scores import GROUP, factor_classes
from ...models.model_file import ModelFile, prefix_arrays
from ...models.patterns import KIND, PatternModel
from ...training.pattern_cases import case_channels
from .predictions import Rows, fit_outcome
from .variables import Variables


class Tallies(NamedTuple):
    """Each is cases × clusters: percent of the lung, the number of windows, and the sums of the windows' medians."""

    histograms: np.ndarray
    windows: np.ndarray
    density_hu: np.ndarray
    jacobian: np.ndarray

    def abnormality(self) -> np.ndarray:
        """For each cluster: how far it ranks from these lungs' middle in density, and how high in the Jacobian."""
        counts = self.windows.sum(axis=0)

        def share_below(sums: np.ndarray) -> np.ndarray:
            means = np.nan_to_num(sums.sum(axis=0) / np.maximum(counts, 1))
            return (1 + np.sign(means[:, None] - means)) @ counts / (2 * counts.sum())

        return np.abs(2 * share_below(self.density_hu) - 1) + share_below(self.jacobian)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model with its factors, and every case's scores. Without a factor or an outcome, ``aic`` is NaN."""

    model: PatternModel
    tallies: Tallies
    factors: HistogramFactors
    scores: np.ndarray
    aic: float = np.nan

    @property
    def score_columns(self) -> dict[str, np.ndarray]:
        return {item.key: self.scores[:, item.value - 1] for item in factor_classes(self.scores.shape[1])}

    @property
    def cluster_columns(self) -> dict[str, np.ndarray]:
        return {f"pattern_{item.key}": self.tallies.histograms[:, item.value - 1] for item in self.model.file.classes}

    def model_file(self, subjects: int) -> ModelFile:
        """With these factors in place of any earlier ones."""
        file = self.model.file
        opening = " Its factors were fitted"
        provenance = f"{file.provenance.partition(opening)[0]}{opening} on the histograms of {subjects} subjects."
        return replace(file, provenance=provenance, arrays=file.arrays | prefix_arrays(GROUP, self.factors.parameters_))


def tally_cases(
    cases: Sequence[FinishedCase], models: Sequence[PatternModel], scratch: Path, progress: Progress
) -> list[Tallies]:
    """For each model. What the batch or an interrupted run has found already is not computed again."""
    digests = [model.file.fingerprint for model in models]
    found = []
    for case in progress.over(cases):
        results = case.results([KIND])
        channels = cache(partial(case_channels, case))
        for model, digest in zip(models, digests, strict=True):
            kept = scratch / f"{fingerprint(results.record['fingerprints'], digest)}.npy"
            if KIND in results.arrays and results.record["models"][KIND]["sha256"] == digest:
                found.append(_tally(results.arrays[KIND]))
            elif kept.is_file():
                found.append(np.load(kept))
            else:
                found.append(_tally(model.apply(channels(model.with_jacobian)).arrays()))
                with atomic_file(kept) as path, path.open("wb") as file:
                    np.save(file, found[-1])
    return [Tallies(*np.stack(found[index :: len(models)], axis=1)) for index in range(len(models))]


def _tally(found: Mapping[str, np.ndarray]) -> np.ndarray:
    ones = np.ones(len(found["clusters"]))
    summed = ones, found["density_hu"], found.get("jacobian", np.nan * ones)
    sums = [np.bincount(found["clusters"] - 1, values, len(found["histogram"])) for values in summed]
    return np.array([found["histogram"], *sums])


def fit_candidate(
    model: PatternModel, tallies: Tallies, training: np.ndarray, count: int | None, seed: int
) -> Candidate:
    """``training`` indexes one case of each training subject."""
    own = Tallies(*(values[training] for values in tallies))
    factors = HistogramFactors(count, own.abnormality(), seed).fit(own.histograms)
    return Candidate(model, tallies, factors, factors.transform(tallies.histograms))


def with_aic(candidate: Candidate, variables: Variables, outcome: str, rows: Rows) -> Candidate:
    if not candidate.scores.shape[1]:
        return candidate
    return replace(candidate, aic=fit_outcome(variables, outcome, rows, candidate.score_columns).aic)


def choose_best(candidates: Sequence[Candidate]) -> Candidate:
    """The lowest AIC, and among equals the fewest clusters."""
    if not (having := [candidate for candidate in candidates if candidate.scores.shape[1]]):
        raise LungTextureQuantError(
            "Parallel analysis finds no factor: the clusters vary together no more than by chance. Add subjects, or "
            "set their number with ",
            Keyword("factors"),
            ". The same command with that option takes up the work done so far, which "
            "lies beside the output in a hidden folder that ends in .training.",
        )
    return min(having, key=lambda candidate: (candidate.aic, candidate.model.clusters))
