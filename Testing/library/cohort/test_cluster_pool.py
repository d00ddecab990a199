import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cohort import cluster_pool
from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.cohort.machine import Share
from Testing.support.cohorts import hanging_cohort, poisoned_environment, read_rows, slice_cohort, wait_until


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a real ``dask scheduler`` with two ``dask worker`` processes, on loopback."""
    pytest.importorskip("distributed")
    if os.name != "posix":
        pytest.skip("needs POSIX signals")
    folder = tmp_path_factory.mktemp("cluster")
    file, environment = folder / "scheduler.json", os.environ | poisoned_environment(folder)
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with ExitStack() as stack:
        for words in (["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--local-directory", folder]] * 2):
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *words, *shared], env=environment, stderr=subprocess.DEVNULL
            )
            stack.callback(end, process)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]


def end(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_and_outlives_its_killers(scheduler, phantom, tmp_path):
    table, out = slice_cohort(phantom, tmp_path, "abc"), tmp_path / "out"
    for name in ("poison", "poison-for-dask"):
        shutil.copy(tmp_path / "0.nrrd", tmp_path / f"{name}.nrrd")
    table.write_text(table.read_text().replace("\nb,", "\nchild,poison.nrrd\nworker,poison-for-dask.nrrd\nb,"))
    assert run_batch(table, out, steps="density", scheduler=scheduler).analysed == 3
    causes = {row["subject"]: row["cause"] for row in read_rows(out / "failures.csv")}
    assert list(causes) == ["child", "worker"]
    assert "signal 9" in causes["child"]
    assert "Dask workers died" in causes["worker"]
    for number, name in enumerate("abc"):
        expected = ltq.analyze(tmp_path / f"{number}.nrrd", steps="density")
        assert ltq.Results.load(out / name).measures == expected.measures
    assert run_batch(table, out, steps="density", only="abc") == (0, 3, {})


def test_workers_that_dasks_cache_omits_are_not_lost(scheduler, monkeypatch):
    """In some versions, ``scheduler_info`` can answer with what a timer fetched, which is not every worker."""
    monkeypatch.setattr("distributed.Client.scheduler_info", lambda *_, **__: {"workers": {}})
    with closing(cluster_pool.ClusterPool(scheduler)) as pool:
        wait_until(lambda: not pool.finished(0) and not pool.is_waiting, 120)
        assert not pool.is_waiting


def test_a_case_that_hangs_on_a_cluster_is_stopped(scheduler, phantom, tmp_path):
    table = hanging_cohort(phantom, tmp_path)
    outcome = run_batch(table, tmp_path / "out", steps="density", scheduler=scheduler, time_limit=0.01)
    assert "time limit of 0.01 min" in outcome.failures["hangs"]


@pytest.mark.parametrize("address", ["nonsense://", "tcp://127.0.0.1:port"])
def test_a_wrong_address_gets_a_message(phantom, tmp_path, address):
    with pytest.raises(ltq.LungTextureQuantError, match=r"cannot be reached|\[cluster\]"):
        run_batch(slice_cohort(phantom, tmp_path, "a"), tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


def test_workers_on_the_same_cores_divide_them():
    claims = {"nthreads": 16, "memory_limit": 64e9}
    workers = {"a": claims, "b": claims, "job": {"nthreads": 4, "memory_limit": 8e9}}
    machines = {"a": ("one", Share(16, 60e9)), "b": ("one", Share(16, 60e9)), "job": ("two", Share(16, 60e9))}
    assert cluster_pool.worker_shares(workers, machines) == {"a": (8, 30e9), "b": (8, 30e9), "job": (4, 8e9)}
