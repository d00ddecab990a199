from contextlib import closing

import pytest
from matplotlib.figure import Figure

from LungTextureQuantLib.cohort import local_pool
from LungTextureQuantLib.cohort.case_process import CaseProcess
from LungTextureQuantLib.report import cohort_page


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
    """For batches that run one case at a time, and are not cancelled. Their page's histograms stay blank."""
    monkeypatch.setattr(cohort_page, "_distributions", lambda *_: Figure((1, 1)))
    monkeypatch.setattr(local_pool, "CaseProcess", lambda threads: LentProcess(lasting_process, threads))
