"""Random regions of many scans, kept on disk so that memory does not grow with the cohort."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cohort.finished_batch import FinishedCase
from ..core.errors import LungTextureQuantError
from ..core.fingerprint import fingerprint
from ..core.progress import SILENT, Progress
from ..core.remedies import Keyword
from ..features.pattern_regions import SIZE
from ..io.atomic import atomic_file, cannot_save
from ..models.patterns import METHOD
from .pattern_cases import TooLittleLung, case_channels, scan_digest

REGIONS_IN_ALL = 40_000
PER_SCAN_LIMITS = (100, 2000)
WRITTEN_AT_ONCE = 100


@dataclass(frozen=True)
class RegionStore:
    """A file for each scan, named by a digest of all that its regions depend on. ``scans`` has their SHA-256.

    ``too_thin`` has the titles of the cases that gave none.
    """

    files: tuple[Path, ...]
    scans: tuple[str, ...]
    per_scan: int
    channels: int
    too_thin: tuple[str, ...] = ()

    @property
    def region_bytes(self) -> int:
        return self.channels * SIZE**3

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Every scan has the same chance, whatever the size of its lungs."""
        places = rng.integers((len(self.files), self.per_scan), size=(count, 2)).tolist()
        try:
            regions = [
                np.fromfile(self.files[n], np.uint8, self.region_bytes, offset=at * self.region_bytes)
                for n, at in places
            ]
            return np.reshape(regions, (count, self.channels, SIZE, SIZE, SIZE))
        except (OSError, ValueError) as error:
            raise LungTextureQuantError(
                f"The regions in {self.files[0].parent} were removed during the training. Run the command again."
            ) from error


def sample_regions(
    cases: Sequence[FinishedCase],
    with_jacobian: bool,
    folder: Path,
    *,
    seed: int = 0,
    per_scan: int | None = None,
    skip_thin: bool = False,
    progress: Progress = SILENT,
) -> RegionStore:
    """Cut regions into a scratch folder, but not those that it holds already. The cases' order does not matter.

    With ``skip_thin``, a case whose lungs hold no region is left out, unless all are such.
    """
    per_scan = per_scan or int(np.clip(REGIONS_IN_ALL // len(cases), *PER_SCAN_LIMITS))
    steps = ("lungs", "motion") if with_jacobian else ("lungs",)
    sources = {}
    for case in cases:
        earlier = [case.results().record["fingerprints"][step] for step in steps]
        sources[folder / f"{fingerprint(METHOD, earlier, seed, per_scan)}.regions"] = scan_digest(case), case
    files = sorted(sources, key=lambda file: (sources[file][0], file))
    size = per_scan * (1 + with_jacobian) * SIZE**3
    missing = [file for file in files if not file.is_file() or file.stat().st_size != size]
    too_thin = []
    _check_ready([sources[file][1] for file in missing], folder, size)
    for file in progress.over(missing):
        scan, case = sources[file]
        try:
            _write_regions(case, with_jacobian, per_scan, np.random.default_rng([seed, int(scan, 16)]), file)
        except TooLittleLung:
            files.remove(file)
            too_thin.append(case.title)
            if not skip_thin or not files:
                raise
    scans = tuple(sources[file][0] for file in files)
    return RegionStore(tuple(files), scans, per_scan, 1 + with_jacobian, tuple(too_thin))


def _check_ready(cases: Sequence[FinishedCase], folder: Path, bytes_each: int) -> None:
    """Raise now for a scan that has moved or a disk that is too small, and not after an hour of cutting."""
    for case in cases:
        case.check_source()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        needed = len(cases) * bytes_each
        free = shutil.disk_usage(folder).free
    except OSError as error:
        raise cannot_save(folder.parent, error.strerror) from error
    if needed > free:
        raise LungTextureQuantError(
            f"The regions need {needed / 1e9:,.1f} GB in {folder.parent}, which has {free / 1e9:,.1f} GB free. "
            "Give an ",
            Keyword("out"),
            " on another disk, or cut fewer regions.",
        )


def _write_regions(case: FinishedCase, with_jacobian: bool, count: int, rng: np.random.Generator, file: Path) -> None:
    channels = case_channels(case, with_jacobian)
    corners = channels.random_corners(count, rng)
    with atomic_file(file) as path, path.open("wb") as stream:
        for start in range(0, count, WRITTEN_AT_ONCE):
            stream.write(channels.regions(corners[start : start + WRITTEN_AT_ONCE]).data)
