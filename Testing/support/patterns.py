"""A pattern model with a known answer, which needs no torch."""

import numpy as np

from LungTextureQuantLib.features.pattern_regions import VALUES
from LungTextureQuantLib.models.model_file import ModelFile, prefix_arrays
from LungTextureQuantLib.models.patterns import KIND, METHOD, pattern_classes


def level_model(levels=(-950, -860, -600), channels=1, seen_hu=(-1000, -300)):
    """A window gets the level that is nearest to the mean code of its last channel."""
    centres = (np.interp(levels, VALUES[channels - 1, 1:], np.arange(1, 256)) - 128) / 32 + 5
    mean = np.zeros((channels, 64))
    mean[-1] = 1 / 64
    weights = [mean.reshape(-1, 1), np.zeros((8, 1)), np.zeros((8, 1)), np.eye(3, 1), centres[None]]
    biases = [[5], [0], [0], [0], -(centres**2) / 2]
    encoder = {f"weights{n}": np.float32(array) for n, array in enumerate(weights)}
    encoder |= {f"bias{n}": np.float32(array) for n, array in enumerate(biases)}
    arrays = {"scans": np.array(["0" * 64]), "ranges": np.array([seen_hu, (0.1, 1.5)][:channels]).T}
    medians = np.column_stack([np.full(len(levels), -860), levels][-channels:])
    return ModelFile(
        KIND, METHOD, "<Levels>", "Made up.", pattern_classes(medians), prefix_arrays("encoder", encoder) | arrays
    )
