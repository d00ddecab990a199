"""What the commands' grammars share."""

import argparse
import math
from collections.abc import Callable
from typing import Any

from ..io.scan_input import SCAN_FIELDS, InputKind

Commands = Any
"""What ``add_subparsers`` returns, which has no public type."""
DATABASE_HELP = "the emphysema database of Sørensen, Shaker and de Bruijne"
SPACING_HELP = "voxel size in mm, for files that carry none"


def add_command(
    group: Commands, name: str, summary: str, run: Callable[..., int | None], out: str = "DIR", overwrite: bool = True
) -> argparse.ArgumentParser:
    """``run`` takes the destinations of the command's options, and may return an exit status."""
    command = group.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    command.set_defaults(run=run)
    command.add_argument("--out", required=True, metavar=out, help="where to write")
    if overwrite:
        command.add_argument("--overwrite", action="store_true", help="replace an earlier run; edited files are kept")
    return command


def add_scan_flags(command: argparse.ArgumentParser, scan: str, keyword_of: Callable[[str], str]) -> None:
    """A flag for each field of ``ScanInput`` but its source. ``keyword_of`` gives a field's keyword for this scan."""
    parsers: dict[InputKind, Callable[[str], object]] = {InputKind.SPACING: spacing, InputKind.NUMBER: number}
    for name, about in SCAN_FIELDS.items():
        if name != "source":
            command.add_argument(
                f"--{keyword_of(name).replace('_', '-')}",
                type=parsers.get(about["kind"], str),
                default=argparse.SUPPRESS,
                metavar=about["kind"].value,
                help=f"{scan}: {about['description']}",
            )


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number")


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give a name and its value, such as multiscale_pitch_mm=8")
    return name.strip(), value


def spacing(text: str) -> list[float]:
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError("give three numbers with decimal points, such as 0.78,0.78,1.25")
    return [number(part) for part in text.split(",")]
