"""What "Reload and Test" runs: the phantom's planted disease must be found where Slicer shows it."""

import unittest
from typing import Any

import numpy as np
import slicer

from .logic import LungTextureQuantLogic
from .nodes.placement import ijkToRas

SPACING_MM = (2.0, 1.2, 1.2)
EMPHYSEMA_RAS, TRAPPING_RAS = (55.0, 0.0, 35.0), (-62.0, -15.0, -15.0)
"""In the right upper and the left lower lung."""


def checkPhantom(test: unittest.TestCase) -> None:
    """It adds the phantom to the scene, and leaves what is there alone."""
    logic = LungTextureQuantLogic()
    inspiration, expiration = logic.loadDemo(SPACING_MM)
    results = logic.analyze(inspiration, expiration, steps=["density", "tissue", "prm"])

    def classAt(name: str, ras: Any) -> str:
        node = logic.resultNodes(inspiration)[name]
        i, j, k, _ = np.rint(np.linalg.solve(ijkToRas(node), [*ras, 1])).astype(int)
        around = slicer.util.arrayFromVolume(node)[k - 2 : k + 3, j - 3 : j + 4, i - 3 : i + 4]
        return node.GetDisplayNode().GetColorNode().GetColorName(int(np.bincount(around.ravel()).argmax()))

    mirror = np.array([-1, 1, 1])
    test.assertEqual(classAt("lungs", EMPHYSEMA_RAS), "Right lung")
    test.assertEqual(classAt("tissue", EMPHYSEMA_RAS), "Emphysema")
    test.assertEqual(classAt("tissue", EMPHYSEMA_RAS * mirror), "Healthy")
    test.assertEqual(classAt("prm", TRAPPING_RAS), "Gas trapping (fSAD)")
    test.assertGreater(results.measure("laa950", "right"), 10 * results.measure("laa950", "left"))
    test.assertLess(results.measure("jacobian_median"), 0.8)
