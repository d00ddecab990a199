import json

import numpy as np
import pytest

from LungTextureQuantLib import Geometry, LungTextureQuantError, Results, Volume
from LungTextureQuantLib.core.outputs import Map, Measure
from LungTextureQuantLib.io import results as results_module


def small(value):
    volume = Volume(np.full((2, 3, 4), value, np.float32), Geometry.upright((2, 3, 4), (1, 2, 3)))
    return Results(maps={"jacobian": Map(volume, "Jacobian")}, measures=[Measure("lungs", "volume", value, "mL")])


def test_results_are_replaced_only_on_request(tmp_path):
    (tmp_path / "out").mkdir()
    small(1).save(tmp_path / "out")
    with pytest.raises(LungTextureQuantError, match="overwrite=True"):
        small(2).save(tmp_path / "out")
    assert Results.load(tmp_path / "out").measure("volume") == 1
    small(2).save(tmp_path / "out", overwrite=True)
    assert Results.load(tmp_path / "out").measure("volume") == 2
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("has_results", [True, False])
def test_overwriting_never_deletes_a_users_own_file(tmp_path, has_results):
    small(1).save(tmp_path) if has_results else None
    (tmp_path / "scan.nrrd").write_text("the only copy")
    with pytest.raises(LungTextureQuantError, match=r"scan\.nrrd"):
        small(2).save(tmp_path, overwrite=True)
    assert (tmp_path / "scan.nrrd").read_text() == "the only copy"


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(OSError(28, "No space left on device"), LungTextureQuantError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_earlier_results_and_nothing_else(tmp_path, monkeypatch, failure, seen):
    def fail(*_):
        raise failure

    small(1).save(tmp_path / "out")
    monkeypatch.setattr(results_module, "_write_map", fail)
    for name in ("out", "new"):
        with pytest.raises(seen):
            small(2).save(tmp_path / name, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert Results.load(tmp_path / "out").measure("volume") == 1


def test_newer_and_damaged_folders_get_a_clear_error(tmp_path):
    small(1).save(tmp_path)
    study = json.loads((tmp_path / "study.json").read_text())
    (tmp_path / "study.json").write_text(json.dumps(study | {"format_version": 99}))
    with pytest.raises(LungTextureQuantError, match="Update"):
        Results.load(tmp_path)
    (tmp_path / "study.json").write_text("{")
    with pytest.raises(LungTextureQuantError, match="no whole results folder"):
        Results.load(tmp_path)


@pytest.mark.parametrize("name", ["jacobian.nrrd", "measures.csv"])
@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-4] + b"7" + data[-3:]])
def test_a_file_that_would_still_parse_is_not_read_once_damaged(tmp_path, name, damage):
    small(1).save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(LungTextureQuantError, match=f"{name} has changed"):
        Results.load(tmp_path)
