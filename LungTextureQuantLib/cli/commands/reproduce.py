"""``reproduce``."""

from pathlib import Path

from ...core.progress import Progress
from ..options import DATABASE_HELP, Commands, add_command
from ..terminal import progress_display

NUMBERS_FILE = "reproduction.json"
REPRODUCTION_FILES = {NUMBERS_FILE, "report.html"}


def add_to(commands: Commands) -> None:
    papers = commands.add_parser("reproduce", help="repeat a paper").add_subparsers(required=True, metavar="PAPER")
    paper = add_command(papers, "emphysema", "repeat the IGMRF paper's experiments", reproduce_emphysema)
    paper.add_argument("database", metavar="DATABASE_DIR", help=DATABASE_HELP)


def reproduce_emphysema(database: str, out: str, overwrite: bool) -> None:
    from ...io.atomic import atomic_folder, check_destination
    from ...io.emphysema_database import read_database
    from ...io.manifest import write_manifest
    from ...report.reproduction_page import reproduction_page
    from ...training import reproduction

    def own_files(folder: Path) -> set[str]:
        return REPRODUCTION_FILES if (folder / NUMBERS_FILE).exists() else set()

    check_destination(out, own_files, overwrite)
    with progress_display() as callback:
        numbers, examples = reproduction.reproduce_emphysema(read_database(database), Progress(callback))
    with atomic_folder(out, own_files, overwrite, NUMBERS_FILE) as folder:
        (folder / "report.html").write_text(reproduction_page(numbers, examples), encoding="utf-8")
        write_manifest(folder / NUMBERS_FILE, numbers)
    for name, accuracy in numbers["patch_accuracy"].items():
        print(f"{name}: {accuracy} %")
    print(f"Results are in {out}. Open report.html there.")
