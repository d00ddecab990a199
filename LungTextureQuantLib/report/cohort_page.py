"""The cohort page: one HTML file with every case's mask, the doubtful ones first. It holds no path or UID."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.palette import RED, SKY_BLUE
from ..core.version import VERSION
from .outliers import OUTLIER_FROM, REPEATED_SCAN, WATCHED, common_codes, find_suspicions
from .rendering import embed_figure, format_value, stream_template

REPEATED_MESSAGE = "Another case has the very same inspiration scan."


class Overview(NamedTuple):
    """The little of a case that is held for all cases at once.

    Attributes:
        values: As ``watched_values`` gives them.
        codes: Of its findings.
        scan: The digest of its inspiration.
    """

    name: str
    title: str
    values: Sequence[float]
    codes: Sequence[str]
    scan: str
    has_report: bool


Details = Callable[[str], tuple[str, list[tuple[str, str]]]]
"""From a case's name to its thumbnail in base64, and the code and message of each finding."""


def finding_codes(cases: Sequence[Overview]) -> list[list[str]]:
    """For each case, its own and that of sharing a scan with another."""
    scans = Counter(case.scan for case in cases)
    return [[*dict.fromkeys(case.codes), *([REPEATED_SCAN] if scans[case.scan] > 1 else [])] for case in cases]


def cohort_page(cases: Sequence[Overview], details: Details, failed: Sequence[str], total: int) -> Iterator[str]:
    """The page in pieces. ``failed`` has the titles of cases that failed, of the table's ``total``."""
    values = np.array([case.values for case in cases], float).reshape(len(cases), len(WATCHED))
    codes = finding_codes(cases)
    common = common_codes(codes)
    judged = find_suspicions(values, codes)
    order = sorted(range(len(cases)), key=lambda index: (-judged[index].score, -judged[index].nearness))
    doubtful = sum(item.score > 0 for item in judged)

    def card(index: int) -> dict[str, Any]:
        case = cases[index]
        own = dict(zip(WATCHED, values[index], strict=True))
        picture, findings = details(case.name)
        if REPEATED_SCAN in codes[index]:
            findings = [*findings, (REPEATED_SCAN, REPEATED_MESSAGE)]
        reasons = [
            f"{WATCHED[name].title} is {'high' if is_high else 'low'}: {format_value(own[name], WATCHED[name].unit)}."
            for name, is_high in judged[index].outliers.items()
        ]
        figures = {"volume": "", "laa950_normalised": "emphysema ", "fsad_normalised": "fSAD "}
        return {
            "title": case.title,
            "link": f"{quote(case.name)}/report.html" if case.has_report else "",
            "picture": picture,
            "figures": [
                text + format_value(own[key], WATCHED[key].unit) for key, text in figures.items() if own[key] >= 0
            ],
            "reasons": reasons + [message for code, message in findings if code not in common],
        }

    findings = []
    for code, count in Counter(code for own in codes for code in own).most_common():
        example = next(case for case, own in zip(cases, codes, strict=True) if code in own)
        message = dict(details(example.name)[1]).get(code, REPEATED_MESSAGE)
        findings.append((code, count, message))
    is_outlier = np.array([[name in item.outliers for name in WATCHED] for item in judged], bool)
    return stream_template(
        "cohort.html",
        program_version=VERSION,
        counts={"finished": len(cases), "doubtful": doubtful, "not_run": total - len(cases) - len(failed)},
        failed=failed,
        doubtful=map(card, order[:doubtful]),
        others=map(card, order[doubtful:]),
        findings=sorted(findings, key=lambda row: (-row[1], row[0])),
        distributions=embed_figure(_distributions(values, is_outlier)) if len(cases) else "",
        outlier_from=OUTLIER_FROM,
    )


def _distributions(values: np.ndarray, is_outlier: np.ndarray) -> Figure:
    columns = [index for index in range(len(WATCHED)) if not np.isnan(values[:, index]).all()]
    across = 5 if len(columns) > 8 else 4
    rows = -(-len(columns) // across)
    figure = Figure(figsize=(2.9 * across, 2.2 * rows), layout="constrained")
    for place, index in enumerate(columns, 1):
        item = list(WATCHED.values())[index]
        own = values[:, index]
        known = own[~np.isnan(own)]
        far = own[is_outlier[:, index]]
        chart = figure.add_subplot(rows, across, place)
        limits = (known.min(), known.max()) if np.ptp(known) > 0.1 else (known.min() - 0.5, known.max() + 0.5)
        chart.hist(known, 30, range=limits, color=SKY_BLUE)
        chart.plot(far, np.zeros(len(far)), "^", color=RED, clip_on=False, in_layout=False, zorder=3)
        chart.set_title(item.title, fontsize=10)
        chart.set_xlabel(f"{item.unit}; median {format_value(float(np.median(known)), item.unit)}", fontsize=9)
        chart.set_ylabel("Cases" if place % across == 1 else "")
        chart.xaxis.set_major_locator(MaxNLocator(4))
        chart.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        chart.spines[["top", "right"]].set_visible(False)
    return figure
