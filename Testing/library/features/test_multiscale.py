import numpy as np
import pytest
from scipy import stats

from LungTextureQuantLib.features.multiscale import lattice_points, local_statistics

MECHANICS = ("jacobian", "strain_trace", "strain_variance")
SLOW = {"mean": np.mean, "median": np.median, "variance": np.var, "skewness": stats.skew, "kurtosis": stats.kurtosis}


@pytest.mark.parametrize("is_whole", [True, False])
def test_statistics_equal_a_slow_reference(is_whole):
    rng, spacing = np.random.default_rng(0), np.array([2.0, 0.8, 0.9])
    image = (rng.gamma(2, 40, (12, 30, 30)) - 1000).astype(np.float32)
    image = image.round() if is_whole else image
    lungs = rng.integers(0, 3, image.shape, np.uint8)
    points = lattice_points(lungs, spacing, 6)
    assert len(points) > 20
    for point, row in zip(points, local_statistics(image, lungs, points, spacing, 7.0, -950.0), strict=True):
        near = np.linalg.norm((np.moveaxis(np.indices(image.shape), 0, -1) - point) * spacing, axis=-1) <= 7
        own = image[near & (lungs == lungs[tuple(point)])].astype(float)
        expected = (
            own.mean(),
            np.median(own),
            own.var(),
            stats.skew(own),
            stats.kurtosis(own),
            100 * np.mean(own < -950),
        )
        assert row == pytest.approx(expected, rel=1e-6)


def test_a_constant_map_gives_no_nan():
    lungs = np.ones((5, 5, 5), np.uint8)
    row = local_statistics(np.full(lungs.shape, 0.7), lungs, np.array([[2, 2, 2]]), np.ones(3), 2.0, 0.0)[0]
    assert row == pytest.approx([0.7, 0.7, 0, 0, 0, 0])


def test_a_pair_s_27_columns_a_scale_equal_the_slow_reference(phantom, phantom_results):
    sampled, maps, scan = phantom_results.arrays["multiscale"], phantom_results.maps, phantom.inspiration
    sources = {name: maps[name].volume.resampled(scan.geometry) for name in MECHANICS}
    sources["inspiration"] = scan
    sources["expiration"] = maps["registered_expiration"].volume.resampled(scan.geometry, nearest=True)
    lungs = maps["lungs"].volume.array * maps["covered"].volume.array
    images = {name: volume.array[lungs > 0].astype(float) for name, volume in sources.items()}
    places, sides = scan.geometry.points_at(np.argwhere(lungs)), lungs[lungs > 0]
    for index in np.linspace(0, len(sampled["points"]) - 1, 5).astype(int):
        distances, expected = np.linalg.norm(places - sampled["points"][index], axis=1), {}
        for radius in (5, 10, 15):
            own = (distances <= radius + 1e-6) & (sides == sides[distances.argmin()])
            for name, image in images.items():
                expected |= {f"{name}_{key}_{radius}mm": statistic(image[own]) for key, statistic in SLOW.items()}
            expected[f"laa950_{radius}mm"] = 100 * np.mean(images["inspiration"][own] < -950)
            expected[f"laa856_{radius}mm"] = 100 * np.mean(images["expiration"][own] < -856)
        ours = dict(zip(sampled["names"].tolist(), sampled["features"][index].tolist(), strict=True))
        assert ours.keys() == expected.keys()
        for name, value in expected.items():
            is_standardised = "skewness" in name or "kurtosis" in name  # which magnifies the maps' float32 rounding
            assert ours[name] == pytest.approx(value, rel=1e-3, abs=1e-5 if is_standardised else 1e-6), name
