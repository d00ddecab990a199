import sys
from contextlib import closing
from pathlib import Path

import proclimits
import psutil
import pytest

from LungTextureQuantLib.cohort import local_pool
from LungTextureQuantLib.cohort.case_process import CaseProcess
from LungTextureQuantLib.cohort.machine import Share, this_machine


class Idle:
    def __init__(self, threads):
        self.threads = threads

    def run(self, job):
        job.append(self.threads)

    kill = close = lambda self: None


@pytest.mark.parametrize(
    ("workers", "gigabytes", "cases", "threads"),
    [
        (None, 1, 100, [1] * 8),
        (None, 5, 100, [2] * 3),
        (None, 50, 100, [8]),
        (None, float("inf"), 100, [8]),
        (None, 1, 2, [4] * 2),
        (3, 1, 100, [2] * 3),
    ],
)
def test_cases_share_8_cores_and_16_gigabytes(monkeypatch, workers, gigabytes, cases, threads):
    monkeypatch.setattr(local_pool, "this_machine", lambda: Share(8, 16e9))
    monkeypatch.setattr(local_pool, "CaseProcess", Idle)
    started = []
    with closing(local_pool.LocalPool(workers)) as pool:
        for _ in range(cases):
            pool.start("case", started, gigabytes * 1e9, cases)
    assert started == threads


def test_a_worker_holds_numba_itk_and_blas_to_its_threads_and_leaves_no_files():
    before = set(psutil.Process().children())
    with closing(CaseProcess(3)) as worker:
        assert "Install the same" in str(
            worker.run({"version": "0", "inputs": {}, "folder": "", "time_limit_min": 60})["stop"]
        )
        (child,) = set(psutil.Process().children()) - before
        names = ("NUMBA_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
        assert {child.environ()[name] for name in names} == {"3"}
        temporary = Path(child.environ()["TMPDIR"])
        (temporary / "unpacked.dcm").touch()
    assert not temporary.exists()


def test_this_machine_heeds_the_users_limit(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert this_machine().cores == 1
    assert 0 < this_machine().memory < psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(
    ("membership", "mount", "limit_file", "usage_file", "unlimited"),
    [
        ("4:memory:", "cgroup cgroup rw,memory", "memory.limit_in_bytes", "memory.usage_in_bytes", 2**63 - 4096),
        ("0::", "cgroup2 cgroup2 rw", "memory.max", "memory.current", "max"),
    ],
    ids=["v1", "v2"],
)
def test_this_machine_heeds_the_memory_of_its_job(
    tmp_path, monkeypatch, request, membership, mount, limit_file, usage_file, unlimited
):
    """As under SLURM, the limit is on a group between the root and the process's own."""
    for group, limit in (("", unlimited), ("job", 10**9), ("job/step", unlimited)):
        folder = tmp_path / "groups" / group
        folder.mkdir()
        (folder / limit_file).write_text(f"{limit}\n")
        (folder / usage_file).write_text("1000\n")
        (folder / "memory.stat").write_text("inactive_file 0\ntotal_inactive_file 0\n")
    (tmp_path / "groups" / "cgroup.controllers").write_text("memory\n")
    (tmp_path / "cgroup").write_text(f"{membership}/job/step\n")
    (tmp_path / "mountinfo").write_text(f"30 20 0:25 / {tmp_path / 'groups'} rw - {mount}\n")
    monkeypatch.setattr("proclimits._cgroup._PROC_SELF_CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr("proclimits._cgroup._PROC_SELF_MOUNTINFO", tmp_path / "mountinfo")
    proclimits.clear_cache()
    request.addfinalizer(proclimits.clear_cache)
    assert this_machine().memory == 0.85e9
