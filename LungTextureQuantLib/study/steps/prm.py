"""The step that maps gas trapping."""

from ...core.outputs import LabelClass, Map, Outputs
from ...core.progress import Progress
from ...features import prm
from ..measures import class_shares
from ..step import Context, Step

CLASSES = (
    LabelClass(prm.NORMAL, "normal", "Normal", "#009e73"),
    LabelClass(prm.FSAD, "fsad", "Gas trapping (fSAD)", "#f0e442"),
    LabelClass(prm.EMPHYSEMA, "emphysema", "Emphysema", "#d55e00"),
    LabelClass(prm.UNCATEGORISED, "uncategorised", "Uncategorised", "#56b4e9"),
    LabelClass(prm.DENSE, "other", "Other (dense)", "#bbbbbb"),
)


def run(context: Context, progress: Progress) -> Outputs:
    covered = context.in_box("covered") > 0
    scans = (context.hu, context.results.maps["registered_expiration"].volume)
    inspiration, expiration = (prm.denoised(scan.array, covered, context.spacing_mm) for scan in scans)
    labels = prm.prm_classes(inspiration, expiration, covered)
    return Outputs(
        maps={"prm": Map(context.on_scan_grid(labels), "Gas trapping (PRM)", CLASSES, overlay=True)},
        measures=class_shares(context.regions.within(covered), labels, "prm", CLASSES),
    )


STEP = Step("prm", "Mapping gas trapping", run, cost=2, needs=("lungs", "motion"), needs_pair=True)
