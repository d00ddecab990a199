"""What a user does in Slicer, for the tests to repeat."""

import time
from pathlib import Path

import numpy as np
import slicer

from Testing.standin import pythonqt
from Testing.standin.application import open_widget

LPS_TO_RAS = np.array([-1, -1, 1])


class Session:
    def __init__(self, app, module):
        self.app, self.scene = app, slicer.mrmlScene
        self.widget = open_widget(module)
        self.logic, self.ui = self.widget.logic, self.widget.panel.ui
        self.view = app.view
        self.layers = app.view.logic.GetSliceCompositeNode()

    def close(self):
        self.widget.cleanup()
        self.scene.Clear(False)
        errors, pythonqt.slot_errors[:] = list(pythonqt.slot_errors), []
        assert not errors
        assert not self.leftover_files()

    def leftover_files(self):
        return list(Path(self.app.temporaryPath).iterdir())

    def load(self, path):
        """Through Slicer's own reader, and in a lung window."""
        node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), Path(path).name.partition(".")[0], 0)
        node.GetDisplayNode().SetAutoWindowLevel(False)
        node.GetDisplayNode().SetWindowLevel(1200, -600)
        return node

    def press_analyze(self, inspiration, expiration=None):
        self.ui.inspirationSelector.setCurrentNode(inspiration)
        self.ui.expirationSelector.setCurrentNode(expiration)
        self.ui.analyzeButton.click()

    def wait(self, until=None):
        """Run the event loop until the job ends, and return the progress that the panel showed."""
        shown, deadline = [], time.monotonic() + 900
        while self.ui.cancelButton.visible and not (until and until()):
            assert time.monotonic() < deadline, "the job hangs"
            self.app.processEvents()
            shown.append((self.ui.progressBar.value, self.ui.statusLabel.text))
            time.sleep(0.01)
        return list(dict.fromkeys(shown))

    def choose_overlay(self, title):
        index = self.ui.overlayBox.findText(title)
        assert index >= 0
        self.ui.overlayBox.currentIndex = index
        pythonqt.to_native(self.ui.overlayBox).activated.emit(index)

    def colour_at(self, point_lps):
        """The rendered RGB of a point."""
        ras = np.asarray(point_lps, float) * LPS_TO_RAS
        self.view.node.JumpSliceByOffsetting(*ras)
        return self.view.render()[self.view.pixel_at(ras)].astype(int)

    def cell(self, measure, region):
        table = self.ui.measuresView.mrmlTableNode()
        row = table.GetTable().GetColumnByName("measure").LookupValue(measure)
        return float(table.GetCellText(row, table.GetColumnIndex(region)))


def hue(rgb):
    """The name of an overlay's colour, whatever grey lies under it."""
    red, green, blue = rgb
    if max(rgb) - min(rgb) < 10:
        return "grey"
    if blue == min(rgb):
        return "yellow" if red - green < 15 else "red"
    return "green" if green == max(rgb) else "blue" if blue == max(rgb) else "purple"
