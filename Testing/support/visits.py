"""Follow-up visits with a known change."""

import numpy as np
from scipy import ndimage

from LungTextureQuantLib.core.regridding import nearest_onto
from Testing.support.phantoms import ball


def deepest_point(lungs, side, height):
    """In LPS mm: where one lung is deepest, in the slice at this share of its height."""
    lung = lungs.with_array(lungs.array == side)
    grid = lung.geometry.with_spacing(3.0)
    inside = nearest_onto(lung, grid)
    heights = np.flatnonzero(inside.any(axis=(1, 2)))
    index = heights[int(height * len(heights))]
    depth = ndimage.distance_transform_edt(ndimage.binary_closing(inside[index], iterations=2))
    return grid.points_at(np.array([index, *np.unravel_index(depth.argmax(), depth.shape)]))


def scale_tissue(hu, lungs, centre_mm, radius_mm, factor):
    """The scan with the density of the lung in a ball multiplied by a factor, and that part of the lung."""
    planted = ball(hu, centre_mm, radius_mm) & (lungs.array > 0)
    changed = hu.array.copy()
    changed[planted] = np.rint(np.minimum(factor * (hu.array[planted] + 1000.0) - 1000, 50))
    return hu.with_array(changed), planted


def score_map(change, planted, label):
    """In percent: the planted lung that has this label, and the other lung that is marked as changed either way."""
    labels = change.turned_towards().array
    elsewhere = labels[~planted & (labels > 0)]
    return 100 * np.mean(labels[planted] == label), 100 * np.mean(elsewhere > 1)
