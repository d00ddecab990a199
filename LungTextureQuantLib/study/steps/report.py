"""The step that writes the report."""

from ...core.outputs import Outputs
from ...core.progress import Progress
from ..context import Context
from ..staleness import Scope
from ..step import Step


def run(context: Context, progress: Progress) -> Outputs:
    from ...report.page import report_page  # matplotlib would slow the start of every worker

    assert context.whole_run is not None
    return Outputs(pages={"report": report_page(context.whole_run, context.scan.hu, progress)})


STEP = Step(
    name="report",
    title="Report",
    activity="Writing the report",
    run=run,
    cost=3,
    scope=Scope.WHOLE_RUN,
    needs=("lungs", "regions", "density"),
    optional=("vessels", "lobes", "subtypes", "tissue", "motion", "prm", "phenotypes", "patterns"),
    settings=("label", "synthetic"),
)
