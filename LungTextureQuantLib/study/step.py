"""What a step is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.outputs import Outputs
from ..core.progress import Progress
from ..models.model_file import ModelFile
from .staleness import StepOutline

if TYPE_CHECKING:
    from .context import Context


@dataclass(frozen=True, kw_only=True)
class Step(StepOutline):
    """One step, declared once for every way of running the program.

    Attributes:
        activity: What progress says while it runs.
        run: Gives outputs under their plain names. Label maps are upright, and cover the scan or a box in it.
        prepare: Does the part of the work that needs only the lungs, and whose result the context or Python keeps. It
            may go ahead while the step waits for others, or may never be called.
        cost: Its rough share of the time for one scan, for progress.
        prefers: Those of its optional steps that it brings in, where the scans allow them.
        needs_volume: Whether it needs contiguous slices in all its scans.
        needs_slices: Whether it needs a single slice, or spaced ones.
        for_model: Checks a model, and gives the step with the needs that it has under that model.
    """

    activity: str
    run: Callable[["Context", Progress], Outputs]
    prepare: Callable[["Context", Progress], object] | None = None
    cost: float = 1.0
    prefers: tuple[str, ...] = ()
    needs_volume: bool = False
    needs_slices: bool = False
    for_model: Callable[[ModelFile], "Step"] | None = None


class StepFailed(Exception):
    """Raised by a step whose outputs would look plausible and be wrong. The analysis goes on without it."""


class StepSkipped(Exception):
    """Raised by a step that finds it does not apply. Its reason is recorded, and is no quality finding."""
