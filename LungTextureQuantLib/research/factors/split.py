"""The one split of subjects that serves autoencoder, factors and regression."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from ...cohort.finished_batch import FinishedCase
from ...core.errors import LungTextureQuantError
from ...core.remedies import Keyword
from ...training.pattern_cases import HELD_OUT_SHARE, scan_digest, split_subjects
from ..clinical import Clinical
from .predictions import MIN_HELD_OUT, MIN_TRAINING, outcome_rows
from .variables import Variables

DRAWS = 50


def subjects_to_hold_out(clinical: Clinical, share: float | None) -> int:
    """Raises if either part would be too small."""
    if share is not None and not 0 < share < 1:
        raise LungTextureQuantError(Keyword("hold_out", share), " is no share of the subjects. Give one such as 0.25.")
    count = len(set(clinical.subjects))
    wanted = round((share or HELD_OUT_SHARE) * count)
    _check_enough(clinical, count - wanted, wanted)
    return wanted


def held_out_cases(
    clinical: Clinical,
    variables: Variables,
    batch_cases: Sequence[FinishedCase],
    seen: Collection[str],
    share: float | None,
    seed: int,
) -> np.ndarray:
    """Whether each of the table's cases is held out. ``seen`` has the digests of the scans that models were trained on.

    A subject counts as seen through any visit in the batch, even one that is left out now. Where the models saw most
    subjects, the others are held out by default. A draw that leaves an outcome or a class too few is made again.
    """
    subjects = clinical.subjects
    wanted = subjects_to_hold_out(clinical, share)
    digests = {case: scan_digest(case) for case in batch_cases}
    count = len(set(subjects))
    known = {case.subject for case in batch_cases if digests[case] in seen}
    free = [case for case in clinical.cases if case.subject not in known]
    if (unseen := len({case.subject for case in free})) < MIN_HELD_OUT:
        if not variables.outcomes:
            return np.zeros(len(subjects), bool)
        raise LungTextureQuantError(
            f"The autoencoder was trained on {count - unseen} of the {count} subjects, and {MIN_HELD_OUT} that it has "
            "not seen are needed to test on. Give ",
            Keyword("clusters"),
            " and no ",
            Keyword("models"),
            ", which trains anew without them, or leave out ",
            Keyword("outcomes"),
            " for the factors and their tests alone.",
        )
    scans = np.array([digests[case] for case in clinical.cases])
    is_drawn = unseen > wanted and (share or 2 * unseen > count)

    def drawn(number: int) -> np.ndarray:
        held = set(split_subjects(free, wanted / unseen, seed + (number << 32))[1] if is_drawn else free)
        is_held_out = np.array([case in held for case in clinical.cases])
        is_held_out &= ~np.isin(subjects, subjects[np.isin(scans, scans[~is_held_out])])  # a scan that is listed twice
        _check_enough(clinical, len(set(subjects[~is_held_out])), len(set(subjects[is_held_out])))
        for outcome in variables.outcomes:
            outcome_rows(variables, is_held_out, outcome)
        return is_held_out

    for number in range(DRAWS if is_drawn else 0):
        with suppress(LungTextureQuantError):
            return drawn(number)
    return drawn(0)


def _check_enough(clinical: Clinical, training: int, held_out: int) -> None:
    if training < MIN_TRAINING or held_out < MIN_HELD_OUT:
        raise LungTextureQuantError(
            f"Too few subjects have both usable scans and a row in the clinical table: {training + held_out}, of whom "
            f"{training} would be trained on and {held_out} held out. Factors need {MIN_TRAINING} and {MIN_HELD_OUT}. "
            f"Add subjects, or change ",
            Keyword("hold_out"),
            f".{clinical.some_left_out()}",
        )
