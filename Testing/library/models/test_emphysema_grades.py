"""Grades from the tissue content of windows, in a lung that is mostly destroyed and in one that is mostly intact."""

import numpy as np
import pytest

from LungTextureQuantLib.models.emphysema_grades import grade_probabilities, tissue_shares

DESTROYED_G_L = np.linspace(14, 115, 2000)
THINNED_G_L = np.linspace(60, 140, 2000)


def percentages(tissue_g_l):
    return 100 * grade_probabilities(tissue_shares(tissue_g_l)).mean(axis=0)


@pytest.mark.parametrize("tissue_g_l", [DESTROYED_G_L, THINNED_G_L])
def test_a_smaller_breath_moves_no_grade(tissue_g_l):
    assert percentages(1.12 * tissue_g_l) == pytest.approx(percentages(tissue_g_l), abs=0.1)


@pytest.mark.parametrize("error_g_l", [-4, 4])
def test_destroyed_lung_corrects_a_small_error_of_the_air_value(error_g_l):
    assert percentages(DESTROYED_G_L + error_g_l) == pytest.approx(percentages(DESTROYED_G_L), abs=1)


def test_lung_that_is_merely_thin_is_not_taken_for_air():
    shares = tissue_shares(THINNED_G_L)
    assert shares[0] / shares[-1] == pytest.approx(60 / 140)


def test_further_loss_that_spares_the_best_lung_is_more_severe():
    worse = DESTROYED_G_L * np.where((DESTROYED_G_L > 30) & (DESTROYED_G_L < 80), 0.8, 1)
    assert percentages(worse)[2] > percentages(DESTROYED_G_L)[2] + 10


def test_lung_destroyed_throughout_is_severe_throughout():
    assert percentages(np.linspace(10, 40, 2000))[2] > 99


@pytest.mark.parametrize("tissue_g_l", [DESTROYED_G_L, THINNED_G_L])
def test_a_consolidation_changes_no_grade_elsewhere(tissue_g_l):
    shares = tissue_shares(np.append(tissue_g_l, np.full(400, 300)))
    assert shares[:2000] == pytest.approx(tissue_shares(tissue_g_l), abs=0.01)
