"""The largest scan that is taken."""

import math
from collections.abc import Sequence

from ..core.errors import LungTextureQuantError

MAX_VOXELS = 1024**3


def check_size(shape: Sequence[int], name: str) -> None:
    """Refuse an oversized image from its header, before memory is taken."""
    if math.prod(shape) > MAX_VOXELS:
        raise LungTextureQuantError(
            f"{name} claims {' × '.join(map(str, shape))} voxels, past the limit of {MAX_VOXELS:,}. "
            "If the header is right, crop the scan to the chest."
        )
