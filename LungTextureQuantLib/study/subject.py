"""Everything that one analysis starts from."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ..core.fingerprint import fingerprint
from ..core.scan import INSPIRATION, Scan
from ..io.masks import MaskLayer
from ..models.model_file import ModelFile
from .option import OptionValue

REFERENCE_VOLUME_ML = 5500.0


@dataclass(frozen=True, eq=False)
class Subject:
    """Scans and masks by role, models by the step that applies them, and the user's choices."""

    scans: dict[str, Scan]
    masks: dict[str, list[MaskLayer]] = field(default_factory=dict)
    models: dict[str, ModelFile] = field(default_factory=dict)
    mask_labels: str | None = None
    accept: tuple[str, ...] = ()
    label: str = ""
    synthetic: bool = False
    reference_volume_ml: float | None = None
    options: dict[str, OptionValue] = field(default_factory=dict)


def named_for(role: str, name: str) -> str:
    """The inspiration's maps have plain names, and the expiration's carry its own."""
    return name if role == INSPIRATION else f"{role}_{name}"


def input_facts(scan: Scan, has_mask: bool) -> dict[str, Any]:
    grid = scan.stored_grid
    return {
        "size": list(grid.shape[::-1]),
        "spacing_mm": grid.spacing_mm[::-1].round(5).tolist(),
        "contiguous": bool(scan.is_contiguous),
        **asdict(scan.acquisition),
        "mask": "given" if has_mask else "automatic",
        "sha256": fingerprint(scan.hu),
    }
