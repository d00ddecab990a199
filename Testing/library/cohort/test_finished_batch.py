import numpy as np
import pytest

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.cohort.finished_batch import read_batch
from Testing.support.cohorts import slice_cohort, write_slice


@pytest.mark.usefixtures("shared_worker")
def test_a_batch_gives_its_cases_their_results_and_the_very_scans(phantom, tmp_path):
    table, out = slice_cohort(phantom, tmp_path, ["007", "../x", "lost"]), tmp_path / "out"
    (tmp_path / "2.nrrd").unlink()
    run_batch(table, out, steps="density", workers=1)
    batch = read_batch(out)
    assert [case.subject for case in batch.cases] == ["007", "../x"]
    assert batch.unfinished == ["lost"]
    first, second = batch.cases
    assert list(first.results(["lungs", "absent"]).maps) == ["lungs"]
    assert first.results().measure("volume") > 0
    np.testing.assert_array_equal(second.inspiration().hu.array[0], phantom.inspiration.array[41])

    write_slice(phantom, 60, tmp_path / "0.nrrd")
    with pytest.raises(LungTextureQuantError, match="007 has changed since"):
        first.inspiration()
    (tmp_path / "1.nrrd").unlink()
    with pytest.raises(LungTextureQuantError, match="cannot be read again"):
        second.inspiration()
    (out / "cohort.csv").unlink()
    with pytest.raises(LungTextureQuantError, match="running or was stopped"):
        read_batch(out)
    with pytest.raises(LungTextureQuantError, match="no batch's folder"):
        read_batch(tmp_path)
