import os

import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cohort.machine import THREAD_VARIABLES, this_machine
from LungTextureQuantLib.study.phantom import make_phantom
from Testing.support import unguarded_figures
from Testing.support.breathing import simulate
from Testing.support.data import shared
from Testing.support.phantoms import TEST_SPACING_MM
from Testing.support.workers import built_once

pytest.register_assert_rewrite("Testing.support.recount")

WORKER_BYTES = 4e9
"""The analysis of a real pair takes 2 GB, beside what a worker's fixtures hold."""
FIRST_FILES = (
    "library/study/test_analysis",
    "library/research/test_factor_statistics",
    "library/models/test_autoencoder",
    "library/features/test_multiscale",
    "library/features/test_parameter_histograms",
    "library/research/test_factors",
    "real_ct/test_registration",
    "real_ct/test_sick_lungs",
    "real_ct/test_whole_analysis",
    "real_ct/test_further_scans",
    "module/test_real_pair",
    "module/test_results",
    "module/test_analysis",
    "module/test_logic",
    "library/cohort/test_batch",
    "library/study/test_properties",
    "library/training/test_patterns",
)
"""These start first. While the first compiles the kernels of an analysis, the next four need few of those.

The rest are the long files, so that no worker is left alone with one at the end.
"""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """By the cores and the memory that this process may use, which in a container are not the machine's."""
    machine = this_machine()
    return max(min(machine.cores, int(machine.memory // WORKER_BYTES)), 1)


def pytest_configure(config):
    config.pluginmanager.register(unguarded_figures)
    if workers := config.getoption("numprocesses", None):  # they are yet to start, and inherit the environment
        threads = max(this_machine().cores // workers, 1)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("real_ct"):
            item.add_marker("slow")
    yield
    ranks = {f"Testing/{name}.py": rank for rank, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: ranks.get(item.nodeid.partition("::")[0], len(ranks)))


@pytest.fixture(scope="session")
def phantom():
    return make_phantom(TEST_SPACING_MM)


@pytest.fixture(scope="session")
def phantom_results(phantom):
    return ltq.analyze(phantom.inspiration, phantom.expiration, synthetic=True)


@pytest.fixture(scope="session")
def phantom_files(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantom")
    for role in ("inspiration", "expiration"):
        sitk.WriteImage(getattr(phantom, role).to_image(), str(folder / f"{role}.nrrd"))
    return str(folder / "inspiration.nrrd"), str(folder / "expiration.nrrd")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The folder with the near-normal scan's simulated expiration and its truth."""
    scan = shared("data/near-normal-dicom")
    return built_once(tmp_path_factory, "simulated", lambda folder: simulate(scan, folder)[0].parent)
