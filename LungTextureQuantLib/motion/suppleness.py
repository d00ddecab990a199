"""Letting each pair decide how supple its field is.

A stiff field misses real local motion, and a supple one turns noise into false Jacobians. So the field is loosened
step by step, for as long as that improves the match in cubes of lung that the fit does not see.
"""

from dataclasses import replace

import numpy as np

from ..core.filters import binary_erosion
from ..core.progress import Progress
from .refinement import Level, Stage, difference, match_images
from .spline import Spline

LADDER = (
    (10.0, Stage(bending=60.0, mass=0.5, iterations=12)),
    (10.0, Stage(bending=15.0, mass=0.5, iterations=8)),
    (10.0, Stage(bending=4.0, mass=0.5, iterations=8)),
    (5.0, Stage(bending=4.0, mass=0.5, iterations=10)),
)
"""Millimetres between knots, and the stage."""
WORTHWHILE_GAIN = 0.025
CUBE = 5
LAST_ITERATIONS = 7


def refined_while_it_helps(level: Level, half: Spline, progress: Progress) -> Spline:
    lungs = level.lungs_midway(half, 0.7)
    z, y, x = np.ix_(*(np.arange(size) // CUBE for size in lungs.shape))
    unseen = (z + 2 * y + 4 * x) % 7 == 0
    judged = unseen & binary_erosion(lungs, level.voxel_mm, 6.0)
    least, chosen = np.inf, LADDER[0][1]
    for rung, (knot_mm, stage) in enumerate(LADDER):
        start = half.subdivided(level.extent_mm) if knot_mm < half.knot_mm else half
        part = progress.part(rung / (len(LADDER) + 1), (rung + 1) / (len(LADDER) + 1))
        candidate = match_images(level, start, level.textures, lungs & ~unseen, stage, part)
        samples = candidate.samples(judged, level.voxel_mm)
        loss, _ = difference(level.textures, samples, level.voxel_mm)(candidate.at(samples))
        if loss >= (1 - WORTHWHILE_GAIN) * least:
            break
        half, least, chosen = candidate, loss, stage
    last, part = replace(chosen, iterations=LAST_ITERATIONS), progress.part(len(LADDER) / (len(LADDER) + 1), 1)
    return match_images(level, half, level.textures, lungs, last, part)
