import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from LungTextureQuantLib.models.kernel_classifier import FunctionalKernelClassifier


def curves(count):
    """Three classes of noisy bumps that differ only in where the bump is."""
    rng = np.random.default_rng(count)
    labels = rng.integers(0, 3, count)
    bumps = np.exp(-(((np.linspace(0, 1, 30) - 0.3 - 0.2 * labels[:, None]) / 0.1) ** 2))
    return 100 + bumps + rng.normal(0, 0.3, bumps.shape), labels


def test_the_kernel_classifier_works_with_scikit_learns_cross_validation():
    features, labels = curves(300)
    assert cross_val_score(FunctionalKernelClassifier(3), features, np.array(list("abc"))[labels]).mean() > 0.97
    assert FunctionalKernelClassifier().fit(features, labels).predict_proba(features).sum(axis=1) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_kernel_classifier_passes_scikit_learns_checks():
    assert len(check_estimator(FunctionalKernelClassifier())) > 40
