"""``train``."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import LungTextureQuantError
from ..options import DATABASE_HELP, SPACING_HELP, Commands, add_command, number, spacing
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    kinds = commands.add_parser("train", help="fit a model").add_subparsers(required=True, metavar="KIND")
    _add_kind(kinds, "subtypes", "ours").add_argument("database", nargs="?", metavar="DATABASE_DIR", help=DATABASE_HELP)
    _add_kind(kinds, "tissue", "hierarchy")
    _add_patterns(kinds)


def _add_patterns(kinds: Commands) -> None:
    command = add_command(kinds, "patterns", "learn a cohort's own tissue patterns", train_patterns, out="MODEL_FILE")
    command.epilog = "If the training is stopped, the same command carries on."
    add = partial(command.add_argument, default=argparse.SUPPRESS)  # the defaults are those of train_on_batch
    add("batch", metavar="BATCH_DIR", help="the --out of a finished batch")
    add("--clusters", type=int, required=True, metavar="N", help="how many patterns to tell apart; the paper took 80")
    add(
        "--channels", metavar="CHOICE", help="intensity, or both for the Jacobian too; by default what most cases allow"
    )
    add(
        "--hold-out",
        type=number,
        metavar="SHARE",
        help="of the subjects, not to be seen; by default some of a large batch",
    )
    add("--iterations", type=int, metavar="N", help="the length of the training, in batches of regions")
    add("--regions", type=int, metavar="N", help="how many to cut from each scan")
    add("--seed", type=int, metavar="N", help="of the held-out subjects, the regions and the training")


def _add_kind(kinds: Commands, kind: str, method: str) -> argparse.ArgumentParser:
    command = add_command(kinds, kind, f"fit a model for the {kind} step", train, out="MODEL_FILE")
    command.set_defaults(kind=kind)
    add = command.add_argument
    add("--scan", action="append", default=[], dest="scans", metavar="SCAN", help="a scan of your own; may be repeated")
    add("--regions", action="append", default=[], metavar="FILE", help="its label map or Slicer segmentation")
    add("--mask", action="append", dest="masks", metavar="FILE", help="its lung mask, in place of the automatic one")
    add("--names", type=_names, default={}, metavar="1=A,2=B", help="the class of each label of the label maps")
    add("--spacing", type=spacing, metavar="X,Y,Z", help=SPACING_HELP)
    add("--accept", action="append", default=[], metavar="CHECK", help="overrule one plausibility check")
    add("--method", choices=(method, "paper"), default=method, help="the paper's holds for one scanner only")
    return command


def _names(text: str) -> dict[int, str]:
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(value.strip().isdecimal() and name.strip() for value, _, name in pairs):
        raise argparse.ArgumentTypeError("give a list such as 1=normal,2=centrilobular")
    return {int(value): name.strip() for value, _, name in pairs}


def train(kind: str, out: str, overwrite: bool, method: str, database: str | None = None, **inputs: Any) -> None:
    from ...io.emphysema_database import read_database
    from ...training.examples import Trained
    from ...training.from_regions import train_model
    from ...training.subtypes import database_examples, train_subtypes

    Trained.check_destination(out, overwrite=overwrite)
    name = Path(out).stem
    if database is not None and inputs["scans"]:
        raise LungTextureQuantError("Give either the database's folder or scans of your own.")
    with progress_display() as progress:
        if database is None:
            trained = train_model(kind, **inputs, method=method, name=name, progress=progress)
        else:
            trained = train_subtypes(database_examples(read_database(database), method), method, name)
    trained.save(out)
    _print_ending(trained.model.provenance, out)


def train_patterns(out: str, **options: Any) -> None:
    from ...report.figures import group_by_reason
    from ...training.patterns import train_on_batch
    from ...training.training_folder import folder_for

    try:
        with progress_display() as progress:
            trained, unseen = train_on_batch(out=out, progress=progress, **options)
    finally:
        if os.path.isdir(scratch := folder_for(out)):  # noqa: PTH112, as it must not raise
            print(f"Regions of the patients' lungs stay in {scratch}, to carry on from.", file=sys.stderr)
    for reason, titles in group_by_reason(unseen.items()).items():
        print(f"Not trained on ({reason}): {'; '.join(titles)}")
    _print_ending(trained.model.provenance, out)


def _print_ending(provenance: str, out: str) -> None:
    print(f"{provenance}\nThe model is in {out}, and its report in {out}.html. Apply it with --model.")
