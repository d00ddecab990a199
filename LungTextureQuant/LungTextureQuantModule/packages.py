"""Installing the Python packages that Slicer does not bundle."""

import tempfile
from importlib import invalidate_caches, metadata
from pathlib import Path

import slicer

from . import HOME

SLICERS_OWN = ("numpy", "scipy", "SimpleITK", "pydicom", "pillow", "packaging")
"""Replacing these can leave Slicer unable to start."""


def missingPackages() -> list[str]:
    """The requirements that are not installed, or too old."""
    from packaging.requirements import Requirement

    lines = (HOME / "Resources" / "requirements.txt").read_text(encoding="utf-8").split()
    wanted = [requirement for requirement in map(Requirement, lines) if requirement.name not in SLICERS_OWN]
    return [str(item) for item in wanted if not item.specifier.contains(_version(item.name) or "0", prereleases=True)]


def installPackages(requirements: list[str]) -> None:
    """Install wheels, holding Slicer's own packages at their versions."""
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder) / "constraints.txt"
        pins = [f"{name}=={version}\n" for name in SLICERS_OWN if (version := _version(name))]
        constraints.write_text("".join(pins), encoding="utf-8")
        slicer.util.pip_install(["--only-binary", ":all:", "--constraint", str(constraints), *requirements])
    invalidate_caches()


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
