"""The report: one HTML file that needs nothing else, and holds no path, UID, name or date."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ..core.outputs import LabelClass
from ..core.progress import Progress
from ..core.scan import INSPIRATION
from ..core.volume import Volume
from ..io.results import Results
from .charts import density_histogram
from .planes import checkerboard_figure, choose_cuts, label_figure, value_figure

DECIMALS = {"mL": 0, "HU": 0, "%": 1, "ratio": 2}
HEADLINES = {
    "volume": "Lung volume",
    "tissue_emphysema": "Lung with emphysematous tissue",
    "laa950": "Below −950 HU (LAA-950)",
    "prm_fsad": "Gas trapping without emphysema (fSAD)",
}
DENSITY_COLUMNS = {
    "volume": "Volume",
    "mean_hu": "Mean",
    "perc15": "Perc15",
    "laa950": "LAA-950",
    "laa910": "LAA-910",
    "volume_expiration": "Expiration volume",
    "laa856_expiration": "Expiration LAA-856",
}
CLASS_MAPS = {"subtypes": "rca", "tissue": "tissue", "prm": "prm"}
"""Label maps, and the prefix of their measures."""
JACOBIAN_LIMITS = (0.4, 1.1)


class Table(NamedTuple):
    heads: list[str]
    rows: dict[str, list[str]]


class Section(NamedTuple):
    key: str
    title: str
    pictures: list[str]
    legend: Sequence[LabelClass] = ()
    table: Table | None = None


def report_page(results: Results, hu: Volume, progress: Progress) -> str:
    """Render results whose label maps lie on the upright grid of ``hu``."""
    whole = {row.measure: row for row in results.measures if row.region == "lungs"}
    headlines = {
        title: f"{whole[name].value:.{DECIMALS[whole[name].unit]}f} {whole[name].unit}"
        for name, title in HEADLINES.items()
        if name in whole
    }
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("report.html").render(
        results=results, headlines=headlines, sections=_sections(results, hu, progress), **results.record
    )


def _sections(results: Results, hu: Volume, progress: Progress) -> list[Section]:
    maps, is_contiguous = results.maps, results.record["inputs"][INSPIRATION]["contiguous"]
    lungs = maps["lungs"].volume
    sections = []
    for name in progress.part(0, 0.6).over([name for name in CLASS_MAPS if name in maps]):
        item = maps[name]
        cuts = choose_cuts(lungs, item.volume.array > 1, is_contiguous)
        columns = {f"{CLASS_MAPS[name]}_{label.key}": label.name for label in item.classes}
        picture = _embedded(label_figure(hu, cuts, item, faint_first=True))
        sections.append(Section(name, item.title, [picture], item.classes, _table(results, columns)))
    histogram = _embedded(density_histogram(hu.array[lungs.array > 0]))
    sections.append(Section("density", "Density", [histogram], table=_table(results, DENSITY_COLUMNS)))
    progress(0.7)
    cuts = choose_cuts(lungs, lungs.array, is_contiguous)
    if "jacobian" in maps:
        covered = maps["covered"].volume
        jacobian = value_figure(hu, cuts, maps["jacobian"], covered, JACOBIAN_LIMITS)
        checkerboard = checkerboard_figure(hu, cuts, maps["registered_expiration"].volume, covered)
        table = _table(results, {"jacobian_median": "Median Jacobian", "adi_median": "Median ADI"})
        sections.append(Section("motion", "Motion", [_embedded(jacobian), _embedded(checkerboard)], table=table))
    progress(0.9)
    picture = _embedded(label_figure(hu, cuts, maps["lungs"], faint_first=False))
    return [*sections, Section("lungs", "Lung mask", [picture], maps["lungs"].classes)]


def _table(results: Results, columns: dict[str, str]) -> Table:
    rows = [row for row in results.measures if row.measure in columns]
    units = {row.measure: row.unit for row in rows}
    cells: dict[str, dict[str, str]] = {}
    for row in rows:
        cells.setdefault(row.region, {})[row.measure] = f"{row.value:.{DECIMALS[row.unit]}f}"
    names = [name for name in columns if name in units]
    return Table(
        [columns[name] if units[name] == "ratio" else f"{columns[name]} ({units[name]})" for name in names],
        {region.replace("_", " ").capitalize(): [own.get(name, "") for name in names] for region, own in cells.items()},
    )


def _embedded(figure: Figure) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=100, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
