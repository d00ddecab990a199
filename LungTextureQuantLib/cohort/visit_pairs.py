"""Which cases of a cohort are compared: each later visit of a subject with the first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.fingerprint import fingerprint
from .cohort_table import Case, case_name


class VisitPair(NamedTuple):
    """Two visits of one subject.

    Attributes:
        name: Of the comparison's results folder.
        years: From the baseline to the follow-up, if the table says.
        problem: Why they cannot be compared, if the table alone shows that.
    """

    baseline: Case
    followup: Case
    name: str
    years: float | None
    problem: str

    @property
    def title(self) -> str:
        return f"{self.baseline.title} to {self.followup.visit}"


def pair_visits(cases: Sequence[Case]) -> list[VisitPair]:
    """Visits go by their times if all have one, by their numbers if all are one, or else as they stand."""
    by_subject = defaultdict(list)
    for case in cases:
        if case.visit:
            by_subject[case.subject].append(case)
    taken = {case.name.casefold() for case in cases}
    pairs = []
    for pair in (pair for visits in by_subject.values() for pair in _pair_one_subject(visits)):
        name = pair.name
        if name.casefold() in taken:
            name += "-" + fingerprint(pair.baseline.name, pair.followup.name)[:8]
        taken.add(name.casefold())
        pairs.append(pair._replace(name=name))
    return pairs


def _pair_one_subject(visits: list[Case]) -> Iterator[VisitPair]:
    columns = {case.time.column for case in visits}
    problem = next((case.time.problem for case in visits if case.time.problem), "")
    if len(columns) == 1 and all(columns):
        visits = sorted(visits, key=lambda case: case.time.years)
    elif all(case.visit.isdecimal() for case in visits):
        visits = sorted(visits, key=lambda case: int(case.visit))
    elif any(columns) and not problem:
        rows = ", ".join(str(case.row) for case in visits)
        problem = f"Rows {rows} do not all have a time in the same column, so their order is unclear. Fill it in."
    baseline, *later = visits
    for followup in later:
        years = None
        disorder = ""
        if baseline.time.column and baseline.time.column == followup.time.column:
            years = followup.time.years - baseline.time.years
            if years < 0:
                disorder = f"Row {followup.row} is earlier than row {baseline.row}. Give every visit its time."
        name = case_name(baseline.subject, f"{baseline.visit}_to_{followup.visit}")
        yield VisitPair(baseline, followup, name, years, problem or disorder)
