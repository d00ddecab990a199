from contextlib import closing

import pytest

from LungTextureQuantLib.cohort import local_pool
from LungTextureQuantLib.cohort.case_process import CaseProcess


class LentProcess:
    """A real worker that outlives the batch, since starting one takes longer than a case of one slice."""

    def __init__(self, process, threads):
        self._process = process
        self.threads = threads

    def __getattr__(self, name):
        return getattr(self._process, name)

    def kill(self):
        pass

    def close(self):
        pass


@pytest.fixture(scope="session")
def lasting_process():
    with closing(CaseProcess(1)) as process:
        yield process


@pytest.fixture
def shared_worker(lasting_process, monkeypatch):
    """For batches that run one case at a time, and are not cancelled."""
    monkeypatch.setattr(local_pool, "CaseProcess", lambda threads: LentProcess(lasting_process, threads))
