"""Cores and memory, and how cases share them."""

import os
import sys
from typing import NamedTuple

import proclimits
from joblib import cpu_count

USABLE_MEMORY = 0.85
THREAD_VARIABLES = ["NUMBA_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "OMP_NUM_THREADS"]
THREAD_VARIABLES += ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]


class Share(NamedTuple):
    """Cores and bytes of memory."""

    cores: int
    memory: float

    def threads_for(self, memory: float, cases: int) -> int:
        """Threads for each of some cases of one size. Those whose memory leaves cores idle get these cores too."""
        return self.cores // max(min(self.cores, int(self.memory // memory), cases), 1)

    def has_room(self, taken: list["Share"], wanted: "Share") -> bool:
        """A case that fits nowhere runs alone."""
        cores, memory = map(sum, zip(wanted, *taken, strict=True))
        return not taken or (cores <= self.cores and memory <= self.memory)


def this_machine() -> Share:
    """What this process may use, within its CPU affinity, its control group and ``NUMBA_NUM_THREADS``."""
    cores = min(cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or sys.maxsize))
    return Share(max(cores, 1), USABLE_MEMORY * _memory())


def _memory() -> int:
    """Containers and SLURM jobs get less than the machine has."""
    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes() or 0
