"""The largest scan that is taken."""

import math
from collections.abc import Sequence

from ..core.errors import LungTextureQuantError

MAX_VOXELS = 1024**3
MAX_ARCHIVE_BYTES = 4 * MAX_VOXELS
"""Twice the largest scan of 16-bit voxels."""
MAX_ARCHIVE_FILES = 50_000


def check_size(shape: Sequence[int], name: str) -> None:
    """Refuse an oversized image from its header, before memory is taken."""
    if math.prod(shape) > MAX_VOXELS:
        raise LungTextureQuantError(
            f"{name} claims {' × '.join(map(str, shape))} voxels, past the limit of {MAX_VOXELS:,}. "
            "If the header is right, crop the scan to the chest."
        )


def check_archive_size(files: int, size_bytes: int, name: str) -> None:
    """Refuse an oversized archive from its table of contents, before disk space is taken."""
    if files > MAX_ARCHIVE_FILES or size_bytes > MAX_ARCHIVE_BYTES:
        raise LungTextureQuantError(
            f"{name} unpacks to {files:,} files of {size_bytes / 2**30:.1f} GiB in all, past the limit of "
            f"{MAX_ARCHIVE_FILES:,} files or {MAX_ARCHIVE_BYTES // 2**30} GiB. Unpack it, and give the series' folder."
        )
