"""The lung-space network's arithmetic, and the scans on which it must stay silent."""

import json

import numpy as np
import pytest

from LungTextureQuantLib.anatomy.space_grid import fold_blocks, unfold_blocks
from LungTextureQuantLib.anatomy.space_network import DESCRIPTION, WEIGHTS_FILE, predict_classes
from LungTextureQuantLib.anatomy.trapped_air import find_trapped_air


def test_the_network_is_applied_as_it_was_trained():
    torch = pytest.importorskip("torch")
    from LungTextureQuantLib.anatomy.space_grid import apply_windows
    from tools.space_training import make_network

    torch.manual_seed(0)
    hu = np.random.default_rng(0).uniform(-1000, 600, (32, 16, 48)).astype(np.float32)
    windows = torch.from_numpy(fold_blocks(apply_windows(hu))[None]).permute(0, 4, 1, 2, 3)
    network = make_network()
    with torch.no_grad():
        for _ in range(40):  # gives the normalisation its statistics
            network(windows)
        scores = unfold_blocks(network.eval()(windows)[0].permute(1, 2, 3, 0).numpy())
    expected = torch.softmax(torch.from_numpy(scores), -1).numpy()
    weights = {name: array.astype(np.float32) for name, array in network.export_arrays().items()}
    assert expected.std() > 0.03
    assert np.abs(predict_classes(hu, weights) - expected).max() < 0.005


def test_the_weights_name_their_sources():
    with np.load(WEIGHTS_FILE, allow_pickle=False) as archive:
        assert "CC BY" in json.loads(str(archive[DESCRIPTION]))["provenance"]
    assert WEIGHTS_FILE.name in WEIGHTS_FILE.with_name("NOTICE.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(("rows", "is_trapped"), [(np.s_[:20], False), (np.s_[80:], False), (np.s_[30:60], True)])
def test_only_air_at_the_top_of_the_chest_is_free(rows, is_trapped):
    aerated = np.ones((3, 100, 40), bool)
    pleural = np.zeros_like(aerated)
    pleural[1, rows, :5] = True
    assert np.array_equal(find_trapped_air(pleural, aerated, 1.5, 20), pleural & is_trapped)
