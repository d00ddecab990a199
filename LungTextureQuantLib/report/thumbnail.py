"""A small picture of a case's lung mask, in which a wrong one shows at a glance."""

import io

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image, ImageDraw

from ..core.geometry import bounding_box
from ..core.scan import Scan
from ..io.results import Results

HEIGHT = 128
SLICE_WINDOW_HU = (-1050, 150)
PROJECTION_WINDOW_HU = (-900, 100)


def thumbnail(results: Results, scan: Scan) -> bytes:
    """A JPEG of the whole scan from the front, with the mask's thickness in colour, beside one axial slice.

    The view from the front shows a leak or a lost part wherever it lies. A scan with gaps has the slice alone.
    """
    lungs = results.maps["lungs"]
    sides = lungs.volume.turned_towards().array
    hu = scan.hu.array
    colours = {item.value: np.array(to_rgb(item.colour)) for item in lungs.classes}
    extent = scan.hu.geometry.shape * scan.hu.geometry.spacing_mm
    panels = []
    if scan.is_contiguous:
        rows = bounding_box(sides)[1]
        depths = {value: np.count_nonzero(sides[::-1, rows] == value, axis=1) for value in colours}
        layers = {value: (depth > 0) * (0.25 + 0.4 * depth / max(depth.max(), 1)) for value, depth in depths.items()}
        grey = np.interp(hu[::-1, rows].mean(axis=1), PROJECTION_WINDOW_HU, (0, 1))
        panels.append(_panel(grey, layers, colours, extent[2] / extent[0]))
    areas = np.cumsum(np.count_nonzero(sides, axis=(1, 2)))
    middle = int(np.searchsorted(areas, areas[-1] / 2))
    layers = {value: 0.4 * (sides[middle] == value) for value in colours}
    panels.append(_panel(np.interp(hu[middle], SLICE_WINDOW_HU, (0, 1)), layers, colours, extent[2] / extent[1]))
    picture = Image.fromarray(np.hstack(panels))
    data = io.BytesIO()
    draw = ImageDraw.Draw(picture)
    for x, letter in ((3, "R"), (picture.width - 10, "L")):
        draw.text((x, 2), letter, "white", stroke_width=1, stroke_fill="black")
    picture.save(data, "JPEG", quality=75)
    return data.getvalue()


def _panel(
    grey: np.ndarray, opacities: dict[int, np.ndarray], colours: dict[int, np.ndarray], aspect: float
) -> np.ndarray:
    rgb = np.repeat(grey[..., None], 3, axis=-1)
    for value, opacity in opacities.items():
        rgb += opacity[..., None] * (colours[value] - rgb)
    width = round(HEIGHT * min(max(aspect, 0.25), 4))
    return np.asarray(Image.fromarray((255 * rgb).astype(np.uint8)).resize((width, HEIGHT), Image.Resampling.LANCZOS))
