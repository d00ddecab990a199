"""The folder that an analysis across subjects writes: a report, its tables and a summary."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..core.version import VERSION
from ..io.atomic import atomic_folder, check_destination
from ..io.manifest import FILE_BROWSER_LITTER, write_manifest
from ..io.tables import write_table
from ..report.figures import ReportFigure
from .clinical import LeftOut


class ResearchFolder(NamedTuple):
    """Its summary, ``KIND.json``, lists the files that a later run may replace."""

    path: str | os.PathLike[str]
    kind: str
    overwrite: bool

    def check(self) -> None:
        """Raise now what ``saving`` would raise about this folder."""
        check_destination(self.path, self._own_files, self.overwrite)

    @contextmanager
    def saving(
        self, page: str, figures: Iterable[ReportFigure], left_out: Iterable[LeftOut], summary: Mapping[str, Any]
    ) -> Iterator[Path]:
        """Yield the folder for further files. It then appears whole, or not at all."""
        with atomic_folder(self.path, self._own_files, self.overwrite, f"{self.kind}.json") as folder:
            (folder / "report.html").write_text(page, encoding="utf-8")
            write_table(folder / "left_out.csv", ("case", "reason"), left_out)
            for figure in figures:
                if figure.columns:
                    write_table(folder / f"{figure.name}.csv", figure.columns, figure.rows)
            yield folder
            about = {"program_version": VERSION, **summary, "files": sorted(_contents(folder))}
            write_manifest(folder / f"{self.kind}.json", about)

    def _own_files(self, folder: Path) -> set[str]:
        summary = folder / f"{self.kind}.json"
        try:
            own = {summary.name, *json.loads(summary.read_text(encoding="utf-8"))["files"]}
            return own - {name.partition("/")[0] for name in _contents(folder) - own}
        except (OSError, ValueError, KeyError, TypeError):
            return set()


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.name not in FILE_BROWSER_LITTER}
