"""Packages that only some features need."""

from importlib import import_module
from types import ModuleType

from .errors import LungTextureQuantError
from .remedies import Keyword, Part


def require(module: str, extra: str, purpose: str | Keyword, *otherwise: Part) -> ModuleType:
    """Import a package of one of the project's extras, or say how to get it and what to do without."""
    try:
        return import_module(module)
    except ImportError as error:
        raise LungTextureQuantError(
            purpose,
            f" needs the package {module} ({error}). Install LungTextureQuant with its extra, as in "
            f'pip install ".[{extra}]", or ',
            *otherwise,
            ".",
        ) from error
