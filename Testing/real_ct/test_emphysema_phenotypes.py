import pytest

from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.io.emphysema_database import PATTERNS, SPACING_MM, read_database
from LungTextureQuantLib.research.phenotypes.analysis import find_phenotypes
from LungTextureQuantLib.research.phenotypes.classifier import SCANS
from Testing.support.cohorts import write_rows
from Testing.support.data import further_scan

pytestmark = pytest.mark.real_ct


@pytest.mark.guards("The phenotype classifier's AUC on real slices")
def test_one_slice_of_each_subject_tells_emphysema_from_none(tmp_path):
    """The middle slice, with the label that the database's readers gave it."""
    slices = [item for item in read_database(further_scan("emphysema-database")).slices if "middle" in item.path.stem]
    spacing = ",".join(map(str, SPACING_MM))
    rows = [(item.subject, item.path, spacing, int(PATTERNS[item.pattern] != "NT")) for item in slices]
    table = write_rows(tmp_path / "table.csv", [("subject", "inspiration", "spacing", "emphysema"), *rows])
    assert not run_batch(table, tmp_path / "batch", steps="multiscale").failures
    found = find_phenotypes(tmp_path / "batch", table, "emphysema")
    assert len(found.predictions.subjects) == 39
    assert found.aucs[SCANS].value >= 0.8
