"""What each command does. Its parameters are the destinations of its options."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import LungTextureQuantError
from ..core.progress import Progress
from ..io.emphysema_database import read_database
from ..io.results import Results
from ..io.whole_folder import check_destination, saving
from .terminal import progress_display

REPRODUCTION_FILES = {"reproduction.json", "report.html"}


def demo(out: str, overwrite: bool) -> None:
    from ..study.phantom import make_phantom

    Results.check_destination(out, overwrite=overwrite)
    phantom = make_phantom()
    scans = {"inspiration": phantom.inspiration, "expiration": phantom.expiration}
    analyze(out, overwrite, **scans, label="synthetic phantom", synthetic=True)


def analyze(out: str, overwrite: bool, **inputs: Any) -> None:
    Results.check_destination(out, overwrite=overwrite)
    with progress_display() as progress:
        from ..study import analysis

        results = analysis.analyze(**inputs, progress=progress)
    results.save(out, overwrite=overwrite)
    for finding in results.findings:
        print(f"Finding: {finding.message}")
    for step, reason in results.record["skipped"].items():
        print(f"No {step}: {reason}")
    print(f"Results are in {out}" + (". Open report.html there." if "report" in results.pages else ""))


def train_subtypes(
    database: str | None,
    scans: list[str],
    regions: list[str],
    names: dict[int, str],
    spacing: list[float] | None,
    method: str,
    out: str,
    overwrite: bool,
) -> None:
    from ..cohort import subtype_training
    from ..cohort.labelled_scans import labelled_scans
    from ..models.model_file import ModelFile

    if bool(database) == bool(scans) or len(scans) != len(regions):
        raise LungTextureQuantError("Give either the database's folder, or one --regions file for each --scan.")
    ModelFile.check_destination(out, overwrite=overwrite)
    with progress_display() as callback:
        if database:
            examples = subtype_training.database_examples(read_database(database), method)
        else:
            pairs, progress = list(zip(scans, regions, strict=True)), Progress(callback, "Measuring the regions")
            examples = subtype_training.region_examples(labelled_scans(pairs, names, spacing, progress), method)
    model = subtype_training.train_subtypes(examples, method, Path(out).stem)
    model.save(out)
    print(f"{model.provenance}\nThe model is in {out}. Apply it with --model.")


def reproduce_emphysema(database: str, out: str, overwrite: bool) -> None:
    from ..cohort import reproduction
    from ..report.reproduction_page import reproduction_page

    def own_files(folder: Path) -> set[str]:
        return REPRODUCTION_FILES if (folder / "reproduction.json").exists() else set()

    check_destination(out, own_files, overwrite)
    with progress_display() as callback:
        numbers, examples = reproduction.reproduce_emphysema(read_database(database), Progress(callback))
    with saving(out, own_files, overwrite) as folder:
        (folder / "reproduction.json").write_text(json.dumps(numbers, indent=1) + "\n", encoding="utf-8")
        (folder / "report.html").write_text(reproduction_page(numbers, examples), encoding="utf-8")
    for name, accuracy in numbers["patch_accuracy"].items():
        print(f"{name}: {accuracy} %")
    print(f"Results are in {out}. Open report.html there.")
