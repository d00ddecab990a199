"""The ``lungtexturequant`` command."""

import signal
import sys
from collections.abc import Sequence
from typing import Any

from ..core.errors import LungTextureQuantError
from .arguments import build_parser

DONE, BAD_INPUT, INTERRUPTED = 0, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = vars(build_parser().parse_args(arguments))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as Ctrl+C does
    try:
        _run(**options)
    except LungTextureQuantError as error:
        print(f"lungtexturequant: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("lungtexturequant: cancelled", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return DONE


def _run(command: str, out: str, overwrite: bool, **inputs: Any) -> None:
    from ..io.results import check_destination
    from .terminal import progress_display

    check_destination(out, overwrite=overwrite)
    with progress_display() as progress:
        from ..study.analysis import analyze
        from ..study.phantom import make_phantom

        if command == "demo":
            progress(0.0, "Generating the phantom")
            phantom = make_phantom()
            inputs = {"inspiration": phantom.inspiration, "expiration": phantom.expiration}
            inputs |= {"label": "synthetic phantom", "synthetic": True}
        results = analyze(**inputs, progress=progress)
    results.save(out, overwrite=overwrite)
    for finding in results.findings:
        print(f"Finding: {finding.message}")
    for step, reason in results.record["skipped"].items():
        print(f"No {step}: {reason}")
    print(f"Results are in {out}" + (". Open report.html there." if "report" in results.pages else ""))
