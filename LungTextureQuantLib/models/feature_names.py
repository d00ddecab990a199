"""The features that a subtype network takes, by the names that its model file gives."""

import numpy as np

from ..core.errors import LungTextureQuantError
from ..features.feature_table import FeatureTable
from .model_file import FEATURE_NAMES, ModelFile

FORMAT_1_FEATURES = (
    "log_density",
    "log_roughness",
    *(f"density_0.7mm_p{percent}" for percent in (1, 5, 15, 30, 70)),
    *(f"band_0.7_1.2mm_p{percent}" for percent in (1, 5, 15, 30, 50, 70)),
    *(f"density_1.2mm_p{percent}" for percent in (1, 5, 15, 30, 70)),
    *(f"band_1.2_2mm_p{percent}" for percent in (1, 5, 15, 30, 50, 70)),
    *(f"density_2mm_p{percent}" for percent in (1, 5, 15, 30, 70)),
    *(f"band_2_4mm_p{percent}" for percent in (1, 5, 15, 30, 50, 70)),
    *(f"half_window_density_p{percent}" for percent in (2, 20, 50)),
    *(f"centre_density_p{percent}" for percent in (5, 30, 70)),
    *(f"subpleural_density_p{percent}" for percent in (3, 15, 50)),
    *(f"deep_density_p{percent}" for percent in (3, 15, 50)),
    "depth_mm",
    "lung_share",
    "aerated_share",
    *(
        f"igmrf_{parameter}_r{radius}_p{percent}"
        for radius in (1, 2, 3)
        for parameter in ("alpha", "log_sigma")
        for percent in (15, 50, 85)
    ),
)
"""What every ``igmrf-density-network-1`` model without names was fitted on, in order. Never change this list."""


def select_model_features(model: ModelFile, features: FeatureTable) -> np.ndarray:
    """The columns that a model was fitted on, in its order, with shape (windows, the network's inputs)."""
    names = model.arrays[FEATURE_NAMES].tolist() if FEATURE_NAMES in model.arrays else FORMAT_1_FEATURES
    if unknown := [name for name in names if name not in features.names]:
        raise LungTextureQuantError(
            f"The model {model.name} needs features that this version does not measure: {', '.join(unknown)}. "
            "Update LungTextureQuant, or train the model again."
        )
    return features.select(names)
