import numpy as np
import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.study.phantom import DENSE_CENTRE, EMPHYSEMA_CENTRE, make_phantom
from Testing.support.phantoms import TEST_SPACING_MM, ball, share

SPOTS = {
    1: [(60, 0, 30), (-70, -20, -20), (70, -20, 0)],
    2: [EMPHYSEMA_CENTRE + step for step in ((10, 0, 8), (-10, 0, -8))],
}


@pytest.fixture(scope="module")
def regions(phantom, tmp_path_factory):
    scan, path = phantom.inspiration, tmp_path_factory.mktemp("regions") / "regions.nrrd"
    labels = sum(value * ball(scan, centre, 8) for value, centres in SPOTS.items() for centre in centres)
    sitk.WriteImage(scan.with_array(labels.astype(np.uint8)).to_image(), str(path))
    return str(path)


@pytest.mark.parametrize("method", ["ours", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_users_regions_make_a_model_that_finds_them_in_a_new_scan(phantom_files, regions, tmp_path, capsys, method):
    model = str(tmp_path / "mine.npz")
    command = [
        "train",
        "subtypes",
        "--scan",
        phantom_files[0],
        "--regions",
        regions,
        "--method",
        method,
        "--out",
        model,
    ]
    assert main([*command, "--names", "1=Normal,2=Small holes!"]) == 0
    assert "With whole regions left out" in capsys.readouterr().out
    results = ltq.analyze(make_phantom(TEST_SPACING_MM, seed=2).inspiration, steps="subtypes,report", models=[model])
    labels = results.maps["subtypes"].volume
    assert share(labels, EMPHYSEMA_CENTRE, 15, 2) > 0.9
    assert share(labels, EMPHYSEMA_CENTRE * (-1, 1, 1), 15, 1) > 0.9
    assert results.measure("rca_small_holes", "right") > results.measure("rca_small_holes", "left")
    assert method == "paper" or share(labels, DENSE_CENTRE, 8, 3) > 0.9


@pytest.mark.parametrize("method", ["ours", "paper"])
def test_training_on_the_database(database, phantom, tmp_path, capsys, method):
    command = ["train", "subtypes", str(database), "--method", method, "--out", str(tmp_path / "model.npz")]
    assert main(command) == 0
    assert "With whole subjects left out" in capsys.readouterr().out
    results = ltq.analyze(phantom.inspiration.cropped(np.s_[65:66, :, :]), steps="subtypes", models=[command[-1]])
    assert share(results.maps["subtypes"].volume, EMPHYSEMA_CENTRE, 12, 2, 3) > 0.9
    assert main(command) == 2
    assert main([*command, "--overwrite"]) == 0


def test_bad_training_input(phantom_files, regions, tmp_path, capsys):
    command = ["train", "subtypes", "--scan", phantom_files[0], "--regions", regions, "--out", str(tmp_path / "model")]
    for options, message in (
        (["--names", "1=normal"], "Label 2 in the regions of scan 1 has no name"),
        (["--names", "1=normal,2=NORMAL"], "at least two classes"),
        (["--scan", phantom_files[1]], "one --regions file for each"),
        (["--out", regions, "--overwrite"], "is no model"),
    ):
        assert main(command + options) == 2
        assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
