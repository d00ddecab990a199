import numpy as np
import pytest

from LungTextureQuantLib.study.steps.prm import _uncertain_air

CUTS_HU = (-960.0, -880.0)


def messages(softened, inspiration_hu, expiration_hu, voxels):
    """For lungs of 100 voxels, of which so many have these densities, and the rest are far from both thresholds."""
    widths_mm = {role: float(role == softened) for role in ("inspiration", "expiration")}
    is_given = np.arange(100) < voxels
    scans = np.where(is_given, inspiration_hu, -850.0), np.where(is_given, expiration_hu, -700.0)
    return [finding.message for finding in _uncertain_air(widths_mm, *scans, CUTS_HU)]


@pytest.mark.parametrize(
    ("softened", "other", "densities_hu"),
    [("inspiration", "expiration", (-955, -930)), ("expiration", "inspiration", (-900, -885))],
)
def test_lung_near_the_softened_scans_threshold_makes_the_air_fractions_uncertain(softened, other, densities_hu):
    (message,) = messages(softened, *densities_hu, voxels=7)
    assert "about 7 points" in message
    assert not messages(softened, *densities_hu, voxels=1)
    assert not messages(other, *densities_hu, voxels=7)
    assert not messages(None, *densities_hu, voxels=7)
