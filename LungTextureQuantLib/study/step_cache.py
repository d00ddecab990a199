"""Finished steps, kept by what they were made from."""

import os
import re
import shutil
from pathlib import Path

from ..core.errors import LungTextureQuantError
from ..io.results import Results


class StepCache:
    """Keeps finished steps in a folder. As the ``cache`` of ``analyze``, it reuses each until its inputs change.

    Each step has a results folder of its own there, which appears completely or not at all.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._used: set[str] = set()

    def get(self, key: str) -> Results | None:
        """None if the entry is absent, or damaged."""
        self._used.add(key)
        try:
            return Results.load(self.folder / key)
        except LungTextureQuantError:
            return None

    def put(self, key: str, outputs: Results) -> None:
        shutil.rmtree(self.folder / key, ignore_errors=True)
        outputs.save(self.folder / key, exact=True)

    def discard_unused(self) -> None:
        """Delete the entries that nobody has asked this object for."""
        for entry in self.folder.glob("*"):
            if re.fullmatch("[0-9a-f]{64}", entry.name) and entry.name not in self._used:
                shutil.rmtree(entry, ignore_errors=True)
