"""``comparisons.csv`` and ``changes.csv``. The comparisons are read from their folders one at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..core.outputs import Change
from ..io.results import Results
from ..io.tables import write_table
from ..study.measures import DECIMALS
from .batch_folder import BatchFolder
from .cohort_table import CHANGES_FILE, COMPARISONS_FILE
from .visit_pairs import VisitPair

PAIR_COLUMNS = ("subject", "baseline_visit", "followup_visit", "years", "verdict")
NOT_COMPARED = "not compared"


def write_change_files(
    folder: BatchFolder, pairs: Sequence[VisitPair], finished: Collection[str], causes: Mapping[str, str]
) -> None:
    """``causes`` has, by name, why each pair that is not finished was not compared."""

    def comparison_row(pair: VisitPair) -> list[object]:
        if pair.name not in finished:
            return [*_describe(pair, NOT_COMPARED), "", "", " ".join(causes[pair.name].split())]
        summary = folder.summary(pair.name)
        comparison = summary["facts"]["comparison"]
        codes = " ".join(dict.fromkeys(code for code, _ in summary["findings"]))
        return [*_describe(pair, comparison["verdict"]), pair.name, codes, " ".join(comparison["reasons"])]

    def change_rows() -> Iterator[list[object]]:
        for pair in pairs:
            if pair.name in finished:
                results = Results.load(folder.path / pair.name, only=())
                verdict = results.facts["comparison"]["verdict"]
                years = None if verdict == "withheld" else pair.years
                for row in results.changes:
                    yield [*_describe(pair, verdict), *row, round(row.change / years, DECIMALS) if years else None]

    with folder.write_cohort_file(COMPARISONS_FILE) as path:
        write_table(path, (*PAIR_COLUMNS, "folder", "findings", "reasons"), map(comparison_row, pairs))
    with folder.write_cohort_file(CHANGES_FILE) as path:
        write_table(path, (*PAIR_COLUMNS, *Change._fields, "change_per_year"), change_rows())


def _describe(pair: VisitPair, verdict: str) -> list[object]:
    years = None if pair.years is None else round(pair.years, DECIMALS)
    return [pair.baseline.subject, pair.baseline.visit, pair.followup.visit, years, verdict]
