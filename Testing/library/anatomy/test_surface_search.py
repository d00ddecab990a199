import numpy as np

from LungTextureQuantLib.anatomy.surface_search import (
    CELL_MM,
    average_patches,
    expand_cells,
    fit_thin_plate,
    search_surface,
)


def test_a_curved_sheet_is_followed_through_noise_a_hole_and_past_a_brighter_scrap():
    u, v, w = np.indices((96, 84, 70))
    heights = 25 + 0.3 * v + 8 * np.sin(u / 25)
    is_hole = (u - 50) ** 2 + (v - 40) ** 2 < 14**2
    evidence = np.random.default_rng(0).normal(0, 1, u.shape) + (np.abs(w - heights) < 1) * ~is_hole
    evidence += 1.5 * is_hole * (np.abs(w - 8) < 1)
    margins = search_surface(average_patches(evidence))
    best = margins.argmax(axis=2)
    assert np.abs(best - heights[::CELL_MM, ::CELL_MM, 0]).max() < 4
    found = expand_cells(fit_thin_plate(best.astype(float), np.ones(best.shape), 0.3, 3.0), u.shape)
    assert np.median(np.abs(found - heights[..., 0])) < 0.7


def test_a_thin_plate_ignores_stray_heights_and_bridges_unweighted_ones():
    u, v = np.indices((20, 16))
    plane = 3.0 + 2 * u - v
    heights, weights = plane.copy(), np.ones(plane.shape)
    heights[5, 5] += 40
    heights[10:15, 8:] = weights[10:15, 8:] = 0
    assert np.abs(fit_thin_plate(heights, weights, 0.3, 3.0) - plane).max() < 0.3
