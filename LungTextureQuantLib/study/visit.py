"""The scans of one day, read and ready for analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..core.fingerprint import fingerprint
from ..core.progress import SILENT, Progress
from ..core.roles import INSPIRATION, Role
from ..core.scan import Scan
from ..io.masks import MaskLayer, load_mask
from ..io.record import InputFacts
from ..io.scan_input import ScanInput
from ..io.scans import load_scan


@dataclass(frozen=True, eq=False)
class Visit:
    """Scans and the user's masks, by role. A follow-up is another visit, and never a third role.

    Attributes:
        mask_labels: What the masks' labels mean, where the user has said.
    """

    scans: dict[Role, Scan]
    masks: dict[Role, list[MaskLayer]] = field(default_factory=dict)
    mask_labels: str | None = None

    @classmethod
    def read(
        cls, inputs: Mapping[Role, ScanInput], mask_labels: str | None = None, progress: Progress = SILENT
    ) -> "Visit":
        """Read each scan and its mask."""
        visit = cls({}, {}, mask_labels)
        for index, role in enumerate(inputs):
            part = progress.part(index / len(inputs), (index + 1) / len(inputs), f"Reading the {role}")
            part(0)
            visit.scans[role] = read_scan(inputs, role, part)
            if (mask := inputs[role].mask) is not None:
                visit.masks[role] = load_mask(mask, visit.scans[role], f"the {role} mask")
        return visit

    def limited_to(self, roles: tuple[Role, ...]) -> "Visit":
        masks = {role: mask for role, mask in self.masks.items() if role in roles}
        return replace(self, scans={role: self.scans[role] for role in roles}, masks=masks)


def read_scan(inputs: Mapping[Role, ScanInput], role: Role, progress: Progress = SILENT) -> Scan:
    """One of a visit's scans. It takes the inspiration's offset if it has none, and its spacing if it carries none."""
    own = inputs[role]
    return load_scan(
        own.source,
        role=role,
        series=own.series,
        spacing_mm=own.spacing,
        fallback_spacing_mm=inputs[INSPIRATION].spacing,
        hu_offset=hu_offset_of(inputs, role),
        progress=progress,
    )


def hu_offset_of(inputs: Mapping[Role, ScanInput], role: Role) -> float:
    own = inputs[role].hu_offset if role in inputs else None
    return float((inputs[INSPIRATION].hu_offset or 0) if own is None else own)


def input_facts(scan: Scan, has_mask: bool) -> InputFacts:
    grid = scan.stored_grid
    return InputFacts(
        size=list(grid.shape[::-1]),
        spacing_mm=grid.spacing_mm[::-1].round(5).tolist(),
        contiguous=bool(scan.is_contiguous),
        manufacturer=scan.acquisition.manufacturer,
        scanner=scan.acquisition.scanner,
        kernel=scan.acquisition.kernel,
        kvp=scan.acquisition.kvp,
        slice_thickness_mm=scan.acquisition.slice_thickness_mm,
        mask="given" if has_mask else "automatic",
        sha256=fingerprint(scan.hu),
    )
