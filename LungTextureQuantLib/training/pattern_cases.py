"""Which cases of a batch the autoencoder can take, and what it sees of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..cohort.finished_batch import FinishedCase
from ..core.errors import LungTextureQuantError
from ..core.remedies import Keyword
from ..core.roles import EXPIRATION, INSPIRATION
from ..features.pattern_regions import LungChannels
from ..io.record import StudyRecord
from ..study.context import Context
from ..study.settings import Settings
from ..study.staleness import Run
from ..study.step import StepFailed
from ..study.steps import patterns
from ..study.visit import Visit

CHANNELS = ("auto", "both", "intensity")
HELD_OUT_SHARE = 0.25
HOLD_OUT_FROM_SUBJECTS = 20


class TooLittleLung(LungTextureQuantError):
    """No region fits into a case's lungs."""


class UsableCases(NamedTuple):
    """``left_out`` has the reason by each other case's title."""

    cases: list[FinishedCase]
    with_jacobian: bool
    left_out: dict[str, str]


def usable_cases(cases: Sequence[FinishedCase], channels: str = "auto") -> UsableCases:
    """``auto`` takes the Jacobian if most cases have one, and leaves out the others: a made-up one would mislead."""
    if channels not in CHANNELS:
        raise LungTextureQuantError(Keyword("channels"), f" cannot take {channels}. Choose from {', '.join(CHANNELS)}.")
    records = (case.results().record for case in cases)
    lacks = [(record["inputs"][INSPIRATION]["contiguous"], _lacks_jacobian(record)) for record in records]
    registered = [not lack for is_contiguous, lack in lacks if is_contiguous]
    if not registered:
        raise LungTextureQuantError(
            "Patterns are learnt from cubes of lung, and the batch has only single slices or slices with gaps. "
            "Give a batch of contiguous scans, or try cohort phenotypes, which works in plane."
        )
    with_jacobian = channels == "both" or (channels == "auto" and 2 * sum(registered) > len(registered))
    if with_jacobian and not any(registered):
        raise LungTextureQuantError(
            "The Jacobian is needed, and no case of the batch has one. Run batch with expirations and the step "
            "motion, or train with ",
            Keyword("channels", "intensity"),
            ".",
        )
    reasons = [lack * with_jacobian if is_contiguous else "no contiguous slices" for is_contiguous, lack in lacks]
    by_case = list(zip(cases, reasons, strict=True))
    left_out = {case.title: reason for case, reason in by_case if reason}
    return UsableCases([case for case, reason in by_case if not reason], with_jacobian, left_out)


def _lacks_jacobian(record: StudyRecord) -> str:
    if "motion" in record["outputs"]:
        return ""
    if EXPIRATION not in record["inputs"]:
        return "no expiration"
    return "no usable registration" if "motion" in record["skipped"] else "the step motion was not run"


def split_subjects(
    cases: Sequence[FinishedCase], share: float | None = None, seed: int = 0
) -> tuple[list[FinishedCase], list[FinishedCase]]:
    """Cases to train on, and those of a share of the subjects. By default it is a quarter, or none of a small batch."""
    subjects = sorted({case.subject for case in cases})
    if share is None:
        share = HELD_OUT_SHARE * (len(subjects) >= HOLD_OUT_FROM_SUBJECTS)
    if not 0 <= share < 1 or round(share * len(subjects)) == len(subjects):
        raise LungTextureQuantError(
            Keyword("hold_out", share),
            f" is no share that leaves one of {len(subjects)} subjects to train on. "
            f"Give one such as 0 or {HELD_OUT_SHARE}.",
        )
    held = {subjects[n] for n in np.random.default_rng(seed).permutation(len(subjects))[: round(share * len(subjects))]}
    return [case for case in cases if case.subject not in held], [case for case in cases if case.subject in held]


def scan_digest(case: FinishedCase) -> str:
    return case.results().record["inputs"][INSPIRATION]["sha256"]


def case_channels(case: FinishedCase, with_jacobian: bool) -> LungChannels:
    """What the step ``patterns`` would see. It reads the source scan again."""
    results = case.results(["lungs", "covered", "jacobian"] if with_jacobian else ["lungs"])
    results.maps = {name: replace(item, volume=item.volume.turned_towards()) for name, item in results.maps.items()}
    has_mask = results.record["inputs"][INSPIRATION]["mask"] == "given"
    visit = Visit({INSPIRATION: case.inspiration()}, {INSPIRATION: []} if has_mask else {})
    step = replace(patterns.STEP, needs=("lungs", "motion"))
    try:
        return patterns.channels_of(
            Context(step, visit, Settings(), dict.fromkeys(map(Run, step.needs), results)), with_jacobian
        )
    except StepFailed as reason:
        raise TooLittleLung(f"{case.title}: {reason} Check its mask, or run batch again without its row.") from reason
