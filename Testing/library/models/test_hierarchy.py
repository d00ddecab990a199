import numpy as np

from LungTextureQuantLib.models.hierarchy import classify_hierarchically, level_features
from LungTextureQuantLib.models.kernel_classifier import FunctionalKernelClassifier


def windows(seed):
    """The smallest window tells class 0 from the others, and only the larger one tells those two apart."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, 600)
    return [5 + truth[:, None, None] + rng.normal(0, 0.1, (600, 3, 2)) for truth in (labels > 0, labels)], labels


def test_a_window_grows_only_where_the_class_is_unclear():
    (smallest, larger), labels = windows(0)
    fitted = [FunctionalKernelClassifier().fit(level_features(smallest, own), labels) for own in (None, larger)]
    (smallest, larger), labels = windows(1)
    classifiers = [classifier.parameters_ for classifier in fitted]
    posteriors, levels = classify_hierarchically(classifiers, smallest, lambda _, some: larger[some])
    assert not levels[labels == 0].any()
    assert levels[labels > 0].mean() > 0.95
    assert np.mean(posteriors.argmax(axis=1) == labels) > 0.97
    clear = smallest[labels == 0]
    assert not classify_hierarchically(classifiers, clear, lambda _, some: larger[some])[1].any()
