"""What a step is, and what it can see while it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..anatomy.calibration import Calibration
from ..anatomy.coarse_scan import filter_spacing
from ..anatomy.regions import Regions
from ..anatomy.user_mask import with_vessels
from ..core.geometry import Box, bounding_box
from ..core.outputs import Outputs
from ..core.progress import Progress
from ..core.scan import INSPIRATION, Scan
from ..core.volume import Volume
from ..io.results import Results
from ..models.model_file import ModelFile
from .option import Option
from .subject import Subject, named_for

MARGIN_MM = 8.0


@dataclass(eq=False)
class Context:
    """The subject and the results so far. Steps pass things on through the results alone, on upright grids."""

    subject: Subject
    results: Results

    @property
    def scan(self) -> Scan:
        return self.subject.scans[INSPIRATION]

    @property
    def spacing_mm(self) -> np.ndarray:
        return filter_spacing(self.scan)

    @cached_property
    def box(self) -> Box:
        """Around the inspiration's lungs. Steps work within it, and the runner sets their label maps into the scan."""
        return bounding_box(self.results.maps["lungs"].volume.array, np.floor(MARGIN_MM / self.spacing_mm))

    @cached_property
    def hu(self) -> Volume:
        return self.scan.hu.cropped(self.box)

    @cached_property
    def lung(self) -> np.ndarray:
        return self.in_box("lungs") > 0

    @cached_property
    def lung_with_vessels(self) -> np.ndarray:
        """What texture is measured in. The automatic mask holds its vessels already."""
        return with_vessels(self.in_box("lungs"), self.spacing_mm) if INSPIRATION in self.subject.masks else self.lung

    @cached_property
    def regions(self) -> Regions:
        return self.regions_of(INSPIRATION).cropped(self.box)

    def option(self, name: str) -> Any:
        """The value of an option that the running step declares."""
        return self.subject.options[name]

    def in_box(self, name: str) -> np.ndarray:
        """The box's part of a label map."""
        return self.results.maps[name].volume.around(self.scan.hu.geometry.cropped(self.box)).array

    def regions_of(self, role: str) -> Regions:
        zones, lobes = (
            self.results.maps[named_for(role, "regions")].volume,
            self.results.maps.get(named_for(role, "lobes")),
        )
        return Regions(zones, lobes.volume if lobes else zones.with_array(np.zeros(zones.array.shape, np.uint8)))

    def calibrated_hu(self) -> Volume:
        """The box's HU with air at -1000. It is not kept, as it would add to the peak memory of later steps."""
        return self.hu.with_array(Calibration(**self.results.facts["calibration"]).applied(self.hu.array))


@dataclass(frozen=True)
class Step:
    """One step, declared once for every way of running the program.

    Attributes:
        activity: What progress says while it runs.
        cost: Its rough share of the time, for progress.
        needs: Steps that it brings in, and is skipped without.
        prefers: Steps that it brings in when there is an expiration, and can do without.
        uses: Steps whose outputs it takes if they ran.
        needs_pair: Whether it needs an expiration, and contiguous slices in both scans.
        needs_volume: Whether it needs contiguous slices in the inspiration.
        needs_slices: Whether it needs a single slice, or spaced ones.
        settings: The subject's choices, beyond its scans and this step's model and options, that its outputs depend on.
        options: What users can set. Their values are part of the step's fingerprint.
        methods: Those of the model files that it applies, whose kind is its name. Without a model it does not run.
        for_model: Checks a model, and gives the step with the needs that it has under that model.
    """

    name: str
    activity: str
    run: Callable[[Context, Progress], Outputs]
    cost: float
    needs: tuple[str, ...] = ("lungs",)
    prefers: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    needs_pair: bool = False
    needs_volume: bool = False
    needs_slices: bool = False
    settings: Callable[[Subject], object] = lambda subject: None
    options: tuple[Option, ...] = ()
    methods: tuple[str, ...] = ()
    for_model: Callable[[ModelFile], "Step"] | None = None


class StepFailed(Exception):
    """Raised by a step whose outputs would look plausible and be wrong. The analysis goes on without it."""
