import numpy as np
import pytest
from scipy import stats

from LungTextureQuantLib.features.density import densitometry


def values_of(hu, voxel_ml=0.001):
    return densitometry(hu, voxel_ml)


@pytest.mark.parametrize("kind", [np.int16, np.float32])
@pytest.mark.parametrize("size", [7, 50_001])
def test_statistics_equal_those_of_numpy_and_scipy(kind, size):
    hu = (-1000 + np.random.default_rng(0).gamma(1.5, 130, size)).astype(kind)
    exact = hu.astype(float)
    expected = {"mean_hu": exact.mean(), "sd_hu": exact.std(), "skewness": stats.skew(exact, bias=False)}
    expected["kurtosis"] = stats.kurtosis(exact, bias=False)
    expected |= {f"perc{percent}": np.percentile(exact, percent) for percent in (10, 15)}
    measured = values_of(hu)
    assert {name: measured[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_thresholds_are_strict():
    measured = values_of(np.array([-951, -950, -925, -910, -856, -700, -600, -500, -250, -249], np.int16))
    shares = {name: value for name, value in measured.items() if name[1:3] == "aa"}
    assert shares == {
        **{"laa950": 10, "laa925": 20, "laa910": 30, "laa856": 40},
        **{"haa700": 40, "haa600": 30, "haa500": 20, "haa250": 10, "haa600_250": 10},
    }


@pytest.mark.parametrize(
    ("hu", "grams"), [(-1024, 1.21), (-1000, 1.21), (-549, 465.605), (0, 1018), (50, 1061.45), (500, 1313)]
)
def test_the_mass_of_a_uniform_litre(hu, grams):
    measured = values_of(np.full(1000, hu, np.int16), voxel_ml=1)
    assert measured["mass"] == pytest.approx(grams)
    assert "skewness" not in measured
