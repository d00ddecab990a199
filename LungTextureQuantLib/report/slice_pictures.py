"""Slices drawn pixel by pixel: the first page's picture, the report's label maps, and the mask's outline."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from scipy import ndimage

from ..core.fonts import REGULAR_FONT
from ..core.geometry import bounding_box
from ..core.outputs import LabelClass, Map
from ..core.volume import Volume
from .planes import PLANES, WINDOW_HU, Cut, overlay_opacity

PICTURE_SIZE = (530, 440)
"""The most pixels across and down, of each of the two panels."""
MARK_OPACITY = 0.8
GREY_BY_HU = {-1050: 0, -650: 105, -200: 135, 300: 255}
"""Steep for lung and again for soft tissue, so that airless lung can be told from fat, ribs and chest wall."""
PLANE_HEIGHT, PLANE_GAP = 350, 8
TITLE_HEIGHT, TITLE_FONT_PIXELS = 26, 15
OUTLINE_SLICES, OUTLINE_COLUMNS = 8, 4
OUTLINE_WIDTH = 1080
OUTLINE_MARGIN_MM = 25.0
OUTLINE_REACH_MM = 15.0
"""The slices are spread over the mask and this far beyond it, where a missed base or apex would lie."""


def marked_picture(hu: Volume, cut: Cut, labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """One slice as it is, beside the same with its classes in colour. ``labels`` are on the cut; the result is RGB."""
    size = _fit(cut, PICTURE_SIZE)
    plain = _grey(cut.of(hu, nearest=True), cut, size)
    marked = plain.copy()
    labels = _resize(labels, cut, size, Image.Resampling.NEAREST)
    for item in classes:
        own = labels == item.value
        marked[own] = (1 - MARK_OPACITY) * plain[own] + MARK_OPACITY * np.array(ImageColor.getrgb(item.colour))
    return _tile([_letter(panel, cut) for panel in (plain, marked)], 2)


def label_picture(hu: Volume, cuts: Sequence[Cut], labels: Map) -> np.ndarray:
    """What ``planes.label_figure`` shows, as RGB, in a fifth of the time that matplotlib takes to draw it."""
    colours = np.array([(0, 0, 0), *(ImageColor.getrgb(item.colour) for item in labels.classes)], np.float32)
    opacity = np.array([0, *map(overlay_opacity, labels.classes)], np.float32)[:, None, None]
    greys = np.arange(256, dtype=np.float32)[:, None]
    blends = np.rint(opacity * colours[:, None] + (1 - opacity) * greys).astype(np.uint8)
    font = ImageFont.truetype(REGULAR_FONT, TITLE_FONT_PIXELS)
    panels = []
    for cut in cuts:
        height_mm, width_mm = cut.extent_mm
        size = max(round(PLANE_HEIGHT * width_mm / height_mm), 1), PLANE_HEIGHT
        grey = np.interp(cut.of(hu, nearest=True), WINDOW_HU, (0, 255)).astype(np.uint8)
        values = _resize(cut.of(labels.volume, nearest=True), cut, size, Image.Resampling.NEAREST)
        panel = _letter(blends[values, _resize(grey, cut, size, Image.Resampling.HAMMING)], cut)
        titled = Image.new(
            "RGB", (max(size[0], int(font.getlength(cut.title))) + PLANE_GAP, PLANE_HEIGHT + TITLE_HEIGHT), "white"
        )
        titled.paste(Image.fromarray(panel), ((titled.width - size[0]) // 2, TITLE_HEIGHT))
        ImageDraw.Draw(titled).text((titled.width / 2, TITLE_HEIGHT / 2), cut.title, "black", font, "mm")
        panels.append(np.asarray(titled))
    return np.hstack(panels)


def outline_picture(hu: Volume, lungs: Map) -> np.ndarray:
    """The mask's outline on axial slices, from the head down. ``lungs`` is on the grid of ``hu``; the result is RGB."""
    spacing_mm = hu.geometry.spacing_mm
    margins = np.floor(np.array([OUTLINE_REACH_MM, OUTLINE_MARGIN_MM, OUTLINE_MARGIN_MM]) / spacing_mm)
    heights, *in_plane = bounding_box(lungs.volume.array, margins)
    shares = (np.arange(OUTLINE_SLICES) + 0.5) / OUTLINE_SLICES
    indices = np.unique(heights.start + (shares * (heights.stop - heights.start)).astype(int))[::-1]
    columns = min(len(indices), OUTLINE_COLUMNS)
    panels = []
    for index in indices.tolist():
        box = (slice(index, index + 1), *in_plane)
        cut = Cut(0, hu.geometry.cropped(box), PLANES[0][0])
        size = _fit(cut, (OUTLINE_WIDTH // max(columns, 2),) * 2)
        panel = _grey(hu.array[box][0], cut, size)
        sides = _resize(lungs.volume.array[box][0], cut, size, Image.Resampling.NEAREST)
        for item in lungs.classes:
            own = sides == item.value
            panel[own & ~ndimage.binary_erosion(own, np.ones((3, 3), bool))] = ImageColor.getrgb(item.colour)
        panels.append(_letter(panel, cut))
    return _tile(panels, columns)


def _fit(cut: Cut, most: tuple[int, ...]) -> tuple[int, int]:
    """The width and height in square pixels."""
    extent_mm = cut.extent_mm[::-1]
    width, height = np.maximum(np.rint(extent_mm * np.min(most / extent_mm)), 1)
    return int(width), int(height)


def _resize(values: np.ndarray, cut: Cut, size: tuple[int, int], method: Image.Resampling) -> np.ndarray:
    """With the head, or else the front, at the top."""
    return np.asarray(Image.fromarray(values if cut.axis == 0 else values[::-1]).resize(size, method))


def _grey(hu: np.ndarray, cut: Cut, size: tuple[int, int]) -> np.ndarray:
    grey = np.interp(hu, list(GREY_BY_HU), list(GREY_BY_HU.values())).astype(np.uint8)
    return np.repeat(_resize(grey, cut, size, Image.Resampling.BILINEAR)[..., None], 3, axis=-1)


def _letter(panel: np.ndarray, cut: Cut) -> np.ndarray:
    image = Image.fromarray(panel)
    font = ImageFont.load_default(15)
    for x, letter in zip((4, image.width - 14), PLANES[cut.axis][1:], strict=True):
        ImageDraw.Draw(image).text((x, 2), letter, "white", font, stroke_width=2, stroke_fill="black")
    return np.asarray(image)


def _tile(panels: Sequence[np.ndarray], columns: int) -> np.ndarray:
    framed = [np.pad(panel, ((0, 4), (0, 4), (0, 0)), constant_values=255) for panel in panels]
    framed += [np.full_like(framed[0], 255)] * (-len(framed) % columns)
    return np.vstack([np.hstack(framed[start : start + columns]) for start in range(0, len(framed), columns)])
