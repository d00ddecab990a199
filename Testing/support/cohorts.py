"""Small cohorts, and batches in processes of their own."""

import csv
import os
import subprocess
import sys
import time

import numpy as np
import SimpleITK as sitk

from Testing.support.data import CHECKOUT

POISON = """
import os, signal, sys

def die_of_poison(event, arguments):
    if event == "open" and str(arguments[0]).endswith("poison.nrrd"):
        os.kill(os.getpid(), signal.SIGKILL)
    if event == "open" and str(arguments[0]).endswith("poison-for-dask.nrrd"):
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_of_poison)
"""


def write_slice(phantom, index, path):
    sitk.WriteImage(phantom.inspiration.cropped(np.s_[index : index + 1, :, :]).to_image(), str(path))


def slice_cohort(phantom, folder, subjects):
    """A table whose cases are one slice each, in files named ``0.nrrd`` and so on."""
    for number in range(len(subjects)):
        write_slice(phantom, 40 + number % 25, folder / f"{number}.nrrd")
    rows = [(subject, f"{number}.nrrd") for number, subject in enumerate(subjects)]
    return write_rows(folder / "table.csv", [("subject", "inspiration"), *rows])


def hanging_cohort(phantom, folder):
    """A table whose one case has its voxels in a pipe that nobody writes to."""
    write_slice(phantom, 40, folder / "hangs.mhd")
    (folder / "hangs.raw").unlink()
    os.mkfifo(folder / "hangs.raw")
    return write_rows(folder / "table.csv", [("subject", "inspiration"), ("hangs", "hangs.mhd")])


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def poisoned_environment(folder):
    """In it, a process dies when it opens ``poison.nrrd``. ``poison-for-dask.nrrd`` takes its parent too."""
    (folder / "sitecustomize.py").write_text(POISON)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(CHECKOUT)])}


def start_batch(table, out, *options, **popen):
    command = [sys.executable, "-m", "LungTextureQuantLib", "batch", table, "--out", out, "--steps", "density"]
    return subprocess.Popen([*command, *options], cwd=CHECKOUT, text=True, **{"stderr": subprocess.PIPE} | popen)


def finished_cases(out):
    """When each results folder was written."""
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("*/study.json")}


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
