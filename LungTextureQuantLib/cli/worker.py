"""The child process that does Slicer's work: ``python -m LungTextureQuantLib.cli.worker JOB_FILE``.

The job file is JSON, with ``inputs`` (the arguments of ``analyze``), ``out`` (the results folder) and ``folder``
(which relative paths start from). The worker prints one JSON line for each event:
``{"progress": 0.4, "message": ...}`` or ``{"error": ...}``.

Deleting the job file cancels the work. Killing the process is not enough, as Slicer starts it through a launcher.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

from ..core.errors import LungTextureQuantError
from .main import BAD_INPUT, DONE, INTERRUPTED


def run_job(path: Path) -> int:
    job = json.loads(path.read_text(encoding="utf-8"))
    threading.Thread(target=_exit_without, args=(path,), daemon=True).start()
    os.chdir(job["folder"])
    from ..study.analysis import analyze

    try:
        results = analyze(**job["inputs"], progress=lambda done, message: _tell(progress=done, message=message))
        results.save(job["out"])
    except LungTextureQuantError as error:
        _tell(error=str(error))
        return BAD_INPUT
    return DONE


def _tell(**event: object) -> None:
    print(json.dumps(event), flush=True)


def _exit_without(path: Path) -> None:
    while path.exists():
        time.sleep(0.1)
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    sys.exit(run_job(Path(sys.argv[1])))
