"""Workers of a Dask cluster that shares a file system with the driver."""

import os
import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ..core.errors import LungTextureQuantError
from ..core.extras import require
from ..core.remedies import Keyword
from .case_process import Job, Outcome, run_in_own_process
from .machine import Share, this_machine

CONNECT_SECONDS = 10
REFRESH_SECONDS = 2.0


class _Running(NamedTuple):
    name: str
    worker: str
    share: Share


class ClusterPool:
    """Hands each case to one Dask worker that has room for it, where it runs in a process of its own.

    Dask is not left to place or repeat cases: it knows neither their threads nor their memory, and would take a
    worker's death out on all the cases that it held.
    """

    partly_done = 0.0

    def __init__(self, address: str) -> None:
        self._distributed = require(
            "distributed", "cluster", Keyword("scheduler"), "leave ", Keyword("scheduler"), " out"
        )
        self._address = address
        self._refreshed = -REFRESH_SECONDS
        self._running: dict[Any, _Running] = {}
        self._machines: dict[str, tuple[object, Share]] = {}
        self._shares: dict[str, Share] = {}
        with self._reaching():
            self._client = self._distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)

    @property
    def is_waiting(self) -> bool:
        """Whether the cluster has no worker, as while its jobs are in a queue."""
        return not self._shares

    def start(self, name: str, job: Job, memory: float, cases_left: int) -> bool:
        """False if there is no room now."""
        self._refresh()
        taken = {key: [item.share for item in self._running.values() if item.worker == key] for key in self._shares}
        for worker in sorted(taken, key=lambda key: len(taken[key])):
            own = self._shares[worker]
            share = Share(own.threads_for(memory, -(-cases_left // len(taken))), memory)
            if own.has_room(taken[worker], share):
                with self._reaching():
                    future = self._client.submit(run_in_own_process, job, share.cores, workers=[worker], pure=False)
                self._running[future] = _Running(name, worker, share)
                return True
        return False

    def finished(self, seconds: float) -> list[tuple[str, Outcome]]:
        """The cases that have ended, after waiting at most so long for one. Those whose worker left are ``lost``."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not any(future.done() for future in self._running):
            time.sleep(seconds / 5)
        self._refresh()
        ended = [future for future, item in self._running.items() if future.done() or item.worker not in self._shares]
        return [(self._running.pop(future).name, self._outcome(future)) for future in ended]

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(CONNECT_SECONDS)

    def _outcome(self, future: Any) -> Outcome:
        try:
            return future.result(CONNECT_SECONDS) if future.done() else {"lost": True}
        except Exception:  # Dask has many kinds for a worker that is gone
            return {"lost": True}
        finally:
            future.release()

    def _refresh(self) -> None:
        """Workers come and go. Those that have the same cores divide these and the memory, whatever each claims."""
        if time.monotonic() < self._refreshed + REFRESH_SECONDS:
            return
        with self._reaching():
            if self._client.scheduler is None or self._client.status in ("closing", "closed"):
                raise ConnectionError("the connection was lost")
            # Client.scheduler_info may answer from a cache, which a timer refills with only some of the workers.
            workers = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
            new = [address for address in workers if address not in self._machines]
            answers = self._client.run(describe_machine, workers=new, on_error="return") if new else {}
        for address, answer in answers.items():
            if not isinstance(answer, BaseException):
                self._machines[address] = answer[0], Share(*answer[1])
            elif not isinstance(answer, OSError):  # which says that it has left again
                raise LungTextureQuantError(
                    f"The worker {address} cannot run LungTextureQuant ({answer!r}). Install it on every machine."
                )
        self._machines = {address: known for address, known in self._machines.items() if address in workers}
        self._shares = worker_shares(workers, self._machines)
        self._refreshed = time.monotonic()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has many kinds for a wrong address and for a scheduler that is gone
            raise LungTextureQuantError(
                f"The Dask scheduler at {self._address} cannot be reached ({error}). Check that it runs, and that "
                "it has LungTextureQuant installed. The same command then goes on from the finished cases."
            ) from error


def describe_machine() -> tuple[object, tuple[int, float]]:
    """Run on a worker: what names its set of cores, and how many cores and bytes it may use."""
    cores = tuple(sorted(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else ()
    machine = this_machine()
    return f"{socket.gethostname()} {cores}", (machine.cores, machine.memory)


def worker_shares(workers: dict[str, dict[str, Any]], machines: dict[str, tuple[object, Share]]) -> dict[str, Share]:
    """Each worker's part of its machine, within the threads and the memory limit that it was started with."""
    neighbours = Counter(key for key, _ in machines.values())
    return {
        address: Share(
            max(min(workers[address]["nthreads"], whole.cores // neighbours[key]), 1),
            min(workers[address]["memory_limit"] or whole.memory, whole.memory / neighbours[key]),
        )
        for address, (key, whole) in machines.items()
    }
