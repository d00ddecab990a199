"""Connected parts of masks."""

import numpy as np
from scipy import ndimage

IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def parts_by_size(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the connected parts 1, 2, ... from the largest down. Also returns their sizes, the largest first."""
    parts, count = ndimage.label(mask)
    sizes = np.bincount(parts[mask], minlength=count + 1)[1:]
    order = np.argsort(-sizes, kind="stable")
    rank = np.zeros(count + 1, np.int32)
    rank[order + 1] = np.arange(1, count + 1)
    return rank[parts], sizes[order]


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of a mask that hold a seed."""
    parts, count = ndimage.label(mask)
    keep = np.zeros(count + 1, bool)
    keep[parts[seeds]] = True
    keep[0] = False
    return keep[parts]


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fill what a mask encloses on all sides. Slice by slice, that would take in the dome of the diaphragm."""
    gaps, count = ndimage.label(~mask)
    enclosed = np.ones(count + 1, bool)
    for border in (gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1], gaps[:, :, 0], gaps[:, :, -1]):
        enclosed[border] = False
    return mask | enclosed[gaps]


def centre_of(mask: np.ndarray) -> np.ndarray:
    """The mean index of a mask's voxels."""
    profiles = [np.count_nonzero(mask, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    return np.array([np.average(np.arange(len(profile)), weights=profile) for profile in profiles])
