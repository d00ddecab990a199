"""The step that samples multi-scale features."""

from collections.abc import Sequence

import numpy as np

from ...core.outputs import Outputs
from ...core.progress import Progress
from ...features.density import EMPHYSEMA_BELOW_HU, TRAPPING_BELOW_HU
from ...features.multiscale import lattice_points, multiscale_features
from ..context import Context
from ..option import Option
from ..step import Step

PITCH = Option("multiscale_pitch_mm", "Pitch (mm)", 10.0, (3.0, 50.0), help="The distance between sample points.")
RADII = Option("multiscale_radii_mm", "Radii (mm)", "5,10,15", (2.0, 40.0), help="Of the balls around each point.")
LOW_ATTENUATION = {"inspiration": ("laa950", EMPHYSEMA_BELOW_HU), "expiration": ("laa856", TRAPPING_BELOW_HU)}


def run(context: Context, progress: Progress) -> Outputs:
    paired = bool(context.outputs_of("motion").maps)
    radii_mm = radii_of(context.setting(RADII.name))
    sampled = sampled_features(context, paired, radii_mm, context.setting(PITCH.name), progress)
    return Outputs(arrays={"multiscale": sampled})


def radii_of(setting: str) -> tuple[float, ...]:
    return tuple(map(float, setting.split(",")))


def sampled_lungs(context: Context, paired: bool) -> np.ndarray:
    """The box's lung labels: for a pair, where both scans show the lung."""
    lungs = context.in_box("lungs", "lungs")
    return lungs * context.in_box("motion", "covered") if paired else np.ascontiguousarray(lungs)


def sampled_features(
    context: Context, paired: bool, radii_mm: Sequence[float], pitch_mm: float, progress: Progress
) -> dict[str, np.ndarray]:
    """The arrays of ``multiscale.npz``."""
    lungs = context.hu.with_array(sampled_lungs(context, paired))
    maps = {"inspiration": context.hu}
    if paired:
        earlier = context.outputs_of("motion").maps
        maps = {name: earlier[name].volume for name in ("jacobian", "strain_trace", "strain_variance")} | maps
        maps["expiration"] = earlier["registered_expiration"].volume
    points = lattice_points(lungs.array, context.spacing_mm, pitch_mm)
    features, names = multiscale_features(maps, LOW_ATTENUATION, lungs, points, context.spacing_mm, radii_mm, progress)
    return {"features": features, "names": np.array(names), "points": lungs.geometry.points_at(points)}


STEP = Step(
    name="multiscale",
    title="Multi-scale features",
    activity="Sampling multi-scale features",
    run=run,
    cost=4,
    needs=("lungs",),
    optional=("motion",),
    prefers=("motion",),
    options=(RADII, PITCH),
)
