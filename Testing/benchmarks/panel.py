"""``python -m Testing.benchmarks.panel SCAN`` prints the seconds from a press of Analyze to the first overlay.

The panel runs in the stand-in for Slicer, with its real worker. The scan is loaded beforehand.
"""

import sys
import tempfile
import time
from pathlib import Path

from Testing.standin.user import User
from Testing.support.data import CHECKOUT


def seconds_to_first_overlay(scan, folder):
    user = User(folder)
    from Testing.module import dialogs  # both need the application
    from Testing.module.session import Session

    dialogs.stand_in()
    session = Session(user, user.load_module(CHECKOUT / "LungTextureQuant"))
    session.choose(session.load(scan))
    start = time.perf_counter()
    session.click(session.panel.analysis.analyzeButton)
    session.wait(until=session.layers.GetLabelVolumeID)
    seconds = time.perf_counter() - start
    assert session.layers.GetLabelVolumeID(), session.message
    session.panel.status.cancelButton.click()
    session.close()
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(seconds_to_first_overlay(Path(sys.argv[1]), Path(name)))
