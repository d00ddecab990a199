"""Where the tests find real CT. Without a data folder its tests skip; with an incomplete one they fail."""

import os
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = [sys.executable, "-m", "LungTextureQuantLib"]
SHARED = Path(os.environ.get("LTQ_SHARED") or CHECKOUT.parent / "shared")


def shared(name):
    """A path under the shared material."""
    if not os.environ.get("LTQ_SHARED") and not SHARED.exists():
        pytest.skip(f"needs {name} of the shared material; set LTQ_SHARED to its folder")
    return _required(SHARED, name, "LTQ_SHARED")


def further_scan(name):
    """A folder of the public scans that are too large for the shared material."""
    if not os.environ.get("LTQ_MORE_DATA"):
        pytest.skip(f"needs {name}; set LTQ_MORE_DATA to the folder that holds it")
    return _required(Path(os.environ["LTQ_MORE_DATA"]), name, "LTQ_MORE_DATA")


def _required(folder, name, variable):
    path = folder / name
    if not (path.is_file() or any(path.glob("*"))):
        pytest.fail(f"{folder} lacks {name}. Add it, or set {variable} to a complete folder.", pytrace=False)
    return path
