"""The bundled tissue model: Minkowski functionals of the parenchyma, with the dense class divided into opacities."""

import numpy as np

from ..core.outputs import LabelClass
from ..core.palette import ORANGE, PURPLE, RED
from ..core.volume import Volume

METHOD = "minkowski-network-1"
OPACITIES = (
    LabelClass(1, "ground_glass", "Ground glass", ORANGE),
    LabelClass(2, "fibrotic", "Reticulation or honeycombing", PURPLE),
    LabelClass(3, "consolidation", "Consolidation", RED),
)
GROUND_GLASS, FIBROTIC, CONSOLIDATION = OPACITIES
OUTPUTS = ("healthy", "emphysema", *(item.key for item in OPACITIES))
"""Of its networks, in order."""
FIBROTIC_FROM_ODDS = 5.0
"""Against ground glass, which is more mottled in real lungs than where it was planted. These odds part the two in the
real regions that the model was fitted on.
"""


def split_posteriors(outputs: Volume) -> tuple[Volume, Volume]:
    """From the posteriors of ``OUTPUTS`` to those of healthy, dense and emphysema, and of ``OPACITIES``.

    All have shape (z, y, x, classes).
    """
    healthy, emphysema, opacities = outputs.array[..., 0], outputs.array[..., 1], outputs.array[..., 2:]
    classes = np.stack([healthy, opacities.sum(axis=-1), emphysema], axis=-1)
    divided = opacities + np.float32(1e-6)
    aerated = divided[..., :2] * np.array([FIBROTIC_FROM_ODDS, 1], np.float32)
    divided[..., :2] = aerated * (divided[..., :2].sum(axis=-1) / aerated.sum(axis=-1))[..., None]
    return outputs.with_array(classes), outputs.with_array(divided)
