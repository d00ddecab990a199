"""What tests need when pytest-xdist spreads them over several processes."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from filelock import FileLock

from LungTextureQuantLib.cohort.machine import THREAD_VARIABLES
from LungTextureQuantLib.study.step_cache import StepCache


def common_folder(tmp_path_factory):
    """The temporary folder of the whole run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


def built_once(tmp_path_factory, name, build):
    """What ``build(folder)`` returns. The first worker of a run to ask builds it, and the others read that."""
    root = common_folder(tmp_path_factory)
    stored = root / f"{name}.pickle"
    with FileLock(root / f"{name}.lock"):
        if not stored.exists():
            stored.write_bytes(pickle.dumps(build(tmp_path_factory.mktemp(name))))
        return pickle.loads(stored.read_bytes())


class CommonSteps(StepCache):
    """Finished steps, for all workers of a run. Pickles are quicker than results folders, and give back the same."""

    def __init__(self, folder):
        super().__init__(folder)
        self.folder.mkdir(exist_ok=True)

    def get(self, key):
        with FileLock(self.folder / f"{key}.lock"):
            stored = self.folder / f"{key}.pickle"
            return pickle.loads(stored.read_bytes()) if stored.exists() else None

    def put(self, key, outputs):
        with FileLock(self.folder / f"{key}.lock"):
            (self.folder / f"{key}.pickle").write_bytes(pickle.dumps(outputs))


def call_with_threads(threads, function, *arguments, **keywords):
    """In a new process, since numba cannot go beyond the number of threads that it started with."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        with patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, str(threads))):
            call = process.submit(function, *arguments, **keywords)
        return call.result()
