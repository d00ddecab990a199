"""Timing for benchmarks."""

import subprocess
import tempfile
import time
from typing import NamedTuple

import psutil

from Testing.support.data import CHECKOUT


def best_seconds(work, repeats=3):
    """The least of a few runs, which leaves out compiling and cold caches."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_ratio(name, ours, peer_name, peer):
    print(f"{name}: {ours:.2f} s; {peer_name}: {peer:.2f} s; ratio {ours / peer:.3g}", flush=True)


def print_table(header, rows):
    """In Markdown, as the manual has it."""
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def printed_seconds(command, environment=None):
    """For a process that times its own work."""
    return float(subprocess.run(command, cwd=CHECKOUT, env=environment, stdout=subprocess.PIPE, check=True).stdout)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def whole_process(command, environment=None):
    """Memory is sampled, as the system's own peak is handed down from the parent."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, cwd=CHECKOUT, env=environment, stdout=log, stderr=log) as child:
            process = psutil.Process(child.pid)
            while child.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        log.seek(0)
        assert child.returncode == 0, log.read().decode()
    return Cost(time.perf_counter() - start, peak / 1e9)
