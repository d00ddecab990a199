"""The smooth surface through a volume that collects the most evidence.

Arrays have axes (u, v, w) in steps of 1 mm, and a surface is a height w over each (u, v). The plane is cut into cells.
A cell's state is a height and two slopes, and neighbours pay for bending and for steps. Dynamic programming along
rows and then columns, and the other way round, lets every cell weigh the evidence of all the others.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from ..core.compiled import kernel, subroutine
from ..core.threads import Span, run_in_spans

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
VECTOR_RUN = 32
"""A compiled loop takes so many values at a time, and is slow on what is left over."""


def average_patches(evidence: np.ndarray) -> np.ndarray:
    """The mean over a flat patch around each cell, two cells wide, with axes (u, v, rise in u, rise in v, w)."""
    cells = [-(-size // CELL_MM) for size in evidence.shape[:2]]
    means = np.zeros((*cells, len(RISES_MM), len(RISES_MM), evidence.shape[2]), np.float32)
    run_in_spans(_average_patches, len(means), np.ascontiguousarray(evidence, np.float32), means)
    return means


@kernel
def _average_patches(span: Span, evidence: np.ndarray, means: np.ndarray) -> None:
    for cell_u in range(*span):
        for rise_u in range(len(RISES_MM)):
            lines = np.zeros(evidence.shape[1:], np.float32)
            for u in range(max((cell_u - 1) * CELL_MM + 1, 0), min((cell_u + 1) * CELL_MM, len(evidence))):
                shift = round((u / CELL_MM - cell_u) * RISES_MM[rise_u])
                for v in range(len(lines)):
                    _add_shifted(lines[v], evidence[u, v], shift)
            for cell_v in range(means.shape[1]):
                for rise_v in range(len(RISES_MM)):
                    for v in range(max((cell_v - 1) * CELL_MM + 1, 0), min((cell_v + 1) * CELL_MM, len(lines))):
                        shift = round((v / CELL_MM - cell_v) * RISES_MM[rise_v])
                        _add_shifted(means[cell_u, cell_v, rise_u, rise_v], lines[v], shift)


@subroutine
def _add_shifted(mean: np.ndarray, column: np.ndarray, shift: int) -> None:
    target, source = mean[max(-shift, 0) :], column[max(shift, 0) :]
    for w in range(len(mean) - abs(shift)):
        target[w] += source[w] * np.float32(1 / (2 * CELL_MM - 1))


def search_surface(scores: np.ndarray) -> np.ndarray:
    """For each cell and height, the score of the best surface through it less that of the best of all.

    ``scores`` has the axes of ``average_patches``, and is changed. The result has axes (u, v, w), and is 0 at the
    best height.
    """
    slopes = (RISES_MM / CELL_MM) ** 2
    scores -= (SLOPE_COST * (slopes[:, None] + slopes)[..., None]).astype(np.float32)
    total = _gather(scores, 0, ACROSS_WEIGHT, np.empty_like(scores))
    _gather(total, 1, 1.0, total)
    _gather(_gather(scores, 1, ACROSS_WEIGHT, scores), 0, 1.0, total, adds=True)
    best = total.max(axis=(2, 3))
    return best - best.max(axis=2, keepdims=True)


def _gather(scores: np.ndarray, axis: int, weight: float, gathered: np.ndarray, *, adds: bool = False) -> np.ndarray:
    """Each state's score plus the best that the cells before it and after it along an axis can give, times a weight.

    It is written into ``gathered``, which may be ``scores``, or with ``adds`` is added to it.
    """
    rise_u, rise_v, height = np.indices(scores.shape[2:]).reshape(3, -1)
    rises = (rise_u, rise_v)[axis]
    shifts = RISES_MM[rises[height == 0]] // 2
    axes = ((rise_u, BEND_COST), (rise_v, BEND_COST), (height, STEP_COST))
    costs = np.array([np.where(at == end, np.inf, cost) for at, cost in axes for end in (0, at.max())], np.float32)
    source, target = (array.reshape(*scores.shape[:2], -1) for array in (scores, gathered))
    run_in_spans(_gather_lines, scores.shape[1 - axis], source, axis, np.float32(weight), shifts, costs, adds, target)
    return gathered


@kernel
def _gather_lines(
    span: Span,
    scores: np.ndarray,
    axis: int,
    weight: np.float32,
    shifts: np.ndarray,
    costs: np.ndarray,
    adds: bool,
    gathered: np.ndarray,
) -> None:
    """The last axis holds a cell's flattened states, so that every loop is long enough for vector instructions.

    Args:
        shifts: For each pair of slopes, the rise over half a cell.
        costs: For each of a state's three axes, those of taking the score before it and after it.
    """
    count, states = scores.shape[axis], scores.shape[2]
    depth = states // len(shifts)
    margin = len(RISES_MM) * depth + VECTOR_RUN
    framed, framed_spare = np.zeros(states + 2 * margin, np.float32), np.zeros(states + 2 * margin, np.float32)
    message = framed[margin:]
    forwards = np.empty((count, states), np.float32)
    for turn in range(2 * span[0], 2 * span[1]):
        line, direction = turn // 2, 1 - 2 * (turn % 2)
        framed.fill(0)
        for step in range(count):
            cell = step if direction > 0 else count - 1 - step
            u, v = (cell, line) if axis == 0 else (line, cell)
            own, before, total = scores[u, v], forwards[cell], gathered[u, v]
            if direction > 0:
                for state in range(states):
                    message[state] = before[state] = own[state] + message[state]
            else:
                for state in range(states):
                    before[state] = (before[state] + message[state]) * weight
                    message[state] += own[state]
                for state in range(states):
                    total[state] = total[state] + before[state] if adds else before[state]
            _advance_half_a_cell(framed, framed_spare, margin, depth, shifts, direction)
            _allow_change(framed_spare, framed, margin, len(RISES_MM) * depth, costs[0], costs[1])
            _allow_change(framed, framed_spare, margin, depth, costs[2], costs[3])
            _allow_change(framed_spare, framed, margin, np.int64(1), costs[4], costs[5])
            _advance_half_a_cell(framed, framed_spare, margin, depth, shifts, direction)
            framed, framed_spare = framed_spare, framed
            message = framed[margin:]


@subroutine
def _allow_change(
    old: np.ndarray, new: np.ndarray, margin: int, stride: int, cost_before: np.ndarray, cost_after: np.ndarray
) -> None:
    """Let each state take the score of a neighbour along one of their axes, less a cost. States start at ``margin``."""
    before, own, after, changed = old[margin - stride :], old[margin:], old[margin + stride :], new[margin:]
    for state in range(len(cost_before)):
        one, other = before[state] - cost_before[state], after[state] - cost_after[state]
        best = one if one > other else other
        changed[state] = best if best > own[state] else own[state]


@subroutine
def _advance_half_a_cell(
    old: np.ndarray, new: np.ndarray, margin: int, depth: int, shifts: np.ndarray, direction: int
) -> None:
    """Move each state along its slope. Heights beyond the volume count as its edge."""
    run = np.uint64(-(-depth // VECTOR_RUN) * VECTOR_RUN)  # what overruns is overwritten by the next slopes' heights
    for slopes in range(len(shifts)):
        rise, start = direction * shifts[slopes], margin + slopes * depth
        for w in range(run):
            new[np.uint64(start) + w] = old[np.uint64(start - rise) + w]
        edge = start if rise > 0 else start + depth - 1
        for w in range(abs(rise)):
            new[np.uint64(edge + w if rise > 0 else edge - w)] = old[np.uint64(edge)]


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
