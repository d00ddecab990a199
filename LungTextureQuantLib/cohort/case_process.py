"""A child process that analyses cases, so that a crash or a lack of memory ends only its own case.

Jobs go in and outcomes come out as lines of JSON. The child ends as soon as its input closes, and so never outlives
its parent. This module imports nothing heavy, so that a Dask worker stays small.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from ..core.errors import LungTextureQuantError
from ..core.remedies import Action, Keyword, Part, Remedy
from ..io.record import InputFacts
from .machine import THREAD_VARIABLES


class Job(TypedDict):
    """One case for a worker.

    Attributes:
        inputs, steps, models: For ``analyze``. A comparison's inputs have the fields of two ``FinishedCase`` as
            ``visits``, with a ``label`` and the checks to ``accept``.
        folder: Where to save, in the batch's folder ``out``.
        version: The driver's.
        known_content: The digest of the case's files with which there is nothing to do.
    """

    inputs: dict[str, Any]
    steps: list[str] | None
    models: list[str]
    folder: str
    out: str
    version: str
    time_limit_min: float
    known_content: str | None


class CaseSummary(TypedDict):
    """What the ledger keeps of a case, for the cohort's table and page."""

    inputs: dict[str, InputFacts]
    models: dict[str, dict[str, str]]
    measures: Sequence[tuple[str, str, float, str]]
    findings: Sequence[tuple[str, str]]
    facts: dict[str, Any]
    has_report: bool
    mask_left_out: float


class Outcome(TypedDict, total=False):
    """How a job ended.

    Attributes:
        failure, stop: An error as JSON: of the case, or one that ends the batch.
        lost: The cluster's worker went away.
        state, content: The digests of the case's files, with a ``summary`` and a ``thumbnail`` if they were analysed.
    """

    failure: dict[str, Any]
    stop: dict[str, Any]
    lost: bool
    state: str | None
    content: str
    summary: CaseSummary
    thumbnail: str


class CaseProcess:
    """``fraction`` and ``activity`` tell how far the current case is."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.fraction = 0.0
        self.activity = ""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._temporary = tempfile.TemporaryDirectory(prefix="lungtexturequant-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=Path(__file__).parents[2],  # which is how "-m" finds a library that is not installed
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"TMPDIR": self._temporary.name},
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job) -> Outcome:
        """The process is killed if the job outlasts its time limit."""
        is_late = threading.Event()

        def end_late_case() -> None:
            is_late.set()
            self.kill()
            self._process.wait()

        timer = threading.Timer(min(60 * job["time_limit_min"], threading.TIMEOUT_MAX), end_late_case)
        timer.daemon = True
        timer.start()
        try:
            outcome = self._exchange(job)
        finally:
            timer.cancel()
            timer.join()
        if is_late.is_set() and "failure" in outcome:
            error = LungTextureQuantError(
                f"It was stopped at its time limit of {job['time_limit_min']:g} min, at the stage "
                f"'{self.activity}'. Check that its files can be read, or ",
                Remedy(Action.MORE_TIME, "give a longer ", Keyword("time_limit")),
                ".",
            )
            return {"failure": error.to_json()}
        return outcome

    def _exchange(self, job: Job) -> Outcome:
        assert self._process.stdin and self._process.stdout
        self.activity = "Starting"
        log_start = self._log.seek(0, os.SEEK_END)
        with suppress(OSError):  # it has died, which reading shows
            self._process.stdin.write(json.dumps(job).encode() + b"\n")
            self._process.stdin.flush()
        while (line := self._process.stdout.readline()).endswith(b"\n"):
            if isinstance(event := json.loads(line), dict):
                return cast(Outcome, event)
            self.fraction, self.activity = event
        status = self._process.wait()
        self._log.seek(log_start)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return {"failure": _cause_of_death(status, self.activity, "".join(last_words)).to_json()}

    def kill(self) -> None:
        """``run`` then returns, in whichever thread it waits."""
        self._process.kill()

    def close(self) -> None:
        """Its temporary files go too, such as the scan of a zip file that a killed case had unpacked."""
        self.kill()
        with suppress(OSError), self._temporary, self._log, self._process:
            pass


def run_in_own_process(job: Job, threads: int) -> Outcome:
    process = CaseProcess(threads)
    try:
        return process.run(job)
    finally:
        process.close()


def _cause_of_death(status: int, activity: str, last_words: str) -> LungTextureQuantError:
    how = f"ended with status {status}" if status >= 0 else f"was killed by signal {-status}"
    why: list[Part] = ["Check its files"]
    if status == -9:
        why = [
            "The system does that when the memory runs out: ",
            Remedy(Action.FEWER_WORKERS, "give fewer ", Keyword("workers")),
        ]
    return LungTextureQuantError(f"Its worker {how} at the stage '{activity}'. ", *why, ".", private=last_words)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a library prints is no reply
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            jobs.put(line)
        os._exit(0)

    def tell(event: object) -> None:
        print(json.dumps(event), file=replies, flush=True)

    threading.Thread(target=listen, daemon=True).start()
    from ..core.compiled import report_compilation
    from .case_work import work_on

    with report_compilation(lambda *event: tell(event)) as progress:
        while True:
            tell(work_on(json.loads(jobs.get()), progress))


if __name__ == "__main__":
    _serve()
