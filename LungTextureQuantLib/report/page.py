"""The report: one HTML file that needs nothing else, and holds no path, UID, name or date."""

import platform
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from ..core import measures
from ..core.measures import HIGH_ATTENUATION_HU, LOW_ATTENUATION_HU, ClassMeasure
from ..core.outputs import LabelClass
from ..core.progress import Progress
from ..core.roles import EXPIRATION, INSPIRATION
from ..core.threads import map_in_threads
from ..core.volume import Volume
from ..io.first_page import FirstPage
from ..io.results import Results
from ..models.subtypes import GRADES
from .charts import density_histogram, prm_scatter
from .emphysema_figures import emphysema_rows, has_bundled_method
from .lobe_tables import valve_table
from .measure_tables import Table, measure_table
from .pattern_page import histogram_figure
from .phenotype_charts import score_pictures
from .planes import Cut, checkerboard_figure, choose_cuts, choose_lobe_cuts, value_figure
from .rendering import embed_figure, embed_picture, render_template
from .slice_pictures import label_picture, outline_picture

DENSITY_COLUMNS = (
    "laa950_normalised",
    "perc15_normalised",
    "pd15",
    "volume",
    *map(EXPIRATION.suffixed, ("volume", "mean_hu", "laa856")),
)
DENSITOMETRY_TABLES = {
    "Shares by threshold": (
        *(f"laa{-limit}" for limit in LOW_ATTENUATION_HU),
        *(f"haa{-limit}" for limit in HIGH_ATTENUATION_HU),
        "haa600_250",
    ),
    "The histogram": ("mean_hu", "sd_hu", "perc10", "perc15", "skewness", "kurtosis", "mass"),
}
MOTION_COLUMNS = ("jacobian_median", "volume_ratio", "adi_median", "tissue_fraction_median", "air_trapping")
CLASS_MAPS = {
    family.map_name: family
    for family in (measures.SUBTYPE_SHARE, measures.TISSUE_SHARE, measures.OPACITY_SHARE, measures.PRM_SHARE)
}
PICTURED_MAPS = ("lungs", "lobes", *CLASS_MAPS, "patterns", "factors", "vessels")
JACOBIAN_LIMITS = (0.4, 1.1)
LIBRARIES = ("numpy", "scipy", "numba", "SimpleITK")


class Section(NamedTuple):
    key: str
    title: str
    pictures: list[str]
    legend: Sequence[LabelClass] = ()
    tables: Sequence[Table] = ()


def report_page(results: Results, first: FirstPage, hu: Volume, progress: Progress) -> str:
    """Render results whose label maps lie on the upright grid of ``hu``, or on a part of it."""
    return render_template(
        "report.html",
        results=results,
        first=first,
        first_picture=embed_picture(first.picture),
        emphysema_rows=emphysema_rows(results),
        bundled=[step for step in ("subtypes", "tissue") if has_bundled_method(results, step)],
        registration=results.facts.get("registration", {}),
        sections=_sections(results, hu, progress),
        versions={"Python": platform.python_version()} | {name: import_module(name).__version__ for name in LIBRARIES},
        **results.record,
    )


def _sections(results: Results, hu: Volume, progress: Progress) -> list[Section]:
    maps, is_contiguous = results.maps, results.record["inputs"][INSPIRATION]["contiguous"]
    lungs = maps["lungs"].volume
    cuts = choose_cuts(lungs, lungs.array, is_contiguous)
    drawn = _draw_pictures(results, hu, cuts)
    progress(0.5)
    sections = [Section("lungs", "Lung mask", [drawn["lungs"]], maps["lungs"].classes)]
    if "lobes" in maps:
        boundaries = measure_table(results, "Boundaries", ("boundary_certainty", "fissure_completeness"))
        tables = [boundaries] if boundaries.rows else []
        sections.append(Section("lobes", "Lobes", [drawn["lobes"]], maps["lobes"].classes, tables))
        sections.append(Section("valves", "Lobes for valve planning", [], tables=[valve_table(results)]))
    density = measure_table(results, "Density by region", DENSITY_COLUMNS)
    holes = measure_table(results, "Lung in holes of each width", measures.HOLE_SHARES)
    indices = measure_table(results, "Expiration against inspiration", ("ei_ratio", "relative_volume_change"))
    sections.append(Section("density", "Density", [drawn["density"]], tables=[density, holes, indices]))
    sections += [_class_section(results, name, drawn[name]) for name in CLASS_MAPS if name in maps]
    if "patterns" in maps:
        sections.append(_pattern_section(results, drawn["patterns"]))
    if "factors" in maps:
        sections.append(_factor_section(results, drawn["factors"]))
    if "jacobian" in maps:
        progress(0.8)
        covered = maps["covered"].volume
        jacobian = embed_figure(value_figure(hu, cuts, maps["jacobian"], covered, JACOBIAN_LIMITS))
        checkerboard = embed_figure(checkerboard_figure(hu, cuts, maps["registered_expiration"].volume, covered))
        motion = measure_table(results, "Motion by region", MOTION_COLUMNS)
        sections.append(Section("motion", "Motion", [jacobian], tables=[motion]))
        sections.append(Section("registration", "Registration check", [checkerboard]))
    if "phenotypes" in results.facts:
        sections.append(_phenotype_section(results, hu, cuts))
    if "vessels" in maps:
        volumes = measure_table(results, "Vessels by region", ("vessel_volume", "bv5"))
        sections.append(Section("vessels", "Vessels", [drawn["vessels"]], tables=[volumes]))
    tables = [measure_table(results, caption, columns) for caption, columns in DENSITOMETRY_TABLES.items()]
    return [*sections, Section("densitometry", "Densitometry", [], tables=tables)]


def _draw_pictures(results: Results, hu: Volume, usual_cuts: list[Cut]) -> dict[str, str]:
    """The density's histogram and the label maps, by name. As they share threads, only one may use matplotlib."""
    maps, is_contiguous = results.maps, results.record["inputs"][INSPIRATION]["contiguous"]
    lungs = maps["lungs"].volume

    def draw(name: str) -> str:
        if name == "density":
            return embed_figure(density_histogram(hu.array[lungs.array > 0]))
        item, cuts = maps[name], usual_cuts
        if name == "lungs":
            return embed_picture(outline_picture(hu, item))
        if name == "lobes" and is_contiguous:
            cuts = choose_lobe_cuts(lungs)
        elif name in CLASS_MAPS or name == "factors":
            abnormal = item.volume.set_into(hu.geometry).array > item.classes[0].is_healthy
            cuts = choose_cuts(lungs, abnormal, is_contiguous)
        return embed_picture(label_picture(hu, cuts, item))

    names = ["density", *(name for name in PICTURED_MAPS if name in maps)]
    return dict(zip(names, map_in_threads(draw, names, hu.array.size), strict=True))


def _pattern_section(results: Results, picture: str) -> Section:
    item = results.maps["patterns"]
    shares = {row.measure: row.value for row in results.measures if row.region == "lungs"}
    chart = histogram_figure(
        [shares[name] for name in measures.PATTERN_SHARE.kinds(item.classes)], item.classes, "% of lung"
    )
    return Section("patterns", item.title, [picture, embed_figure(chart)], item.classes)


def _phenotype_section(results: Results, hu: Volume, cuts: list[Cut]) -> Section:
    pictures = score_pictures(hu, cuts, results.maps, results.maps["lungs"].volume)
    columns = [f"{name}_mean" for name in results.maps]
    return Section("phenotypes", "Phenotype", pictures, tables=[measure_table(results, "Mean scores", columns)])


def _factor_section(results: Results, picture: str) -> Section:
    item = results.maps["factors"]
    scores = measure_table(results, "Scores", measures.FACTOR_SCORE.kinds(item.classes))
    shares = measure_table(results, "Lung in each", measures.FACTOR_SHARE.kinds(item.classes))
    return Section("factors", item.title, [picture], item.classes, [scores, shares])


def _class_section(results: Results, name: str, picture: str) -> Section:
    item = results.maps[name]
    pictures = [picture]

    def shares(caption: str, family: ClassMeasure) -> Table:
        colours = {family.name_for(label): label.colour for label in item.classes}
        return measure_table(results, caption, colours, colours)

    caption = "Lung that shows each pattern; not lung destroyed" if name == "subtypes" else "Share of each class"
    tables = [shares(caption, CLASS_MAPS[name])]
    if name == "subtypes":
        grades = measures.GRADE_SHARE.kinds(GRADES)
        tables.append(measure_table(results, "The centrilobular share by grade", grades))
    if name == "prm":
        tables.append(shares("Fractional share of each class", measures.PRM_FRACTION_SHARE))
        if histogram := results.arrays.get("prm_histogram"):
            pictures.append(embed_figure(prm_scatter(histogram["counts"], histogram["edges_hu"], item.classes)))
    return Section(name, item.title, pictures, item.classes, tables)
