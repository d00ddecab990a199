"""The smooth surface through a volume that collects the most evidence.

Arrays have axes (u, v, w) in steps of 1 mm, and a surface is a height w over each (u, v). The plane is cut into cells.
A cell's state is a height and two slopes, and neighbours pay for bending and for steps. Dynamic programming along
rows and then columns, and the other way round, lets every cell weigh the evidence of all the others.
"""

import numpy as np
from numba import prange
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from ..core.compiled import kernel, parallel_kernel

CELL_MM = 6
RISES_MM = np.arange(-8, 9, 2)
"""Over one cell, so that slopes reach 53 degrees."""
BEND_COST = 0.2
"""For a change of slope by one of ``RISES_MM``, in units of a cell's score."""
STEP_COST = 0.2
"""For each millimetre by which neighbouring cells fail to meet."""
SLOPE_COST = 0.03
"""For a slope of 45 degrees. It decides where there is no evidence."""
ACROSS_WEIGHT = 0.25
"""Scales what a cell has gathered along one axis before it is gathered along the other, so that bending still costs."""


def average_patches(evidence: np.ndarray) -> np.ndarray:
    """The mean over a flat patch around each cell, two cells wide, with axes (u, v, rise in u, rise in v, w)."""
    cells = [-(-size // CELL_MM) for size in evidence.shape[:2]]
    means = np.zeros((*cells, len(RISES_MM), len(RISES_MM), evidence.shape[2]), np.float32)
    _average_patches(np.ascontiguousarray(evidence, np.float32), means)
    return means


@parallel_kernel
def _average_patches(evidence: np.ndarray, means: np.ndarray) -> None:
    for cell_u in prange(means.shape[0]):
        for rise_u in range(len(RISES_MM)):
            lines = np.zeros(evidence.shape[1:], np.float32)
            for u in range(max((cell_u - 1) * CELL_MM + 1, 0), min((cell_u + 1) * CELL_MM, len(evidence))):
                shift = round((u / CELL_MM - cell_u) * RISES_MM[rise_u])
                for v in range(len(lines)):
                    _add_shifted(lines[v], evidence[np.int64(u), v], shift)
            for cell_v in range(means.shape[1]):
                for rise_v in range(len(RISES_MM)):
                    for v in range(max((cell_v - 1) * CELL_MM + 1, 0), min((cell_v + 1) * CELL_MM, len(lines))):
                        shift = round((v / CELL_MM - cell_v) * RISES_MM[rise_v])
                        _add_shifted(means[cell_u, cell_v, rise_u, rise_v], lines[v], shift)


@kernel
def _add_shifted(mean: np.ndarray, column: np.ndarray, shift: int) -> None:
    target, source = mean[max(-shift, 0) :], column[max(shift, 0) :]
    for w in range(len(mean) - abs(shift)):
        target[w] += source[w] * np.float32(1 / (2 * CELL_MM - 1))


def search_surface(scores: np.ndarray) -> np.ndarray:
    """For each cell and height, the score of the best surface through it less that of the best of all.

    ``scores`` has the axes of ``average_patches``. The result has axes (u, v, w), and is 0 at the best height.
    """
    slopes = (RISES_MM / CELL_MM) ** 2
    scores = scores - (SLOPE_COST * (slopes[:, None] + slopes)[..., None]).astype(np.float32)
    total = _gather(_gather(scores, 0, ACROSS_WEIGHT), 1, 1.0)
    total += _gather(_gather(scores, 1, ACROSS_WEIGHT), 0, 1.0)
    best = total.max(axis=(2, 3))
    return best - best.max(axis=2, keepdims=True)


def _gather(scores: np.ndarray, axis: int, weight: float) -> np.ndarray:
    """Add to each state's score the best that the cells before it and after it along an axis can give."""
    total = scores.copy()
    _gather_lines(scores, axis, total)
    total *= np.float32(weight)
    return total


@parallel_kernel
def _gather_lines(scores: np.ndarray, axis: int, total: np.ndarray) -> None:
    for line in prange(scores.shape[1 - axis]):
        _gather_line(scores, axis, np.int64(line), total)


@kernel
def _gather_line(scores: np.ndarray, axis: int, line: int, total: np.ndarray) -> None:
    count, (rises, _, depth) = scores.shape[axis], scores.shape[2:]
    for direction in (1, -1):
        message = np.zeros(rises * rises * depth, np.float32)
        spare = np.zeros(rises * rises * depth, np.float32)
        for step in range(count):
            cell = step if direction > 0 else count - 1 - step
            u, v = (cell, line) if axis == 0 else (line, cell)
            own, gathered = scores[u, v].ravel(), total[u, v].ravel()
            for state in range(len(own)):
                gathered[state] += message[state]
                message[state] += own[state]
            _advance_half_a_cell(message, spare, axis, direction)
            _allow_change(spare, message, rises * depth, rises, BEND_COST)
            _allow_change(message, spare, depth, rises, BEND_COST)
            _allow_change(spare, message, 1, depth, STEP_COST)
            _advance_half_a_cell(message, spare, axis, direction)
            message, spare = spare, message


@kernel
def _allow_change(before: np.ndarray, after: np.ndarray, stride: int, count: int, cost: float) -> None:
    """Let each of the flattened states take the score of a neighbour along one of their axes, less a cost."""
    for state in range(len(before)):
        after[state] = before[state]
    for start in range(0, len(before), stride * count):
        for source_start, target_start in ((start, start + stride), (start + stride, start)):
            source, target = before[source_start:], after[target_start:]
            for state in range(stride * (count - 1)):
                changed = source[state] - np.float32(cost)
                target[state] = changed if changed > target[state] else target[state]


@kernel
def _advance_half_a_cell(before: np.ndarray, after: np.ndarray, axis: int, direction: int) -> None:
    """Move each of the flattened states along its slope. Heights beyond the volume count as its edge."""
    rises = len(RISES_MM)
    depth = len(before) // rises**2
    for slopes in range(rises**2):
        rise = direction * RISES_MM[slopes // rises if axis == 0 else slopes % rises] // 2
        old, new = before[slopes * depth : (slopes + 1) * depth], after[slopes * depth : (slopes + 1) * depth]
        for w in range(abs(rise)):
            new[w], new[depth - 1 - w] = old[0], old[depth - 1]
        source, target = old[max(-rise, 0) :], new[max(rise, 0) :]
        for w in range(depth - abs(rise)):
            target[w] = source[w]


def fit_thin_plate(heights: np.ndarray, weights: np.ndarray, stiffness: float, tolerance_mm: float) -> np.ndarray:
    """A smooth surface near weighted heights on a 2D grid. Heights much further off than the tolerance are ignored."""
    rows, columns = heights.shape
    bending = sparse.vstack(
        [
            sparse.kron(_differences(rows, 2), sparse.identity(columns)),
            sparse.kron(sparse.identity(rows), _differences(columns, 2)),
            np.sqrt(2) * sparse.kron(_differences(rows, 1), _differences(columns, 1)),
        ]
    )
    energy = bending.T @ bending
    trust = np.ones(heights.size)
    for factor in (30, 10, 3, 1, 1):  # stiff at first, so that stray heights stand out
        own = weights.ravel() * trust + 1e-6
        fitted = spsolve((factor * stiffness * energy + sparse.diags(own)).tocsc(), own * heights.ravel())
        trust = 1 / (1 + ((fitted - heights.ravel()) / tolerance_mm) ** 2)
    return fitted.reshape(heights.shape)


def _differences(size: int, order: int) -> sparse.csr_matrix:
    return sparse.csr_matrix(np.diff(np.eye(size), order, axis=0))


def expand_cells(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate a value for each cell to every millimetre of a plane of this shape."""
    return ndimage.map_coordinates(values, np.indices(shape[:2]) / CELL_MM, order=3, mode="nearest")
