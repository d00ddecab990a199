import pytest

from Testing.support.planted_cohort import plant_cohort
from Testing.support.workers import built_once


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """The planted cohort and its batch, which no test may change."""
    pytest.importorskip("statsmodels")
    return built_once(tmp_path_factory, "planted", plant_cohort)
