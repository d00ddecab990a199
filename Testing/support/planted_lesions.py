"""Cysts, bronchi and haze, planted in three dimensions in a real scan. It shares no code with the training examples."""

import numpy as np

from LungTextureQuantLib.core.filters import distance_to, gaussian

PLACES = ("ribs", "mediastinum", "fissure")
AIR_HU, WALL_HU = -985, -350
BLUR_MM = (0.7, 0.6, 0.6)


def places_of_left_lung(lobes, spacing_mm):
    """The voxels of the left upper lobe that lie 3 to 4 mm from each of ``PLACES``."""
    lung, upper = lobes >= 4, lobes == 4
    depth_mm, fissure_mm = distance_to(~lung, spacing_mm, 20.0), distance_to(lobes == 5, spacing_mm, 20.0)
    under_pleura = upper & (depth_mm > 3) & (depth_mm < 4) & (fissure_mm > 12)
    lung_before, lung_after = lung.cumsum(axis=2), lung[..., ::-1].cumsum(axis=2)[..., ::-1]
    return {
        "ribs": under_pleura & (lung_before > 5 * lung_after),
        "mediastinum": under_pleura & (lung_after > 5 * lung_before),
        "fissure": upper & (fissure_mm > 3) & (fissure_mm < 4) & (depth_mm > 15),
    }


def spaced_points(candidates, spacing_mm, apart_mm, count):
    """Points of a mask in millimetres, from its middle outwards."""
    points, chosen = np.argwhere(candidates) * spacing_mm, []
    points = points[np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))]
    while len(points) and len(chosen) < count:
        chosen.append(points[0])
        points = points[np.linalg.norm(points - points[0], axis=1) > apart_mm]
    return np.array(chosen)


def plant_cysts(hu, lung, centres_mm, radius_mm=4.5):
    """The scan with balls of air that have walls of half a millimetre, and the mask of that air."""
    nearest, second = np.full((2, *lung.shape), 99, np.float32)
    for centre in centres_mm:
        box, offsets = _around(centre, radius_mm + 2, hu.geometry)
        distance = np.sqrt(sum(offset**2 for offset in offsets))
        second[box] = np.minimum(second[box], np.maximum(nearest[box], distance))
        nearest[box] = np.minimum(nearest[box], distance)
    space = lung & (nearest < radius_mm + 0.5)
    air = space & (nearest < radius_mm) & (second - nearest > 0.5)
    return _painted(hu, air, space & ~air, WALL_HU), air


def plant_bronchi(hu, centres_mm, radius_mm=1.8):
    """The scan with oblique tubes of air that reach no airway, each beside an artery, and the mask of their lumina."""
    lumina, solid = np.zeros((2, *hu.array.shape), bool)
    rng = np.random.default_rng(0)
    for centre in centres_mm:
        box, offsets = _around(centre, 10, hu.geometry)
        along, aside, third = (
            sum(offset * part for offset, part in zip(offsets, axis, strict=True))
            for axis in np.linalg.qr(rng.normal(size=(3, 3)))[0]
        )
        from_axis, from_artery = np.hypot(aside, third), np.hypot(aside - 2 * radius_mm - 0.7, third)
        lumina[box] |= (from_axis < radius_mm) & (np.abs(along) < 7)
        solid[box] |= ((from_axis < radius_mm + 0.7) | (from_artery < radius_mm)) & (np.abs(along) < 7)
    return _painted(hu, lumina, solid & ~lumina, 0), lumina


def plant_haze(hu, lung, added_hu):
    """The scan with half of its lung made denser, in patches of a lobule's size."""
    sigma = 1 / hu.geometry.spacing_mm
    field = gaussian(np.random.default_rng(0).standard_normal(lung.shape, np.float32), 6 * sigma)
    haze = gaussian(lung & (field > np.median(field[lung])), sigma) * ((50 - hu.array) / 900).clip(0, 1)
    return hu.with_array(np.rint(hu.array + added_hu * haze).astype(np.int16))


def _around(centre_mm, reach_mm, grid):
    box = tuple(
        slice(max(int((at - reach_mm) / mm), 0), min(int((at + reach_mm) / mm) + 2, size))
        for at, mm, size in zip(centre_mm, grid.spacing_mm, grid.shape, strict=True)
    )
    return box, [index * mm - at for index, mm, at in zip(np.ogrid[box], grid.spacing_mm, centre_mm, strict=True)]


def _painted(hu, air, wall, wall_hu):
    """As the scanner's blur shows them. The noise stays."""
    sigma = BLUR_MM / hu.geometry.spacing_mm
    smooth = gaussian(hu.array, sigma)
    changed = hu.array + gaussian(air, sigma) * (AIR_HU - smooth) + gaussian(wall, sigma) * (wall_hu - smooth).clip(0)
    return hu.with_array(np.rint(changed).astype(np.int16))
