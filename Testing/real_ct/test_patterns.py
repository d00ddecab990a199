"""An autoencoder that is trained briefly on the two shared scans."""

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cohort.finished_batch import FinishedCase
from LungTextureQuantLib.models.patterns import PatternModel
from LungTextureQuantLib.training.pattern_cases import case_channels
from LungTextureQuantLib.training.patterns import train_patterns
from LungTextureQuantLib.training.region_store import sample_regions
from Testing.support.data import shared

pytestmark = pytest.mark.real_ct
CLUSTERS = 16


def test_clusters_stay_in_use_and_the_darkest_lie_in_the_emphysema(common_steps, tmp_path):
    pytest.importorskip("torch")
    cases = []
    for name in ("emphysema.nii.gz", "near-normal-dicom"):
        ltq.analyze(shared(f"data/{name}"), steps="lungs", cache=common_steps).save(tmp_path / name)
        cases.append(FinishedCase(name, "", name, tmp_path / name, {"inspiration": shared(f"data/{name}")}))
    store = sample_regions(cases, False, tmp_path / "scratch", per_scan=800)
    model = PatternModel(train_patterns(store, CLUSTERS, iterations=200).model)
    sick, normal = (model.apply(case_channels(case, with_jacobian=False)) for case in cases)
    assert np.mean((sick.histogram + normal.histogram) / 2 >= 100 / CLUSTERS / 10) >= 0.75

    heights, is_dark = sick.centres_mm[:, 2], sick.clusters <= 2
    low, high = np.quantile(heights, (1 / 3, 2 / 3))
    assert is_dark[heights > high].mean() > max(0.25, 3 * is_dark[heights < low].mean())
    assert sick.histogram[:2].sum() > 10 * normal.histogram[:2].sum()
