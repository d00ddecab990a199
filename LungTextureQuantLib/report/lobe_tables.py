"""The tables with a row for each lobe: that of the first page, and that for valve planning."""

from ..anatomy.mask_labels import LLL, LOBES, LUL, RLL, RML, RUL
from ..core.measures import OPACITY_SHARE
from ..io.results import Results
from .measure_tables import Row, Table, values_by_region
from .rendering import digits

NEIGHBOURS = {RUL: RLL, RML: RUL, RLL: RUL, LUL: LLL, LLL: LUL}
OBLIQUE, HORIZONTAL = "{}_oblique_fissure", "right_horizontal_fissure"
VALVE_SHARES = ("laa910", "laa950")
UNKNOWN = "–"
OVERVIEW_COLUMNS = {
    "volume": ("Volume (mL)", "mL"),
    "laa950_normalised": ("Normalised LAA-950 (%)", "%"),
    "laa950": ("Plain LAA-950 (%)", "%"),
    "fsad_normalised": ("Gas trapping (%)", "%"),
    "opacities": ("Opacities (%)", "%"),
}


def overview_table(results: Results) -> list[list[str]]:
    """The headings, and then each lung followed by those of its lobes that are outlined."""
    values = values_by_region(results)
    if "opacities" in results.maps:
        names = OPACITY_SHARE.kinds(results.maps["opacities"].classes)
        for own in values.values():
            own["opacities"] = sum(own.get(name, 0.0) for name in names)
    columns = {name: column for name, column in OVERVIEW_COLUMNS.items() if name in values["lungs"]}
    rows = [["Region", *(head for head, _ in columns.values())]]
    for region in ("right", RUL, RML, RLL, "left", LUL, LLL):
        if region in values:
            own = values[region]
            title = _title(region) if region in LOBES else f"{_title(region)} lung"
            rows.append([title, *(_cell(own.get(name), unit) for name, (_, unit) in columns.items())])
    return rows


def valve_table(results: Results) -> Table:
    values = values_by_region(results)
    heads = ["Volume (mL)", "Below −910 HU (%)", "Below −950 HU (%)", "Neighbour"]
    heads += ["Difference at −910 HU (points)", "Difference at −950 HU (points)"]
    heads += ["Oblique fissure (% complete)", "Horizontal fissure (% complete)"]
    rows = []
    for lobe in (lobe for lobe in LOBES if lobe in values):
        own, neighbour = values[lobe], values.get(NEIGHBOURS[lobe])
        cells = [_cell(own["volume"], "mL"), *(_cell(own[name], "%") for name in VALVE_SHARES)]
        cells.append(NEIGHBOURS[lobe].split("_")[1].capitalize())
        cells += [f"{own[name] - neighbour[name]:+z.1f}" if neighbour else UNKNOWN for name in VALVE_SHARES]
        oblique, horizontal = (
            _cell(values.get(fissure, {}).get("fissure_completeness"), "%")
            for fissure in (OBLIQUE.format(lobe.partition("_")[0]), HORIZONTAL)
        )
        rows.append(Row(_title(lobe), [*cells, oblique, horizontal if lobe in (RUL, RML) else ""], []))
    return Table("Each lobe and its neighbour", heads, rows)


def _title(region: str) -> str:
    return region.replace("_", " ").capitalize()


def _cell(value: float | None, unit: str) -> str:
    return UNKNOWN if value is None else digits(value, unit)
