"""The report's tables: a row for each region, and a column for each measure that the results have."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..anatomy.mask_labels import PARTS
from ..io.results import Results
from .rendering import digits


class Row(NamedTuple):
    """``bar`` has the colour and percent of each class."""

    region: str
    cells: list[str]
    bar: list[tuple[str, float]]


class Table(NamedTuple):
    caption: str
    heads: list[str]
    rows: list[Row]


def values_by_region(results: Results) -> dict[str, dict[str, float]]:
    regions: dict[str, dict[str, float]] = {}
    for region, name, value, _ in results.measures:
        regions.setdefault(region, {})[name] = value
    return regions


def measure_table(
    results: Results, caption: str, columns: Collection[str], colours: Mapping[str, str] | None = None
) -> Table:
    """``columns`` names the measures, and ``colours`` gives those of the shares that make up a bar."""
    regions: dict[str, dict[str, float]] = {}
    units = {}
    for region, name, value, unit in results.measures:
        if name in columns:
            regions.setdefault(region, {})[name], units[name] = value, unit
    names = [name for name in columns if name in units]
    rows = [
        Row(
            region.replace("_", " ").capitalize(),
            [digits(own[name], units[name]) if name in own else "" for name in names],
            [(colour, own.get(name, 0.0)) for name, colour in (colours or {}).items()],
        )
        for region, own in sorted(regions.items(), key=lambda item: item[0] not in PARTS)  # lobes before thirds
    ]
    kinds = results.measure_kinds()
    return Table(caption, [kinds[name].heading for name in names], rows)
