"""What tests need when pytest-xdist spreads them over several processes."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from filelock import FileLock

from LungTextureQuantLib.cohort.machine import THREAD_VARIABLES


def built_once(tmp_path_factory, name, build):
    """What ``build(folder)`` returns. The first worker of a run to ask builds it, and the others read that."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    stored = root / f"{name}.pickle"
    with FileLock(root / f"{name}.lock"):
        if not stored.exists():
            stored.write_bytes(pickle.dumps(build(tmp_path_factory.mktemp(name))))
        return pickle.loads(stored.read_bytes())


def call_with_threads(threads, function, *arguments, **keywords):
    """In a new process, since numba cannot go beyond the number of threads that it started with."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        with patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, str(threads))):
            call = process.submit(function, *arguments, **keywords)
        return call.result()
