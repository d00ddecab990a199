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
from Testing.support.workers import CommonSteps, built_once, common_folder

pytest.register_assert_rewrite("Testing.support.recount")

WORKER_BYTES = 4e9
"""The analysis of a real pair takes 2 GB, beside what a worker's fixtures hold."""
MALLOC_TUNABLES = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1000000000"
"""With these, glibc uses freed arrays again. Getting new pages for each is slow in a virtual machine."""
BESIDE_COMPILING = (
    "library/research/test_factor_statistics",
    "library/features/test_multiscale",
    "library/features/test_minkowski",
    "library/features/test_igmrf",
    "library/features/test_parameter_histograms",
    "library/anatomy/test_surface_search",
    "library/models/test_autoencoder",
    "library/models/test_factor_analysis",
    "library/research/test_phenotypes",
    "library/io/test_dicom",
    "library/core/test_compiled",
)
"""These need few of the kernels of an analysis, so they run while another worker compiles those."""
LONG_FILES = (
    "real_ct/test_registration",
    "real_ct/test_sick_lungs",
    "real_ct/test_texture_maps",
    "real_ct/test_further_scans",
    "library/research/test_factors",
    "real_ct/test_whole_analysis",
    "real_ct/test_wrong_figures",
    "module/test_real_pair",
    "module/test_results",
    "module/test_analysis",
    "module/test_teach",
    "module/test_scans",
    "module/test_logic",
    "module/test_lungs",
    "module/test_cohort_models",
    "module/test_batch",
    "real_ct/test_lobes",
    "real_ct/test_patterns",
    "real_ct/test_lung_space",
    "library/cohort/test_batch",
    "library/study/test_properties",
    "library/training/test_patterns",
    "library/study/test_quality",
    "library/study/test_registering",
    "library/study/test_step_cache",
    "library/cli/test_main",
    "module/test_package",
)
"""These start early, so that no worker is left alone with one at the end."""
FIRST_FILES = ("library/study/test_analysis", *BESIDE_COMPILING, *LONG_FILES)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """By the cores and the memory that this process may use, which in a container are not the machine's."""
    machine = this_machine()
    return max(min(machine.cores, int(machine.memory // WORKER_BYTES)), 1)


def pytest_configure(config):
    config.pluginmanager.register(unguarded_figures)
    os.environ.setdefault("GLIBC_TUNABLES", MALLOC_TUNABLES)  # for every process that the run starts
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
def common_steps(tmp_path_factory):
    """A ``cache`` for analyses that repeat steps of other tests. Not for a test that patches steps or compares runs."""
    return CommonSteps(common_folder(tmp_path_factory) / "steps")


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    return built_once(tmp_path_factory, "made-phantom", lambda _: make_phantom(TEST_SPACING_MM))


@pytest.fixture(scope="session")
def phantom_results(phantom, common_steps, tmp_path_factory):
    def analyze(_):
        return ltq.analyze(phantom.inspiration, phantom.expiration, synthetic=True, cache=common_steps)

    return built_once(tmp_path_factory, "phantom-results", analyze)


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


@pytest.fixture(scope="session")
def simulated_emphysema(tmp_path_factory):
    """The path of the emphysematous scan's simulated expiration, and the rows of its truth."""
    scan = shared("data/emphysema.nii.gz")
    return built_once(tmp_path_factory, "simulated-emphysema", lambda folder: simulate(scan, folder))
