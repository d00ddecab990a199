"""Quantitative lung CT. Start at ``analyze``."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import Cancelled, LungTextureQuantError
from .core.version import VERSION as __version__

if TYPE_CHECKING:
    from .cohort.batch import run_batch as run_batch
    from .cohort.table_draft import draft_cohort_table as draft_cohort_table
    from .core.geometry import Geometry as Geometry
    from .core.volume import Volume as Volume
    from .io.export import export_results as export_results
    from .io.results import Results as Results
    from .io.scan_input import ScanInput as ScanInput
    from .research.factors.analysis import analyze_factors as analyze_factors
    from .research.phenotypes.analysis import find_phenotypes as find_phenotypes
    from .study.analysis import analyze as analyze
    from .study.comparison.comparing import compare as compare
    from .study.registering import register as register
    from .study.step_cache import StepCache as StepCache
    from .training.from_regions import train_model as train_model
    from .training.patterns import train_on_batch as train_on_batch

_HOMES = {
    "Geometry": "core.geometry",
    "Results": "io.results",
    "ScanInput": "io.scan_input",
    "StepCache": "study.step_cache",
    "Volume": "core.volume",
    "analyze": "study.analysis",
    "analyze_factors": "research.factors.analysis",
    "compare": "study.comparison.comparing",
    "draft_cohort_table": "cohort.table_draft",
    "export_results": "io.export",
    "find_phenotypes": "research.phenotypes.analysis",
    "register": "study.registering",
    "run_batch": "cohort.batch",
    "train_model": "training.from_regions",
    "train_on_batch": "training.patterns",
}
__all__ = ["Cancelled", "LungTextureQuantError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    """Import the heavy parts on first use, so that ``--help`` and Slicer's module list need not wait for them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
