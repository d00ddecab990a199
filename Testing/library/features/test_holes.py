import numpy as np
import pytest

from LungTextureQuantLib.features.holes import measure_holes

SPACING_MM = np.array([1.25, 0.7, 0.7])
POINTS_MM = np.moveaxis(np.indices((32, 50, 130)), 0, -1) * SPACING_MM


def ball(x_mm, width_mm):
    return np.linalg.norm(POINTS_MM - (20, 17.5, x_mm), axis=-1) < width_mm / 2


def test_balls_fall_into_their_widths_even_when_a_thread_joins_them():
    balls = [ball(5, 3.5), ball(16, 8), ball(35, 15), ball(70, 28)]
    mask = np.any(balls, axis=0)
    mask[16, 25, 7:100] = True
    sizes = measure_holes(mask, SPACING_MM)
    assert sum(sizes.by_width) == mask.sum()
    assert sizes.by_width[1:] == pytest.approx([each.sum() for each in balls[1:]], rel=0.15)
    assert sizes.largest_bulla * SPACING_MM.prod() == pytest.approx(np.pi / 6 * 28**3, rel=0.03)


def test_spaced_slices_have_discs_and_small_holes_no_bulla():
    disc = ball(35, 15)[16:17]
    gap = np.zeros_like(disc)
    sizes = measure_holes(np.concatenate([gap, disc, gap]), np.array([1000, 0.7, 0.7]))
    assert sizes.by_width[2] > 0.95 * disc.sum()
    assert measure_holes(ball(16, 8), SPACING_MM).largest_bulla == 0
    assert measure_holes(gap, SPACING_MM) == ([0, 0, 0, 0], 0)
