"""The child process that does Slicer's work: ``python -m LungTextureQuantLib.cli.worker JOB_FILE``.

The job file is JSON, with the ``name`` of one of ``worker_tasks`` and its ``arguments``. The task writes beside that
file. The worker prints one JSON line for each event: ``{"pid": ...}``, then ``{"progress": 0.4, "message": ...}``,
and at last ``{"result": ...}`` or ``{"error": ...}``, which holds a ``LungTextureQuantError`` as JSON.

Deleting the job file cancels the work at its next report of progress, and ends it soon after in any case. Killing that
pid ends it at once. Killing the process that Slicer started is not enough, as that is a launcher.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

from ..core.errors import Cancelled, LungTextureQuantError
from .main import BAD_INPUT, DONE, INTERRUPTED

TIDYING_SECONDS = 2.0


def run_job(path: Path) -> int:
    _tell(pid=os.getpid())
    job = json.loads(path.read_text(encoding="utf-8"))
    threading.Thread(target=_exit_without, args=(path,), daemon=True).start()
    from ..core.compiled import report_compilation
    from .worker_tasks import TASKS

    def report(done: float, message: str) -> None:
        if not path.exists():
            raise Cancelled
        _tell(progress=done, message=message)

    try:
        with report_compilation(report) as progress:
            _tell(result=TASKS[job["name"]](path.parent, progress, **job["arguments"]))
    except Cancelled:
        return INTERRUPTED
    except LungTextureQuantError as error:
        _tell(error=error.to_json())
        return BAD_INPUT
    return DONE


def _tell(**event: object) -> None:
    print(json.dumps(event), flush=True)


def _exit_without(path: Path) -> None:
    while path.exists():
        time.sleep(0.1)
    time.sleep(TIDYING_SECONDS)
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    sys.exit(run_job(Path(sys.argv[1])))
