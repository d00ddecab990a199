"""Timing for benchmarks."""

import time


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
