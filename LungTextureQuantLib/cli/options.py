"""What the commands' grammars share."""

import argparse
import math
from collections.abc import Callable
from typing import Any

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
