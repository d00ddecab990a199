"""Workers on this machine."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from ..core.progress import COMPILING
from .case_process import CaseProcess, Job, Outcome
from .machine import Share, this_machine


class _Running(NamedTuple):
    name: str
    process: CaseProcess
    share: Share


class LocalPool:
    """Starts a case whenever its cores and memory are free, or keeps a given number of workers busy."""

    is_waiting = False

    def __init__(self, workers: int | None) -> None:
        self._machine = this_machine()
        self._workers = workers
        self._threads = ThreadPoolExecutor(workers or self._machine.cores)
        self._running: dict[Future[Outcome], _Running] = {}
        self._idle: list[CaseProcess] = []

    @property
    def partly_done(self) -> float:
        return sum(item.process.fraction for item in self._running.values())

    @property
    def is_compiling(self) -> bool:
        return any(COMPILING in item.process.activity for item in self._running.values())

    def start(self, name: str, job: Job, memory: float, cases_left: int) -> bool:
        """False if there is no room now."""
        if self._workers:
            share = Share(max(self._machine.cores // self._workers, 1), memory)
            has_room = len(self._running) < self._workers
        else:
            share = Share(self._machine.threads_for(memory, cases_left), memory)
            has_room = self._machine.has_room([item.share for item in self._running.values()], share)
        if has_room:
            process = self._process_with(share.cores)
            process.fraction = 0.0
            self._running[self._threads.submit(process.run, job)] = _Running(name, process, share)
        return has_room

    def finished(self, seconds: float) -> list[tuple[str, Outcome]]:
        """The cases that have ended, after waiting at most so long for one."""
        ended = {future: self._running.pop(future) for future in wait(self._running, seconds, FIRST_COMPLETED).done}
        self._idle += [item.process for item in ended.values()]
        return [(item.name, future.result()) for future, item in ended.items()]

    def close(self) -> None:
        processes = [*self._idle, *(item.process for item in self._running.values())]
        for process in processes:
            process.kill()
        self._threads.shutdown()
        for process in processes:
            process.close()

    def _process_with(self, threads: int) -> CaseProcess:
        while self._idle:
            process = self._idle.pop()
            if process.is_alive and process.threads == threads:
                return process
            process.close()
        return CaseProcess(threads)
