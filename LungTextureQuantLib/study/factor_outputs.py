"""One subject's factor map and scores, from a pattern model that has factors."""

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.measures import FACTOR_SCORE, FACTOR_SHARE
from ..core.outputs import Map, Outputs
from ..core.remedies import Action, Remedy
from ..models.factor_scores import GROUP, factor_classes, factor_of_clusters, factor_scores
from ..models.model_file import ModelFile
from ..models.patterns import LungPatterns
from .context import Context
from .measures import class_shares, measure_row


def factor_outputs(context: Context, model: ModelFile, found: LungPatterns) -> Outputs:
    """In the map, 0 is also lung whose cluster belongs to no factor."""
    if not (arrays := model.group(GROUP)):
        return Outputs()
    try:
        scores, owners = factor_scores(arrays, found.histogram), factor_of_clusters(arrays)
    except (KeyError, ValueError) as error:
        raise LungTextureQuantError(
            f"The factors in {model.name} are damaged. ", Remedy(Action.REPLACE_MODEL, "Run cohort factors again"), "."
        ) from error
    labels, classes = np.insert(owners, 0, 0)[found.labels.array], factor_classes(len(scores))
    kinds = FACTOR_SCORE.kinds(classes)
    measures = [measure_row("lungs", FACTOR_SCORE.name_for(item), scores[item.value - 1], kinds) for item in classes]
    measures += class_shares(context.regions.within(found.labels.array > 0), labels, FACTOR_SHARE, classes)
    factor_map = Map(context.hu.with_array(labels), "Latent factors", classes, overlay=True)
    return Outputs(maps={"factors": factor_map}, measures=measures)
