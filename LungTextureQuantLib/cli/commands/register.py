"""``register``."""

from typing import Any

from ..options import SPACING_HELP, Commands, add_command, number, spacing
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    """Each destination is a parameter of the library's ``register``."""
    add = add_command(commands, "register", "register two scans of the same lungs", register).add_argument
    for role in ("fixed", "moving"):
        add(role, metavar=role.upper(), help="a DICOM folder or zip file, or an image file")
        add(f"--{role}-mask", metavar="FILE", help="its lung mask, in place of the automatic one")
        add(f"--{role}-series", metavar="UID", help="the series to take from a DICOM folder that holds several")
        add(f"--{role}-spacing", type=spacing, metavar="X,Y,Z", help=SPACING_HELP)
        add(f"--{role}-hu-offset", type=number, default=0.0, metavar="N", help="add this to every value, such as -1024")
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")


def register(out: str, overwrite: bool, **inputs: Any) -> None:
    from ...io.results import Results
    from ...study import registering

    Results.check_destination(out, overwrite=overwrite)
    with progress_display() as progress:
        results = registering.register(**inputs, progress=progress)
    results.save(out, overwrite=overwrite)
    for finding in results.findings:
        print(f"Finding: {finding.message}")
    print(f"The registration is {results.facts['registration']['verdict']}. Results are in {out}")
