"""The step that asks whether the lungs of two scans can be an inspiration and an expiration, and compares them."""

import numpy as np

from ...core.outputs import Measure, Outputs
from ...core.progress import Progress
from ...core.roles import Role
from ...features.density import paired_densitometry
from ..context import Context
from ..measures import measure_row
from ..pair_checks import ScannedLungs, check_lungs
from ..quality import INCOMPLETE
from ..staleness import Scope
from ..step import Step


def run(context: Context, progress: Progress) -> Outputs:
    inhaled, exhaled = (_scanned_lungs(context, role) for role in context.visit.scans)
    return Outputs(findings=list(check_lungs(inhaled, exhaled, context.accept)), measures=_compare_density(context))


def _compare_density(context: Context) -> list[Measure]:
    """Only where both scans show two whole lungs, since different parts of a lung differ in density."""
    scans = []
    for role, scan in context.visit.scans.items():
        lungs = context.outputs_of("lungs", role)
        if not scan.is_contiguous or set(lungs.facts["coverage"]) & INCOMPLETE:
            return []
        scans.append(scan.hu.array[lungs.maps["lungs"].volume.array > 0])
    return [measure_row("lungs", name, value) for name, value in paired_densitometry(*scans).items()]


def _scanned_lungs(context: Context, role: Role) -> ScannedLungs:
    lungs, hu = context.outputs_of("lungs", role), context.visit.scans[role].hu
    values = hu.array[lungs.maps["lungs"].volume.array > 0]
    return ScannedLungs(len(values) * hu.geometry.voxel_ml, float(np.median(values)), set(lungs.facts["coverage"]))


STEP = Step(
    name="pairing",
    title="Checks of the pair",
    activity="Comparing the two scans",
    run=run,
    cost=0.2,
    scope=Scope.PAIR,
    needs=("lungs",),
    runs_always=True,
)
