"""``compare``."""

import argparse
from typing import Any

from ..options import Commands, add_command, add_scan_flags, number, setting
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    """Each destination is a keyword of the library's ``compare``."""
    command = add_command(commands, "compare", "measure the change between two visits of one patient", compare)
    command.epilog = "Without its own, each scan takes the baseline's offset and, if it carries none, spacing."
    add = command.add_argument
    add("baseline", metavar="BASELINE", help="the earlier inspiration: a DICOM folder or an image file")
    add("followup", metavar="FOLLOWUP", help="the later inspiration")
    for visit, prefix in (("baseline", ""), ("follow-up", "followup_")):
        add_scan_flags(command, visit, f"{prefix}{{}}".format)
        flag = f"--{prefix}expiration".replace("_", "-")
        add(flag, default=argparse.SUPPRESS, metavar="SCAN", help=f"{visit}: with both, gas trapping is compared")
        add_scan_flags(command, f"{visit} expiration", f"{prefix}expiration_{{}}".format)
    add("--steps", metavar="A,B", help="compare these steps' measures beside density (default: lobes and prm)")
    add("--mask-labels", metavar="CONVENTION", help="what a mask's labels mean, such as cip or 1=left,2=right")
    add("--model", action="append", default=[], dest="models", metavar="FILE", help="for a step that --steps names")
    add("--reference-volume", type=number, metavar="ML", help="the lung volume that PD15 is adjusted to")
    add("--set", action="append", type=setting, dest="options", metavar="NAME=VALUE", help="a setting of a step")
    add("--label", default="", metavar="TEXT", help="names the case in its report")
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")


def compare(out: str, overwrite: bool, options: list[tuple[str, str]] | None, **inputs: Any) -> None:
    from ...io.results import Results

    Results.check_destination(out, overwrite=overwrite)
    with progress_display() as progress:
        from ...study.comparison import comparing

        results = comparing.compare(**inputs, options=dict(options or ()), progress=progress)
    results.save(out, overwrite=overwrite)
    for finding in results.findings:
        print(f"Finding: {finding.message}")
    comparison = results.facts["comparison"]
    print(f"Verdict: {comparison['verdict']}.", *comparison["reasons"])
    print(f"Results are in {out}. Open report.html there.")
