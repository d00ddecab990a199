"""Fit the bundled subtype and tissue models. It takes about 35 minutes on one core, and 12 GB.

python -m tools.texture DATA MORE
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from LungTextureQuantLib.models import lesion_subtypes, opacities, subtypes, tissue
from LungTextureQuantLib.models.model_file import BUNDLED, ModelFile, prefix_arrays

from .examples import NETWORK_KINDS, Example, ReadExample, draw_examples
from .hosts import SCANS, load_hosts
from .patches import read_patches
from .structure_network import fit_structures, make_network
from .subtype_model import fit_subtypes, subtype_windows
from .tissue_model import fit_tissue, tissue_tiles

SEED = 0
EXAMPLES = 8000
ITERATIONS = 14000
REFINING_EXAMPLES = 6000
"""Drawn with the first network's errors."""
REFINING_ITERATIONS = 5000
CLASSIFIED_EXAMPLES = 3000
PROVENANCE = (
    f"Fitted by tools/texture on {', '.join(SCANS)} of The Cancer Imaging Archive (CC BY), read by a model and with "
    "planted disease, and on the emphysema patches labelled by the Chest Imaging Platform's group at Brigham and "
    "Women's Hospital. Their licences are in NOTICE.txt beside the model."
)


def save_models(weights: dict[str, np.ndarray], subtype: dict[str, np.ndarray], classes: dict[str, np.ndarray]) -> None:
    """Each file holds the structure network, and its own classifiers."""
    shared = prefix_arrays("structures", weights)
    models = (
        ModelFile(
            "subtypes", lesion_subtypes.METHOD, "Bundled subtypes", PROVENANCE, subtypes.CLASSES, shared | subtype
        ),
        ModelFile("tissue", opacities.METHOD, "Bundled tissue", PROVENANCE, tissue.CLASSES, shared | classes),
    )
    for model in models:
        model.save(BUNDLED / f"{model.kind}.npz")


def fit_classifiers(weights: dict[str, np.ndarray], examples: Sequence[Example], rival: Path | None) -> None:
    read = [ReadExample.by_network(weights, example) for example in examples]
    forms = {in_plane: tissue_tiles(read, in_plane, SEED) for in_plane in (False, True)}
    save_models(weights, fit_subtypes(subtype_windows(read, SEED), SEED), fit_tissue(forms, SEED))
    if rival:
        arrays = fit_tissue({in_plane: tiles.densitometry() for in_plane, tiles in forms.items()}, SEED)
        arrays |= prefix_arrays("structures", weights)
        ModelFile("tissue", opacities.METHOD, "Densitometry", PROVENANCE, tissue.CLASSES, arrays).save(rival)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds emphysema-patches")
    parser.add_argument("more", type=Path, help=f"the folder that holds {', '.join(SCANS)}")
    parser.add_argument("--keep-network", action="store_true", help="refit only the classifiers")
    parser.add_argument("--densitometry", type=Path, help="also write a tissue model that sees only the histograms")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    hosts, patches, network = list(load_hosts(arguments.more)), read_patches(arguments.data), make_network()
    if arguments.keep_network:
        weights = ModelFile.bundled("subtypes").group("structures")
    else:
        examples = list(draw_examples(hosts, patches, EXAMPLES, SEED, kinds=NETWORK_KINDS))
        weights = fit_structures(network, examples, ITERATIONS, SEED)
        examples = list(draw_examples(hosts, patches, REFINING_EXAMPLES, SEED + 1, weights, NETWORK_KINDS))
        weights = fit_structures(network, examples, REFINING_ITERATIONS, SEED, is_refining=True)
    examples = list(draw_examples(hosts, patches, CLASSIFIED_EXAMPLES, SEED + 1, weights))
    fit_classifiers(weights, examples, arguments.densitometry)


if __name__ == "__main__":
    main()
