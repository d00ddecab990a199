"""The step that writes the report."""

from importlib import import_module

from ...core.outputs import Outputs
from ...core.progress import Progress
from ...io.first_page import FIRST_PAGE
from ..context import Context
from ..staleness import Scope
from ..step import Step


def run(context: Context, progress: Progress) -> Outputs:
    from ...report.page import report_page  # matplotlib would slow the start of every worker
    from ...report.summary import build_first_page

    assert context.whole_run is not None
    first = build_first_page(context.whole_run, context.scan.hu)
    page = report_page(context.whole_run, first, context.scan.hu, progress)
    return Outputs(pages={"report": page}, arrays={FIRST_PAGE: first.to_arrays()})


def prepare(context: Context, progress: Progress) -> None:
    """Import matplotlib while a core is idle."""
    import_module("...report.page", __package__)


STEP = Step(
    name="report",
    title="Report",
    activity="Writing the report",
    run=run,
    prepare=prepare,
    cost=3,
    scope=Scope.WHOLE_RUN,
    needs=("lungs", "regions", "density"),
    optional=("vessels", "lobes", "pairing", "subtypes", "tissue", "motion", "prm", "phenotypes", "patterns"),
    settings=("label", "synthetic"),
)
