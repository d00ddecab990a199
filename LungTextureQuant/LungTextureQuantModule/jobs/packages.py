"""Installing the Python packages that Slicer does not bundle."""

from collections.abc import Sequence
from importlib import invalidate_caches, metadata
from pathlib import Path

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.core.remedies import Action, Remedy

from .. import HOME
from .job import Command, Stages

SLICERS_OWN = ("numpy", "scipy", "SimpleITK", "pydicom", "pillow", "packaging", "pyparsing", "six", "vtk")
"""Replacing these can leave Slicer unable to start."""
FOR_DICOM, FOR_XLSX = ("highdicom>=0.28",), ("openpyxl>=3.1",)


def missingPackages(extra: Sequence[str] = ()) -> list[str]:
    """The requirements that are not installed, or too old."""
    from packaging.requirements import Requirement

    lines = (HOME / "Resources" / "requirements.txt").read_text(encoding="utf-8").split()
    wanted = [item for item in map(Requirement, [*lines, *extra]) if item.name not in SLICERS_OWN]
    return [str(item) for item in wanted if not item.specifier.contains(versionOf(item.name) or "0", prereleases=True)]


def requirePackages(extra: Sequence[str] = ()) -> None:
    if missing := missingPackages(extra):
        raise LungTextureQuantError(
            f"Python packages are missing: {', '.join(missing)}. ",
            Remedy(Action.INSTALL_PACKAGES, f"Install them with logic.installPackages({missing})"),
            ".",
        )


def installPackages(folder: Path, requirements: Sequence[str]) -> Stages[None]:
    """Install wheels, holding Slicer's own packages at their versions."""
    constraints = folder / "constraints.txt"
    pins = [f"{name}=={version}\n" for name in SLICERS_OWN if (version := versionOf(name))]
    constraints.write_text("".join(pins), encoding="utf-8")
    yield "Installing packages"
    arguments = ["-m", "pip", "install", "--only-binary", ":all:", "--constraint", str(constraints), *requirements]
    yield Command(arguments, "The packages could not be installed. Check the network. The log has the details.")
    invalidate_caches()


def versionOf(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
