"""``export``."""

from typing import Any

from ..options import Commands, add_command
from ..terminal import progress_display


def add_to(commands: Commands) -> None:
    add = add_command(commands, "export", "write results as DICOM, NIfTI or .seg.nrrd", export).add_argument
    add("results_dir", metavar="RESULTS_DIR", help="what analyze wrote, or one case of a batch")
    add("--source", metavar="DICOM_DIR", help="the inspiration's series, which the DICOM formats refer to")
    add("--series", metavar="UID", help="the series to take, if the folder holds the same scan twice")
    add(
        "--formats",
        metavar="A,B",
        help="of nifti, seg.nrrd, seg, sr and sc (default: all; the last three need --source)",
    )


def export(out: str, **options: Any) -> None:
    from ...io.export import export_results

    with progress_display() as progress:
        names = export_results(out=out, **options, progress=progress)
    print(f"{len(names)} files are in {out}.")
    if any(name.endswith(".dcm") for name in names):
        print("The DICOM files carry the source's patient and study details.")
    elif options["formats"] is None:
        print("For DICOM SEG and SR, give the inspiration's series with --source.")
