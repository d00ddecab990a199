"""Disease of known extent, planted in a real scan. It shares no code with the network's training examples."""

import numpy as np

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.coarse_scan import coarsen_scan
from LungTextureQuantLib.anatomy.lungs import segment_airways, segment_lungs
from LungTextureQuantLib.core.filters import binary_dilation, block_mean, distance_to, gaussian
from LungTextureQuantLib.io.scans import load_scan

CONSOLIDATIONS = ("lower lobe", "upper lobe", "front and base", "dorsal", "lateral", "mass")


def segment(scan, **options):
    coarse = coarsen_scan(scan)
    return segment_lungs(scan, coarse, segment_airways(scan, coarse), **options)


class Patient:
    """A scan at about 2.5 × 1.4 × 1.4 mm, and its lungs by the threshold alone, which are the truth."""

    def __init__(self, source, seed=0):
        hu = load_scan(source).hu
        factors = (max(round(2.5 / hu.geometry.spacing_mm[0]), 1), 2, 2)
        self.volume = ltq.Volume(block_mean(hu.array, factors).round(), hu.geometry.scaled(factors))
        self.spacing = self.volume.geometry.spacing_mm
        self.scan = load_scan(self.volume)
        coarse = coarsen_scan(self.scan)
        self.airways = segment_airways(self.scan, coarse)
        self.sides = segment_lungs(self.scan, coarse, self.airways, use_network=False).sides
        self.rng = np.random.default_rng(seed)

    def noise(self, sigma_mm):
        field = gaussian(self.rng.standard_normal(self.sides.shape, dtype=np.float32), sigma_mm / self.spacing)
        return field / field.std()

    def region(self, name, side):
        """A part of one lung. Lobes end at a flat fissure, and the others are ragged."""
        lung = self.sides == side
        z, y, x = (axis * mm for axis, mm in zip(np.indices(lung.shape, sparse=True), self.spacing, strict=True))
        outwards = x if side == 2 else -x

        def beyond(height, share):
            height = np.broadcast_to(height, lung.shape)
            return lung & (height > np.quantile(height[lung], 1 - share))

        if name == "lower lobe":
            return beyond(y - 0.8 * z, 0.45)
        if name == "upper lobe":
            return beyond(z - 0.6 * y, 0.35)
        if name == "front and base":
            return beyond(-y - 0.5 * z, 0.15)
        if name == "dorsal":
            return beyond(y + 4 * self.noise(5), 0.25)
        if name == "lateral":
            return beyond(outwards + 4 * self.noise(5), 0.2)
        if name == "mass":
            points = np.argwhere(beyond(outwards + y, 0.02)) * self.spacing
            at = points[self.rng.integers(len(points))]
            return lung & (np.sqrt((z - at[0]) ** 2 + (y - at[1]) ** 2 + (x - at[2]) ** 2) < 45 + 3 * self.noise(5))
        depth = distance_to(~lung, self.spacing, 30.0)
        return beyond(y - 0.15 * z - depth, {"small effusion": 0.06, "large effusion": 0.25}[name])

    def filled(self, region, hu, keeps_vessels=True):
        """The scan with a region filled up to the chest wall, so that no dark line marks the pleura."""
        old = self.volume.array
        edge = binary_dilation(region, self.spacing, 3.0) & (self.sides == 0) & ~self.airways & (old < -110)
        new = hu + 12 * self.noise(0.7)
        new = np.where(region | edge, np.maximum(new, old) if keeps_vessels else new, old)
        interface = binary_dilation(region, self.spacing, 2.0) & (self.sides > 0) & ~region
        new[interface] = gaussian(new, 0.6)[interface]
        return load_scan(self.volume.with_array(new))

    def score(self, sides, region, side):
        """The region's share inside its lung, and what the mask gains beyond the true lungs, as a share of it."""
        spilt = (sides > 0) & (self.sides == 0)
        return np.mean(sides[region] == side), np.count_nonzero(spilt) / np.count_nonzero(region)
