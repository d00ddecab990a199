"""The module without its panel: nodes in, nodes out."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from LungTextureQuantLib import LungTextureQuantError, Results

from .job import Job, Outcome
from .packages import missingPackages
from .result_nodes import addResults, resultNodes, showOverlay
from .volumes import volumeFromNode

FIRST_SHOWN = ("subtypes", "tissue", "prm", "lungs")


class LungTextureQuantLogic(ScriptedLoadableModuleLogic):
    def analyze(self, inspirationNode: Any, expirationNode: Any = None, **options: Any) -> Results:
        """Analyse, wait, and put the results in the scene. The options are those of ``LungTextureQuantLib.analyze``."""
        outcomes: list[Outcome] = []
        self.start(inspirationNode, expirationNode, lambda done, message: None, outcomes.append, **options).wait()
        if isinstance(outcomes[0], LungTextureQuantError):
            raise outcomes[0]
        return outcomes[0]

    def start(
        self,
        inspirationNode: Any,
        expirationNode: Any,
        onProgress: Callable[[float, str], None],
        onFinished: Callable[[Outcome], None],
        **options: Any,
    ) -> Job:
        """The same without waiting. Removing the inspiration from the scene cancels the job."""
        if missing := missingPackages():
            raise LungTextureQuantError(
                f"Python packages are missing: {', '.join(missing)}. Press Analyze in the module to install them."
            )
        scans = {"inspiration": volumeFromNode(inspirationNode)}
        if expirationNode is not None:
            scans["expiration"] = volumeFromNode(expirationNode)
        scene = slicer.mrmlScene

        def cancelIfGone(*_: Any) -> None:
            if not scene.IsNodePresent(inspirationNode):
                job.cancel()

        def finish(outcome: Outcome) -> None:
            scene.RemoveObserver(observer)
            try:
                if isinstance(outcome, Results):
                    addResults(outcome, inspirationNode)
                    nodes = resultNodes(inspirationNode)
                    showOverlay(inspirationNode, next(nodes[name] for name in FIRST_SHOWN if name in nodes))
            finally:
                onFinished(outcome)

        job = Job(scans, options, onProgress, finish)
        observer = scene.AddObserver(scene.NodeRemovedEvent, cancelIfGone)
        return job

    def resultNodes(self, inspirationNode: Any) -> dict[str, Any]:
        """The label maps of a scan by name, such as ``subtypes``, and its table as ``measures``."""
        return resultNodes(inspirationNode)
