"""The command line's grammar."""

import argparse
import math

from ..core.version import VERSION


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lungtexturequant", description="Quantitative lung CT. For research; not a medical device."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_inputs in (
        ("demo", "analyse a generated phantom pair", None),
        ("analyze", "analyse one subject's scans", _add_analysis_inputs),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.add_argument("--out", required=True, metavar="DIR", help="the results folder to make")
        command.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
        if add_inputs:
            add_inputs(command)
    return parser


def _add_analysis_inputs(command: argparse.ArgumentParser) -> None:
    """Each destination is a parameter of ``analyze``."""
    add = command.add_argument
    add("inspiration", metavar="INSPIRATION", help="a DICOM folder or an image file")
    add("--expiration", metavar="SCAN", help="adds motion and gas trapping")
    add("--steps", metavar="A,B", help="only these steps and those that they need (default: all that can run)")
    add("--mask", metavar="FILE", help="a lung or lobe mask, in place of the automatic one")
    add("--expiration-mask", metavar="FILE", help="the same for the expiration")
    add("--mask-labels", metavar="CONVENTION", help="what a mask's labels mean, such as cip or 1=left,2=right")
    add("--series", metavar="UID", help="the series to take from a DICOM folder that holds several")
    add("--expiration-series", metavar="UID", help="the same for the expiration")
    add("--spacing", type=_spacing, metavar="X,Y,Z", help="voxel size in mm, for files that carry none")
    add("--hu-offset", type=_number, default=0.0, metavar="N", help="add this to every value, such as -1024")
    add("--model", action="append", default=[], dest="models", metavar="FILE", help="in place of a bundled model")
    add("--label", default="", metavar="TEXT", help="names the case in its report")
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number")


def _spacing(text: str) -> list[float]:
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError("give three numbers with decimal points, such as 0.78,0.78,1.25")
    return [_number(part) for part in text.split(",")]
