import pytest
import SimpleITK as sitk

from LungTextureQuantLib import Results, run_batch
from LungTextureQuantLib.cohort.cohort_table import read_cohort_table
from LungTextureQuantLib.cohort.visit_pairs import pair_visits
from Testing.support.cohorts import finished_cases, read_rows, write_rows, write_slice
from Testing.support.visits import scale_tissue


def pairs_of(folder, column, *visits):
    rows = [("subject", "inspiration", "visit", column), *(("a", "x", *visit) for visit in visits)]
    return pair_visits(read_cohort_table(write_rows(folder / "table.csv", rows)).cases)


@pytest.mark.parametrize(
    ("column", "visits", "expected"),
    [
        ("Date", [("late", "2022-01-01"), ("first", "20200101")], [("first", "late", 2)]),
        ("date", [("x", "2020/1/1 08:30"), ("y", "2020.07.02")], [("x", "y", 0.5)]),
        ("months", [("b", "18"), ("a", "0"), ("c", "4,5")], [("a", "c", 0.375), ("a", "b", 1.5)]),
        ("days", [("1", "10"), ("2", "375"), ("3", "NA")], [("1", "2", 1), ("1", "3", None)]),
        ("note", [("10", ""), ("9", "")], [("9", "10", None)]),
        ("note", [("pre", ""), ("post", ""), ("", "")], [("pre", "post", None)]),
        ("note", [("2021-01-01", ""), ("2020-01-01", "")], [("2020-01-01", "2021-01-01", 1)]),
    ],
)
def test_later_visits_are_paired_with_the_first(tmp_path, column, visits, expected):
    pairs = pairs_of(tmp_path, column, *visits)
    assert [(pair.baseline.visit, pair.followup.visit) for pair in pairs] == [row[:2] for row in expected]
    assert [pair.years for pair in pairs] == pytest.approx([row[2] for row in expected], abs=0.003)
    assert not any(pair.problem for pair in pairs)


@pytest.mark.parametrize("text", ["01/02/2024", "2024-02-30", "45321"])
def test_a_doubtful_date_spoils_the_comparison_and_not_the_case(tmp_path, text):
    (pair,) = pairs_of(tmp_path, "date", ("1", "2020-01-01"), ("2", text))
    assert f"In row 3, date is '{text}'" in pair.problem and not pair.followup.problem


def test_an_unclear_order_is_not_guessed(tmp_path):
    (pair,) = pairs_of(tmp_path, "months", ("b", ""), ("a", "0"))
    assert "order is unclear" in pair.problem
    assert "Row 3 is earlier" in pairs_of(tmp_path, "months", ("1", "9"), ("2", "0"), ("3", ""))[0].problem


def test_a_comparison_never_takes_a_cases_folder(tmp_path):
    pairs = pairs_of(tmp_path, "note", ("x", ""), ("y", ""), ("X_to_y", ""))
    assert pairs[0].name.startswith("a_x_to_y-")


@pytest.mark.slow
def test_a_batch_gives_yearly_rates_and_resumes(phantom, phantom_files, shared_worker, tmp_path, caplog):
    thinner, _ = scale_tissue(phantom.inspiration, phantom.lungs, (0, 0, 0), 500, 0.75)
    sitk.WriteImage(thinner.to_image(), str(tmp_path / "thinner.nrrd"))
    write_slice(phantom, 45, tmp_path / "slice.nrrd")
    rows = [
        ("subject", "visit", "inspiration", "years"),
        ("=7", "b", "thinner.nrrd", 2),
        ("=7", "a", phantom_files[0], 0),
    ]
    rows += [("=7", "c", "slice.nrrd", 3), ("=7", "d", "nowhere", 4)]
    out = tmp_path / "out"

    def run(**keywords):
        return run_batch(write_rows(tmp_path / "table.csv", rows), out, steps="density,tissue", workers=1, **keywords)

    outcome = run()
    assert (outcome.analysed, len(outcome.failures), len(read_rows(out / "cohort.csv"))) == (3, 1, 3)
    compared, spaced, failed = read_rows(out / "comparisons.csv")
    assert [compared[key] for key in ("subject", "baseline_visit", "verdict")] == ["'=7", "a", "lost density"]
    assert "spaced slices" in spaced["reasons"] and "visit d has failed" in failed["reasons"]
    assert "2 of 3 later visits were not compared" in caplog.text
    change = Results.load(out / compared["folder"], only=()).change("pd15")
    assert change.change == pytest.approx(-0.25 * change.baseline, rel=0.15)

    assert "tissue: healthy" in Results.load(out / compared["folder"], only=["report"]).pages["report"].lower()

    def rate():
        rows = read_rows(out / "changes.csv")
        return next(float(row["change_per_year"]) for row in rows if (row["region"], row["measure"]) == change[:2])

    assert rate() == pytest.approx(change.change / 2, abs=1e-3)
    written = finished_cases(out)
    rows[1] = (*rows[1][:3], 1)
    run()
    assert rate() == pytest.approx(change.change, abs=1e-3) and finished_cases(out) == written
    (tmp_path / "thinner.nrrd").unlink()
    run()
    assert not (out / compared["folder"]).exists() and not read_rows(out / "changes.csv")
    run(compare=False)
    assert not (out / "changes.csv").exists() and not (out / "comparisons.csv").exists()
