"""``cohort``: research across the subjects of a batch."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ..options import Commands, add_command, number
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    group = commands.add_parser("cohort", help="relate a batch to a clinical table")
    analyses = group.add_subparsers(required=True, metavar="ANALYSIS")
    _add_phenotypes(analyses)
    _add_factors(analyses)


def _add_phenotypes(analyses: Commands) -> None:
    add = _add_analysis(
        analyses, "phenotypes", "compare two phenotypes by multi-scale features", phenotypes
    ).add_argument
    add("--outcome", required=True, metavar="COLUMN", help="the column that holds the phenotype")
    add("--positive", action="append", metavar="VALUE", help="the outcome's value to predict; may be repeated")
    add("--negative", action="append", metavar="VALUE", help="the value to compare it with (default: all others)")
    add("--features", default="auto", metavar="pair|inspiration", help="default: pair, if most cases are pairs")
    add("--components", type=int, metavar="N", help="how many to keep (default: by the variance that they explain)")


def phenotypes(out: str, **inputs: Any) -> None:
    with progress_display() as progress:
        from ...research.phenotypes.analysis import find_phenotypes

        found = find_phenotypes(**inputs, out=out, progress=progress)
    _print_ending(out, found.population.clinical.left_out, [*found.sentences(), *found.warnings])


def _add_factors(analyses: Commands) -> None:
    command = _add_analysis(analyses, "factors", "find latent factors among tissue patterns, and test them", factors)
    command.epilog = "Columns may be listed with commas. If the work is stopped, the same command carries on."
    add = partial(command.add_argument, default=argparse.SUPPRESS)  # the defaults are those of analyze_factors
    several = partial(add, action="extend", type=_names, metavar="COLUMN")
    several("--outcome", dest="outcomes", help="to predict: a number such as FEV1, or two values")
    several("--group", dest="groups", help="compare the scores between its categories, such as GOLD stages")
    several("--correlate", dest="correlates", help="for the heat-maps (default: every column that can be)")
    several(
        "--measure", dest="measures", metavar="NAME", help="an imaging measure to compare with (default: the usual)"
    )
    add("--positive", action="append", dest="positives", metavar="VALUE", help="of an outcome with two values")
    add("--model", action="append", dest="models", metavar="FILE", help="from train patterns (default: the batch's)")
    several(
        "--clusters", type=_counts, metavar="N,N", help="train a model for each (default: 16,32,… as subjects allow)"
    )
    add("--channels", metavar="CHOICE", help="for that training, as in train patterns")
    add("--iterations", type=int, metavar="N", help="the length of that training, as in train patterns")
    add("--factors", type=int, metavar="N", help="how many (default: by parallel analysis)")
    add("--hold-out", type=number, metavar="SHARE", help="of the subjects, to test on (default: a quarter)")


def _counts(text: str) -> list[int]:
    if not _names(text) or not all(map(str.isdecimal, _names(text))):
        raise argparse.ArgumentTypeError("give whole numbers, such as 16,32")
    return list(map(int, _names(text)))


def factors(out: str, **inputs: Any) -> None:
    with progress_display() as progress:
        from ...research.factors.analysis import analyze_factors
        from ...research.factors.report import headlines

        study = analyze_factors(**inputs, out=out, progress=progress)
    figures = [f"{caption}: {value}" for caption, value in headlines(study).items()]
    _print_ending(out, study.clinical.left_out, [*figures, *study.warnings()])


def _add_analysis(analyses: Commands, name: str, summary: str, run: Callable[..., None]) -> argparse.ArgumentParser:
    """``run`` takes ``batch``, ``clinical``, ``covariates``, ``seed``, ``out`` and ``overwrite``."""
    command = add_command(analyses, name, summary, run)
    add = command.add_argument
    add("batch", metavar="BATCH_DIR", help="the folder that batch wrote")
    add("--clinical", required=True, metavar="TABLE", help="CSV or xlsx, with a column subject")
    add(
        "--covariate",
        action="extend",
        type=_names,
        default=[],
        dest="covariates",
        metavar="COLUMN",
        help="adjust for it, such as site, scanner or smoking; may be repeated",
    )
    add("--seed", type=_seed, default=0, metavar="N", help="of the random choices, such as folds")
    return command


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to {2**32 - 1}")
    return int(text)


def _print_ending(out: str, left_out: Iterable[tuple[str, str]], lines: Iterable[str]) -> None:
    from ...report.figures import group_by_reason

    for reason, titles in group_by_reason(left_out).items():
        print(f"Left out, {reason}: {'; '.join(titles)}")
    print(*lines, f"Results are in {out}. Open report.html there.", sep="\n")
