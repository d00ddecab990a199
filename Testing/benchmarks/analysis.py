"""Whole processes of ours beside one of elastix, on the near-normal scan and its simulated expiration."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LungTextureQuantLib.io.scans import load_scan
from Testing.benchmarks import elastix_peer
from Testing.benchmarks.timing import print_table, printed_seconds, whole_process
from Testing.support.breathing import simulate
from Testing.support.data import PROGRAM, SHARED

SCAN = SHARED / "data" / "near-normal-dicom"
SMALL_SHAPE = (121, 238, 238)
BATCH_CASES = 4


def peer_command(expiration, results, folder):
    """It gets plain files and our masks, which spares it reading DICOM and finding the lungs."""
    images = {"fixed": sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(SCAN))}
    images["moving"] = sitk.ReadImage(expiration)
    images |= {name: sitk.ReadImage(results / f"{name}.nrrd") > 0 for name in ("lungs", "expiration_lungs")}
    paths = [folder / f"{name}.mha" for name in images]
    for image, path in zip(images.values(), paths, strict=True):
        sitk.WriteImage(image, path)
    return [sys.executable, elastix_peer.__file__, *paths[:2], folder / "field.mha", *paths[2:]]


def write_resampled(scan, shape, path):
    grid = scan.geometry.scaled(np.array(scan.geometry.shape) / shape)
    sitk.WriteImage(scan.resampled(grid).to_image(), path)


def analyze_command(scan, out):
    return [*PROGRAM, "analyze", scan, "--out", out, "--overwrite"]


def batch_command(expiration, folder):
    rows = (f"case {number},{SCAN},{expiration}\n" for number in range(BATCH_CASES))
    (folder / "cohort.csv").write_text("subject,inspiration,expiration\n" + "".join(rows))
    return [*PROGRAM, "batch", folder / "cohort.csv", "--out", folder / "batch", "--workers", "2"]


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expiration, _ = simulate(SCAN, folder)
        write_resampled(load_scan(SCAN).hu, SMALL_SHAPE, folder / "small.nrrd")
        own_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
        both = [*analyze_command(SCAN, folder / "pair"), "--expiration", expiration]
        alone = analyze_command(SCAN, folder / "single")
        first, pair = whole_process(both, own_cache), whole_process(both, own_cache)
        megabytes = sum(path.stat().st_size for path in (folder / "pair").iterdir()) / 1e6
        peer = whole_process(peer_command(expiration, folder / "pair", folder))
        single = whole_process(alone, own_cache)
        in_panel = [sys.executable, "-m", "Testing.benchmarks.panel", folder / "fixed.mha"]
        overlay_seconds = printed_seconds(in_panel, own_cache)
        small = whole_process(analyze_command(folder / "small.nrrd", folder / "small"), own_cache)
        batch = whole_process(batch_command(expiration, folder), own_cache)

    def row(work, seconds, gigabytes=None):
        return work, f"{seconds:.1f} s", f"{seconds / peer.seconds:.2f}", f"{gigabytes:.1f} GB" if gigabytes else ""

    print_table(
        ("Work", "Measured", "Share of elastix's process", "Peak memory"),
        [
            row("Elastix's process, which only registers the pair", *peer),
            row("A pair, every default step", *pair),
            row("One scan, every default step", *single),
            row("The first overlay of one scan, in the panel", overlay_seconds),
            row("What the first run adds", first.seconds - pair.seconds),
            ("A pair's folder", f"{megabytes:.1f} MB", "", ""),
            row(f"One scan of {' × '.join(map(str, SMALL_SHAPE[::-1]))}", *small),
            ("A batch of pairs, with two workers", f"{3600 * BATCH_CASES / batch.seconds:.0f} cases an hour", "", ""),
            ("One process a pair, in turn", f"{3600 / pair.seconds:.0f} cases an hour", "", ""),
            row("`--help`", whole_process([*PROGRAM, "--help"]).seconds),
        ],
    )
