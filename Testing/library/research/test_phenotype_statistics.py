import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from LungTextureQuantLib.research.inference import auc_interval
from LungTextureQuantLib.research.phenotypes.classifier import (
    FOLDS,
    SCANS,
    Sample,
    bootstrap_aucs,
    cross_validate,
)
from LungTextureQuantLib.research.phenotypes.column_tests import column_tests


def test_column_tests_equal_statsmodels_and_visits_add_no_evidence():
    sm = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    outcome, covariates = np.arange(30) % 2, np.column_stack([rng.normal(60, 9, 30), rng.integers(2, size=30)])
    values = rng.lognormal(size=(30, 5)) + np.outer(outcome, [0, 0.3, 1, -2, 0]) + 0.05 * covariates[:, :1]
    design = sm.add_constant(np.column_stack([outcome, covariates]))
    fits = [sm.OLS(stats.rankdata(column), design).fit() for column in values.T]
    r = np.array([fit.tvalues[1] / np.sqrt(fit.tvalues[1] ** 2 + fit.df_resid) for fit in fits])
    p = stats.chi2.sf(27 * r**2, 1)
    values = np.column_stack([values, np.full(30, 0.1)])
    for rows in (np.arange(30), np.repeat(np.arange(30), rng.integers(1, 6, 30))):
        tests = column_tests(values[rows], outcome[rows], covariates[rows], rows)
        assert tests.p[:5] == pytest.approx(p)
        assert tests.q[:5] == pytest.approx(sm.stats.multipletests(p, method="fdr_bh")[1])
        assert tests.correlation[:5] == pytest.approx(r)
        assert np.isnan(tests.q[5])


def test_column_tests_are_mann_and_whitney_s_and_keep_their_rate_in_ten_subjects():
    rng, outcome, none = np.random.default_rng(0), np.arange(10) % 2, np.empty((10, 0))
    values = rng.poisson(3, (10, 5)).astype(float)
    expected = stats.mannwhitneyu(values[::2], values[1::2], use_continuity=False, method="asymptotic").pvalue
    assert column_tests(values, outcome, none, np.arange(10)).p == pytest.approx(expected)
    noise = (column_tests(rng.normal(size=(10, 36)), outcome, none, np.arange(10)) for _ in range(200))
    assert np.mean([tests.q.min() < 0.05 for tests in noise]) <= 0.05


def test_a_perfect_auc_in_few_subjects_is_uncertain():
    low, high = auc_interval(1.0, np.arange(12) % 2)
    assert 0.6 < low < 0.75 and high == 1
    assert auc_interval(0.0, np.arange(12) % 2) == pytest.approx((0, 1 - low))


@pytest.mark.parametrize(("negatives", "positives", "shift"), [(6, 6, 2.0), (30, 10, 1.0), (20, 20, 0.0)])
def test_the_auc_s_interval_covers_the_truth(negatives, positives, shift):
    outcome, truth = np.repeat([0, 1], [negatives, positives]), stats.norm.cdf(shift / np.sqrt(2))
    scores = np.random.default_rng(0).normal(shift * outcome, size=(600, len(outcome)))
    aucs = (scores[:, negatives:, None] > scores[:, None, :negatives]).mean(axis=(1, 2))
    lows, highs = np.transpose([auc_interval(auc, outcome) for auc in aucs])
    assert 0.93 < np.mean((lows <= truth) & (truth <= highs)) < 0.995


def test_a_fold_does_not_learn_its_own_base_rate():
    sample = Sample(np.arange(27), (np.arange(27) < 13).astype(int), np.empty((27, 0)))
    folds = sample.folds(0)
    assert len({sample.outcome[folds == fold].mean() for fold in range(FOLDS)}) > 1
    predicted = cross_validate([np.zeros((27, 2))] * FOLDS, sample, folds)
    assert predicted[SCANS] == pytest.approx(13 / 27)


def test_the_bootstrap_has_the_auc_s_centre_and_spread_with_ties():
    rng = np.random.default_rng(0)
    outcome = np.arange(200) % 2
    scores = np.rint(rng.normal(outcome))
    aucs = bootstrap_aucs(np.arange(200), outcome, {"model": scores}, 0)["model"]
    slow = [roc_auc_score(outcome[rows], scores[rows]) for rows in rng.integers(200, size=(150, 200))]
    assert aucs.mean() == pytest.approx(roc_auc_score(outcome, scores), abs=0.003)
    assert aucs.std() == pytest.approx(np.std(slow), rel=0.15)
