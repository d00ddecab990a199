"""L-BFGS with two things that scipy's lacks: a preconditioner, and steps that back away from an infinite cost."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ..core.progress import Progress

MEMORY = 6
MAX_BACKTRACKS = 8
BACKTRACK_FACTOR = 0.35
SUFFICIENT_DECREASE = 1e-4
"""The constant of the Armijo condition."""


def minimise(
    cost: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    precondition: Callable[[np.ndarray], np.ndarray],
    *,
    iterations: int,
    max_step: float,
    progress: Progress,
) -> np.ndarray:
    """Descend from a start of finite cost. No element moves by more than ``max_step`` in one iteration.

    ``cost`` returns a value and its gradient. The gradient, the preconditioned gradient and the result have the
    shape of ``start``.
    """
    point = start
    value, gradient = cost(start)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)
    smoothed = precondition(gradient)
    scale = 1.0
    for _ in progress.over(range(iterations)):
        direction = -gradient
        shares = []
        for move, change, curvature in reversed(history):
            shares.append(_dot(move, direction) / curvature)
            direction -= shares[-1] * change
        direction = scale * precondition(direction)
        for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
            direction += (share - _dot(change, direction) / curvature) * move
        move = direction * min(1.0, max_step / max(float(np.abs(direction).max()), 1e-12))
        for _ in range(MAX_BACKTRACKS):
            new_value, new_gradient = cost(point + move)
            if new_value < value + SUFFICIENT_DECREASE * _dot(gradient, move):
                break
            move *= BACKTRACK_FACTOR
        else:
            break
        change = new_gradient - gradient
        new_smoothed = precondition(new_gradient)
        if (curvature := _dot(move, change)) > 0:
            history.append((move, change, curvature))
            scale = curvature / _dot(change, new_smoothed - smoothed)
        point = point + move
        value = new_value
        gradient = new_gradient
        smoothed = new_smoothed
    return point


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.einsum("i,i", one.ravel(), other.ravel()))  # not BLAS, whose sums vary with its threads
