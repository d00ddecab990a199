"""The 3D Slicer module. Slicer finds its classes here by name; their parts are in ``LungTextureQuantModule``."""

from typing import Any

from LungTextureQuantModule.logic import LungTextureQuantLogic
from LungTextureQuantModule.panel import Panel
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget


class LungTextureQuant(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "Lung Texture Quant"
        parent.categories = ["Quantification"]
        parent.dependencies = ["Colors", "Tables", "Volumes"]
        parent.contributors = ["The LungTextureQuant developers"]
        parent.helpText = (
            "Maps emphysema subtypes, tissue classes and gas trapping on chest CT. Choose an inspiration and, if "
            "there is one, an expiration, then press Analyze. For research; not a medical device."
        )
        parent.acknowledgementText = (
            "The bundled models were fitted on data of the Chest Imaging Platform (Brigham and Women's Hospital) "
            "and of LIDC-IDRI (The Cancer Imaging Archive)."
        )


class LungTextureQuantWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.logic = LungTextureQuantLogic()
        self.panel = Panel(self.logic)
        self.layout.addWidget(self.panel.widget)

    def cleanup(self) -> None:
        self.panel.cleanup()
