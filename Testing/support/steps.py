"""Running one step on the results of an earlier analysis."""

from dataclasses import replace

from LungTextureQuantLib.core.progress import SILENT
from LungTextureQuantLib.core.roles import EXPIRATION, Role
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.study.context import Context
from LungTextureQuantLib.study.selection import checked_options
from LungTextureQuantLib.study.settings import Settings
from LungTextureQuantLib.study.staleness import Run
from LungTextureQuantLib.study.visit import Visit


def run_step(step, phantom, results, model=None, options=None):
    step = step.for_model(model) if model else step
    visit = Visit({role: load_scan(getattr(phantom, role), role=role) for role in Role})
    of_expiration = replace(
        results,
        maps={"lungs": results.maps.get(EXPIRATION.prefixed("lungs"))},
        facts={"calibration": results.facts.get(EXPIRATION.prefixed("calibration"))},
    )
    earlier = dict.fromkeys(map(Run, step.needs), results) | {Run("lungs", EXPIRATION): of_expiration}
    settings = Settings({step.name: model}, checked_options(options or {}))
    return step.run(Context(step, visit, settings, earlier), SILENT)
