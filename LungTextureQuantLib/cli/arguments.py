"""The command line's grammar."""

import argparse
import math
from typing import Any

from ..core.version import VERSION

DATABASE_HELP = "the emphysema database of Sørensen, Shaker and de Bruijne"
SPACING_HELP = "voxel size in mm, for files that carry none"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lungtexturequant", description="Quantitative lung CT. For research; not a medical device."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_command(commands, "demo", "analyse a generated phantom pair")
    _add_analysis_inputs(_add_command(commands, "analyze", "analyse one subject's scans"))
    train = commands.add_parser("train", help="fit a model").add_subparsers(required=True, metavar="KIND")
    _add_training_inputs(_add_command(train, "train subtypes", "fit a subtype model", out="MODEL_FILE"))
    papers = commands.add_parser("reproduce", help="repeat a paper").add_subparsers(required=True, metavar="PAPER")
    paper = _add_command(papers, "reproduce emphysema", "repeat the IGMRF paper's experiments")
    paper.add_argument("database", metavar="DATABASE_DIR", help=DATABASE_HELP)
    return parser


def _add_command(group: Any, words: str, summary: str, out: str = "DIR") -> argparse.ArgumentParser:
    """``run`` names the function in ``commands``."""
    command = group.add_parser(words.split()[-1], help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    command.set_defaults(run=words.replace(" ", "_"))
    command.add_argument("--out", required=True, metavar=out, help="where to write")
    command.add_argument("--overwrite", action="store_true", help="replace what an earlier run wrote there")
    return command


def _add_training_inputs(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("database", nargs="?", metavar="DATABASE_DIR", help=DATABASE_HELP)
    add("--scan", action="append", default=[], dest="scans", metavar="SCAN", help="a scan of your own; may be repeated")
    add("--regions", action="append", default=[], metavar="FILE", help="its label map or Slicer segmentation")
    add("--names", type=_names, default={}, metavar="1=A,2=B", help="the class of each label of the label maps")
    add("--spacing", type=_spacing, metavar="X,Y,Z", help=SPACING_HELP)
    add("--method", choices=("ours", "paper"), default="ours", help="the paper's holds for one scanner only")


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
    add("--spacing", type=_spacing, metavar="X,Y,Z", help=SPACING_HELP)
    add("--hu-offset", type=_number, default=0.0, metavar="N", help="add this to every value, such as -1024")
    add("--expiration-spacing", type=_spacing, metavar="X,Y,Z", help="for the expiration alone")
    add("--expiration-hu-offset", type=_number, metavar="N", help="for the expiration alone")
    add("--model", action="append", default=[], dest="models", metavar="FILE", help="in place of a bundled model")
    add("--reference-volume", type=_number, metavar="ML", help="the lung volume that Perc15 is adjusted to")
    add("--label", default="", metavar="TEXT", help="names the case in its report")
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number")


def _names(text: str) -> dict[int, str]:
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(value.strip().isdecimal() and name.strip() for value, _, name in pairs):
        raise argparse.ArgumentTypeError("give a list such as 1=normal,2=centrilobular")
    return {int(value): name.strip() for value, _, name in pairs}


def _spacing(text: str) -> list[float]:
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError("give three numbers with decimal points, such as 0.78,0.78,1.25")
    return [_number(part) for part in text.split(",")]
