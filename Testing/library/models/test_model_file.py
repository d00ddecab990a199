from dataclasses import replace

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.models.model_file import BUNDLED, ModelFile


def test_a_users_model_brings_its_own_classes(phantom, phantom_results, tmp_path):
    model = ModelFile.bundled("tissue")
    classes = (*model.classes[:2], model.classes[2]._replace(key="holes", name="<b>Holes</b>", colour="#123456"))
    replace(model, classes=classes, name="Mine").save(tmp_path / "mine")
    results = ltq.analyze(phantom.inspiration, steps="tissue,report", models=[tmp_path / "mine"])
    assert results.measure("tissue_holes") == phantom_results.measure("tissue_emphysema")
    assert "&lt;b&gt;Holes" in results.pages["report"]
    assert results.record["fingerprints"]["tissue"] != phantom_results.record["fingerprints"]["tissue"]


def test_damaged_pickled_and_foreign_models_are_refused(phantom, tmp_path):
    whole = (BUNDLED / "tissue.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[:5000])
    (tmp_path / "flipped.npz").write_bytes(whole[:5000] + bytes(100) + whole[5100:])
    np.savez(tmp_path / "pickled.npz", description=np.array([{}], object))
    replace(ModelFile.bundled("tissue"), method="future").save(tmp_path / "future.npz")
    for name, message in (("cut", "damaged"), ("flipped", "damaged"), ("pickled", "damaged"), ("future", "Update")):
        with pytest.raises(ltq.LungTextureQuantError, match=message):
            ltq.analyze(phantom.inspiration, models=[tmp_path / f"{name}.npz"])
