"""The parts of the Slicer module. Importing them loads nothing that Slicer does not bundle."""

import sys
from pathlib import Path

_MODULE_FOLDER = Path(__file__).resolve().parents[1]
HOME = _MODULE_FOLDER if (_MODULE_FOLDER / "LungTextureQuantLib").is_dir() else _MODULE_FOLDER.parent
"""Holds the library and the resources: beside the module when built, and one folder up in a checkout."""

if str(HOME) not in sys.path:
    sys.path.append(str(HOME))
