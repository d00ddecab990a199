"""The report of a comparison: one HTML file that needs nothing else, and holds no path, UID, name or date."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.measures import MeasureKind, prm_transition_name
from ..core.outputs import Change, LabelClass
from ..core.volume import Volume
from ..io.results import Results
from .planes import checkerboard_figure, choose_cuts, label_figure, scan_figure
from .rendering import digits, embed_figure, render_template

BY_REGION = ("pd15", "perc15_normalised", "laa950_normalised", "change_lost", "change_gained", "volume")
CORRECTED = ("pd15", "perc15_normalised", "laa950_normalised", "mean_hu_normalised")


class ChangeCells(NamedTuple):
    """A row of ``changes.csv`` as the page shows it."""

    baseline: str
    followup: str
    change: str
    limit: str
    is_real: bool

    @classmethod
    def of(cls, row: Change) -> "ChangeCells":
        unit = "g/L" if row.unit == "HU" else row.unit  # whole HU could show a change as equal to its limit
        change = digits(row.change, unit)
        return cls(
            digits(row.baseline, unit),
            digits(row.followup, unit),
            f"+{change}" if float(change) > 0 else change,
            digits(row.limit, unit) if math.isfinite(row.limit) else "",
            row.is_real,
        )


def comparison_page(
    results: Results, hu: Volume, lungs: Volume, parts: Sequence[str], kinds: Mapping[str, MeasureKind]
) -> str:
    """``hu``, ``lungs`` and the map ``change`` lie on one upright grid. ``parts`` are the regions within each lung."""
    cells = {(row.region, row.measure): ChangeCells.of(row) for row in results.changes}
    whole = [name for region, name in cells if region == "lungs"]
    columns = [name for name in BY_REGION if name in whole and not (name == "perc15_normalised" and "pd15" in whole)]
    return render_template(
        "comparison.html",
        results=results,
        comparison=results.facts["comparison"],
        cells=cells,
        kinds=kinds,
        regions=[region for region in ("lungs", "right", "left", *parts) if (region, "volume") in cells],
        columns=columns,
        corrected=[name for name in whole if name in CORRECTED],
        uncorrected=[name for name in whole if name not in CORRECTED and name not in ("change_lost", "change_gained")],
        pictures=_pictures(results, hu, lungs),
        transitions=_transitions(results),
        **results.record,
    )


def _pictures(results: Results, hu: Volume, lungs: Volume) -> dict[str, str]:
    """On the slices with most change of density or, for gas trapping, of class."""
    maps = results.maps
    followup = maps["registered_followup"].volume
    figures = {}
    if change := maps.get("change"):
        stable = change.classes[0]
        cuts = choose_cuts(lungs, change.volume.array > stable.value, True)
        figures["change"] = label_figure(hu, cuts, change)
    else:
        cuts = choose_cuts(lungs, lungs.array, True)
    for name, volume in (("baseline", hu), ("followup", followup)):
        figures[name] = scan_figure([cut.of(volume, nearest=True) for cut in cuts], cuts)[0]
    figures["checkerboard"] = checkerboard_figure(hu, cuts, followup, maps["covered"].volume)
    if "baseline_prm" in maps:
        cuts = choose_cuts(lungs, maps["baseline_prm"].volume.array != maps["followup_prm"].volume.array, True)
        figures |= {name: label_figure(hu, cuts, maps[name]) for name in ("baseline_prm", "followup_prm")}
    return {name: embed_figure(figure) for name, figure in figures.items()}


def _transitions(results: Results) -> dict[LabelClass, list[str]]:
    """For each PRM class at baseline, the percent of the lungs that went from it to each class."""
    classes = results.maps["baseline_prm"].classes if "baseline_prm" in results.maps else ()
    return {old: [digits(results.measure(prm_transition_name(old, new)), "%") for new in classes] for old in classes}
