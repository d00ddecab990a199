import numpy as np
import pytest

from LungTextureQuantLib.features.structures import CERTAIN, find_structures, network_inputs, unfold_pixels


def test_the_network_is_applied_as_it_was_trained():
    torch = pytest.importorskip("torch")
    from tools.texture.structure_network import make_network

    torch.manual_seed(0)
    hu = np.random.default_rng(0).uniform(-1000, 100, (3, 32, 48)).astype(np.float32)
    lung = hu < 0
    inputs = torch.from_numpy(network_inputs(hu, lung)).permute(0, 3, 1, 2)
    network = make_network()
    with torch.no_grad():
        for _ in range(40):  # gives the normalisation its statistics
            network(inputs)
        scores = unfold_pixels(network.eval()(inputs).permute(0, 2, 3, 1).numpy())
    expected = torch.softmax(torch.from_numpy(scores), -1).movedim(-1, 0).numpy() * lung
    assert expected[:, lung].std() > 0.02
    assert np.abs(find_structures(network.export_arrays(), hu, lung) / CERTAIN - expected).max() < 0.005
