"""``analyze`` and ``demo``."""

from typing import Any

from ...core.roles import Role
from ..options import Commands, add_command, add_scan_flags, number, setting
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    """Each destination is a parameter of the library's ``analyze``."""
    add_command(commands, "demo", "analyse a generated phantom pair", demo)
    command = add_command(commands, "analyze", "analyse one subject's scans", analyze)
    command.epilog = "Without its own, the expiration takes the inspiration's offset and, if it carries none, spacing."
    add = command.add_argument
    add("inspiration", metavar="INSPIRATION", help="a DICOM folder or an image file")
    add("--expiration", metavar="SCAN", help="adds motion and gas trapping")
    add("--steps", metavar="A,B", help="only these steps and those that they need (default: all that can run)")
    for role in Role:
        add_scan_flags(command, role, role.prefixed)
    add("--mask-labels", metavar="CONVENTION", help="what a mask's labels mean, such as cip or 1=left,2=right")
    add("--model", action="append", default=[], dest="models", metavar="FILE", help="your own, or a cohort's")
    add("--reference-volume", type=number, metavar="ML", help="the lung volume that PD15 is adjusted to")
    add("--set", action="append", type=setting, dest="options", metavar="NAME=VALUE", help="a setting of a step")
    add("--label", default="", metavar="TEXT", help="names the case in its report")
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")


def demo(out: str, overwrite: bool) -> None:
    from ...io.results import Results
    from ...study.phantom import make_phantom

    Results.check_destination(out, overwrite=overwrite)
    phantom = make_phantom()
    scans = {"inspiration": phantom.inspiration, "expiration": phantom.expiration}
    analyze(out, overwrite, None, **scans, label="synthetic phantom", synthetic=True)


def analyze(out: str, overwrite: bool, options: list[tuple[str, str]] | None, **inputs: Any) -> None:
    from ...io.results import Results

    Results.check_destination(out, overwrite=overwrite)
    with progress_display() as progress:
        from ...study import analysis

        results = analysis.analyze(**inputs, options=dict(options or ()), progress=progress)
    results.save(out, overwrite=overwrite)
    for finding in results.findings:
        print(f"Finding: {finding.message}")
    for step, reason in results.record["skipped"].items():
        print(f"No {step}: {reason}")
    print(f"Results are in {out}" + (". Open report.html there." if "report" in results.pages else ""))
