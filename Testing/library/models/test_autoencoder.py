import numpy as np
import pytest

from LungTextureQuantLib.models.encoder import activations, network_input

torch = pytest.importorskip("torch")


def test_the_matrix_products_are_strided_convolutions():
    from LungTextureQuantLib.models.autoencoder import Autoencoder

    network, regions = Autoencoder(2, 5), np.random.default_rng(0).integers(1, 256, (3, 2, 32, 32, 32), np.uint8)
    seen, expected, features = [], [], (torch.tensor(regions).float() - 128) / 32
    network.pooled.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network(network_input(regions))
    for number, layer in enumerate(network.convolutions):
        kernel = (
            layer.weight.unflatten(1, (2, 2, 2, -1)).movedim(-1, 1) if number else layer.weight.view(-1, 2, 4, 4, 4)
        )
        features = torch.nn.functional.conv3d(features, kernel, layer.bias, kernel.shape[-1]).relu()
        expected.append(features.mean(dim=(2, 3, 4)))
    torch.testing.assert_close(seen[0], torch.cat(expected, dim=1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("channels", [1, 2])
def test_numpy_gives_the_clusters_of_torch(channels, tmp_path):
    from LungTextureQuantLib.core.progress import SILENT
    from LungTextureQuantLib.models.autoencoder import other_view
    from LungTextureQuantLib.models.autoencoder_fitting import fit_autoencoder

    rng = np.random.default_rng(0)
    levels = rng.integers(1, 200, (200, channels, 1, 1, 1), np.uint8)
    regions = other_view(levels + rng.integers(0, 50, (200, channels, 32, 32, 32), np.uint8), rng)
    network, losses = fit_autoencoder(lambda n, own: own.choice(regions, n), channels, 6, 40, 0, tmp_path / "c", SILENT)
    assert (losses[-5:].mean(axis=0) < losses[:5].mean(axis=0)).all()
    expected, found = (
        network(network_input(regions)).detach().cpu().numpy(),
        activations(network.encoder_arrays(), regions),
    )
    assert len(set(expected.argmax(axis=1))) >= 5
    np.testing.assert_array_equal(found.argmax(axis=1), expected.argmax(axis=1))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_decoder_gets_the_largest_activations_alone():
    from LungTextureQuantLib.models.feature_constructor import keep_largest

    kept = keep_largest(torch.tensor([[0.05, 0.4, 0.15, 0.2, 0.2]]))
    torch.testing.assert_close(kept, torch.tensor([[0, 0.5, 0, 0.25, 0.25]]))


@pytest.mark.slow
def test_the_constructor_clusters_digits_better_than_k_means():
    pytest.importorskip("mlxtend")
    from Testing.support.digits import accuracies

    found = accuracies(seed=0)
    assert found["constructor"] > found["k-means, no constructor"] + 5
    assert found["constructor"] > found["k-means, same embedding"] - 3
