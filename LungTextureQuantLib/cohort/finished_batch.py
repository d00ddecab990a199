"""A batch folder as research reads it: its finished cases, their results and their source scans."""

import json
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import LungTextureQuantError
from ..core.fingerprint import fingerprint
from ..core.remedies import Keyword
from ..core.roles import INSPIRATION
from ..core.scan import Scan
from ..io.atomic import atomic_file
from ..io.results import Results
from ..io.scan_input import ScanInput
from ..models.model_file import ModelFile
from ..study.visit import read_scan
from .batch_folder import PRIVATE
from .cohort_table import COHORT_FILE, Case

SOURCES_FILE = Path(PRIVATE, "sources.jsonl")
"""The only place that holds the scans' paths, so that each case's folder can be handed on."""
PATTERN_MODEL_FILE = Path(PRIVATE, "patterns.npz")
READING_OPTIONS = (INSPIRATION, "series", "spacing", "hu_offset")


@dataclass(frozen=True, eq=False)
class FinishedCase:
    """One subject at one visit. ``source`` has the cohort table's cells about its inspiration."""

    subject: str
    visit: str
    title: str
    folder: Path
    source: dict[str, Any]

    def results(self, only: Collection[str] = ()) -> Results:
        """Its measures, findings and record, and those of the named maps and arrays that it has."""
        return Results.load(self.folder, only=only)

    def inspiration(self) -> Scan:
        """Read the source scan again, and make sure that it is the one that was analysed."""
        way_out = "Run batch again into the same folder, with a table that gives the scan's present place."
        try:
            scan = read_inspiration(self.source)
        except LungTextureQuantError as error:
            raise LungTextureQuantError(
                f"The scan of {self.title} cannot be read again. ", *error.parts, f" {way_out}", private=error.private
            ) from error
        if fingerprint(scan.hu) != self.results().record["inputs"][INSPIRATION]["sha256"]:
            raise LungTextureQuantError(f"The scan of {self.title} has changed since it was analysed. {way_out}")
        return scan

    def check_source(self) -> None:
        """Raise now, and without reading the scan, what ``inspiration`` would raise if it has moved."""
        if not Path(self.source[INSPIRATION]).exists():
            self.inspiration()


class FinishedBatch(NamedTuple):
    """The finished cases in the table's order, and the titles of those that failed or have not been run."""

    path: Path
    cases: list[FinishedCase]
    unfinished: list[str]

    def pattern_model(self) -> ModelFile | None:
        """The one that the batch was run with."""
        return ModelFile.load(self.path / PATTERN_MODEL_FILE) if (self.path / PATTERN_MODEL_FILE).exists() else None


def read_inspiration(inputs: dict[str, Any]) -> Scan:
    """From a case's keywords of ``analyze``."""
    return read_scan({INSPIRATION: ScanInput.from_keywords(INSPIRATION, inputs)}, INSPIRATION)


def source_of(case: Case) -> dict[str, Any]:
    """What reading its inspiration takes."""
    return {key: case.inputs[key] for key in READING_OPTIONS if key in case.inputs}


def write_sources(batch: Path, cases: Iterable[Case], finished: Collection[str]) -> None:
    with atomic_file(batch / SOURCES_FILE) as path, path.open("w", encoding="utf-8") as file:
        for case in cases:
            line = {"subject": case.subject, "visit": case.visit, "title": case.title}
            folder = case.name if case.name in finished else None
            print(json.dumps(line | {"folder": folder, "source": source_of(case)}), file=file)


def keep_pattern_model(batch: Path, model: ModelFile | None) -> None:
    if model:
        model.save(batch / PATTERN_MODEL_FILE)
    else:
        (batch / PATTERN_MODEL_FILE).unlink(missing_ok=True)


def read_batch(batch: str | os.PathLike[str]) -> FinishedBatch:
    """The cases of the last run of ``batch`` into a folder."""
    path = Path(batch)
    if not (path / PRIVATE).is_dir():
        raise LungTextureQuantError(
            f"{batch} is no batch's folder. Name the ",
            Keyword("out"),
            f" of lungtexturequant batch, with its hidden {PRIVATE} in it.",
        )
    if not (path / COHORT_FILE).is_file():
        raise LungTextureQuantError(f"The batch in {batch} is running or was stopped. Let it finish first.")
    try:
        lines = list(map(json.loads, (path / SOURCES_FILE).read_text(encoding="utf-8").splitlines()))
        cases = [FinishedCase(**line | {"folder": path / line["folder"]}) for line in lines if line["folder"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LungTextureQuantError(
            f"{path / SOURCES_FILE} is missing or damaged. Run batch again, which keeps the finished cases."
        ) from error
    if not cases:
        raise LungTextureQuantError(f"The batch in {batch} has no finished case. Its failures.csv has the causes.")
    return FinishedBatch(path, cases, [line["title"] for line in lines if not line["folder"]])
