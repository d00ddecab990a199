"""Doing work that will be needed later in a second thread, while the first keeps the order and reports progress."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from .errors import Cancelled
from .progress import Progress
from .threads import counted_at_work

Value = TypeVar("Value")
REPORT_EVERY_SECONDS = 0.1


@dataclass
class _Job:
    compute: Callable[[Progress], Any]
    outcome: Future[Any] = field(default_factory=Future)
    claim: threading.Lock = field(default_factory=threading.Lock)
    fraction: float = 0.0

    def run_unless_claimed(self, report: Callable[[], None]) -> None:
        """An error of the job is kept for whoever takes it. One of ``report`` ends the job, and is raised here."""
        interruptions = []

        def note(fraction: float, _: str) -> None:
            self.fraction = fraction
            try:
                report()
            except BaseException as error:
                interruptions.append(error)
                raise

        if self.claim.acquire(blocking=False):
            try:
                self.outcome.set_result(self.compute(Progress(note)))
            except BaseException as error:
                self.outcome.set_exception(error)
                if interruptions or isinstance(error, Cancelled) or not isinstance(error, Exception):
                    raise


class Lookahead:
    """A thread runs offered jobs one at a time. Leaving the ``with`` block cancels them at their next report."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "lungtexturequant-ahead")
        self._jobs: dict[Hashable, _Job] = {}
        self._is_over = False

    def __enter__(self) -> "Lookahead":
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._thread.shutdown(cancel_futures=True)
        self._jobs.clear()  # a job that nobody took would keep its owner, and so the scans, in memory

    def offer(self, key: Hashable, compute: Callable[[Progress], object]) -> None:
        """Queue a job, unless it has been offered before."""
        if key not in self._jobs:
            self._jobs[key] = _Job(compute)
            self._thread.submit(self._run_ahead, self._jobs[key])

    def has_finished(self, key: Hashable) -> bool:
        return key in self._jobs and self._jobs[key].outcome.done()

    def take(self, key: Hashable, compute: Callable[[Progress], Value], progress: Progress) -> Value:
        """The job's result or its error. If it has not begun, it runs here. While it runs ahead, queued ones do."""
        job = self._jobs.pop(key, None)
        if job is None or job.claim.acquire(blocking=False):
            return compute(progress)
        for other in self._jobs.values():
            if not job.outcome.done():
                other.run_unless_claimed(lambda: progress(job.fraction))
        with counted_at_work(-1):
            while wait([job.outcome], REPORT_EVERY_SECONDS).not_done:
                progress(job.fraction)
        return cast(Value, job.outcome.result())

    def _run_ahead(self, job: _Job) -> None:
        with counted_at_work():
            job.run_unless_claimed(self._stop_if_over)

    def _stop_if_over(self) -> None:
        if self._is_over:
            raise Cancelled
