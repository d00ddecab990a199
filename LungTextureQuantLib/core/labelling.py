"""Numbering the connected parts of a mask. It works on runs of voxels, where scipy's ``label`` visits each voxel."""

import numpy as np

from .compiled import inlined, kernel


def label_parts(mask: np.ndarray, *, in_plane: bool = False) -> tuple[np.ndarray, int]:
    """Int32 labels 1, 2, ... for the parts whose voxels share faces, in C order of their first voxels, and their count.

    ``mask`` is boolean, with axes (z, y, x) or (y, x). With ``in_plane``, no part reaches into the next slice.
    """
    height, width = mask.shape[-2:]
    rows = np.zeros((int(np.prod(mask.shape[:-1])), width + 1), bool)  # the last column ends each row's last run
    rows.reshape(*mask.shape[:-1], width + 1)[..., :-1] = mask
    edges = np.flatnonzero(np.diff(rows.ravel(), prepend=False))
    labels = np.zeros(mask.shape, np.int32)
    return labels, _label_runs(edges, height, width + 1, in_plane, labels.ravel())


@kernel
def _label_runs(edges: np.ndarray, height: int, stride: int, in_plane: bool, labels: np.ndarray) -> int:
    """``edges`` are the start and the stop of each run, in rows of ``stride``, which is one more than the labels'."""
    runs = len(edges) // 2
    parents = np.empty(runs, np.int64)
    above = below = 0
    for run in range(runs):
        parents[run] = run
        if edges[2 * run] // stride % height:
            above = _join(edges, parents, run, above, stride)
        if not in_plane:
            below = _join(edges, parents, run, below, height * stride)
    count = 0
    for run in range(runs):  # a parent comes before its children, and gives way to its label
        if parents[run] == run:
            count += 1
            parents[run] = count
        else:
            parents[run] = parents[parents[run]]
        row = edges[2 * run] // stride
        labels[edges[2 * run] - row : edges[2 * run + 1] - row].fill(parents[run])
    return count


@inlined
def _join(edges: np.ndarray, parents: np.ndarray, run: int, first: int, back: int) -> int:
    """Join a run to those that it overlaps when moved back, from ``first`` on. Returns ``first`` for the next run."""
    while edges[2 * first + 1] <= edges[2 * run] - back:
        first += 1
    other = first
    while edges[2 * other] < edges[2 * run + 1] - back:
        one, two = _root(parents, run), _root(parents, other)
        parents[max(one, two)] = min(one, two)
        other += 1
    return first


@kernel
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
