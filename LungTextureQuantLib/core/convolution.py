"""A layer of a convolutional network.

Arrays have axes (z, y, x, channel), and a frame of zeros along the axes that the network's kernels reach along. The
sums of a few pixels stay in the processor's vector registers until they are whole. numba cannot be led to that by
plain loops, so ``_Lanes`` gives it a vector type, which LLVM fits to any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .compiled import kernel
from .threads import Span, run_in_spans

LANES = 16
"""Outputs that are summed at a time."""
PIXELS = 6
"""Pixels that are summed at a time. Their sums take 12 of AVX's 16 registers."""
INPUT_GROUP = 4
Frame = tuple[int, int, int]
"""Its width along (z, y, x)."""


def add_frame(features: np.ndarray, frame: Frame) -> np.ndarray:
    """A float32 copy with zeros around it."""
    return np.pad(np.ascontiguousarray(features, np.float32), [(width, width) for width in (*frame, 0)])


def within_frame(framed: np.ndarray, frame: Frame) -> np.ndarray:
    """A view."""
    return framed[tuple(slice(width, size - width) for width, size in zip(frame, framed.shape, strict=False))]


def convolve(
    framed: np.ndarray, frame: Frame, weights: np.ndarray, bias: np.ndarray, floor: float = -np.inf
) -> np.ndarray:
    """Correlate with weights of shape (z, y, x, input, output), add the bias, and raise what is below a floor to it.

    The number of inputs is a multiple of ``INPUT_GROUP``. The result has the same frame.
    """
    *reach, inputs, outputs = weights.shape
    if framed.shape[3] != inputs or any(size // 2 > width for size, width in zip(reach, frame, strict=True)):
        raise ValueError(f"Weights of shape {weights.shape} do not fit {framed.shape[3]} inputs in a frame of {frame}.")
    framed = np.ascontiguousarray(framed, np.float32)
    first, *tap, channel = np.indices((inputs // INPUT_GROUP, *reach, INPUT_GROUP)).reshape(5, -1)
    channel += INPUT_GROUP * first
    steps = np.ravel_multi_index((*tap, channel), framed.shape)
    steps -= np.ravel_multi_index((*np.array(reach) // 2, 0), framed.shape)
    terms = np.pad(np.vstack([weights[*tap, channel], bias]), ((0, 0), (0, -outputs % LANES)))
    by_lanes = np.ascontiguousarray(terms.reshape(len(terms), -1, LANES).swapaxes(0, 1), np.float32)
    result = np.zeros((*framed.shape[:3], terms.shape[1]), np.float32)
    depth = len(framed) - 2 * frame[0]
    run_in_spans(_convolve_slices, depth, framed, frame, steps, by_lanes, np.float32(floor), result)
    return result[..., :outputs]


@kernel
def _convolve_slices(
    span: Span,
    framed: np.ndarray,
    frame: Frame,
    steps: np.ndarray,
    weights: np.ndarray,
    floor: np.float32,
    result: np.ndarray,
) -> None:
    """``steps`` lead from a pixel to its terms in the flat array. ``weights`` has the bias as its last term."""
    _, height, width, inputs = framed.shape
    outputs, terms = result.shape[3], len(steps)
    for z in range(span[0] + frame[0], span[1] + frame[0]):
        for y in range(frame[1], height - frame[1]):
            row = (z * height + y) * width
            last = row + width - frame[2] - 1
            for group in range(len(weights)):
                own = group * (terms + 1) * LANES
                for p in range(row + frame[2], last + 1, PIXELS):
                    q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)  # a row's last pixel may repeat
                    t, u = min(p + 4, last), min(p + 5, last)
                    at_p = at_q = at_r = at_s = at_t = at_u = _load(weights, own + terms * LANES)
                    for term in range(terms):
                        factors, step = _load(weights, own + term * LANES), steps[term]
                        at_p = _add_product(at_p, factors, framed, p * inputs + step)
                        at_q = _add_product(at_q, factors, framed, q * inputs + step)
                        at_r = _add_product(at_r, factors, framed, r * inputs + step)
                        at_s = _add_product(at_s, factors, framed, s * inputs + step)
                        at_t = _add_product(at_t, factors, framed, t * inputs + step)
                        at_u = _add_product(at_u, factors, framed, u * inputs + step)
                    _store(at_p, floor, result, p * outputs + group * LANES)
                    _store(at_q, floor, result, q * outputs + group * LANES)
                    _store(at_r, floor, result, r * outputs + group * LANES)
                    _store(at_s, floor, result, s * outputs + group * LANES)
                    _store(at_t, floor, result, t * outputs + group * LANES)
                    _store(at_u, floor, result, u * outputs + group * LANES)


class _Lanes(types.Type):
    """``LANES`` float32 values."""


_LANES = _Lanes("lanes")
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    """The values from a flat index on."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        address = _address(context, builder, array, *given)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _LANES(array, index), build


@intrinsic
def _add_product(_: Any, sums: Any, factors: Any, array: Any, index: Any) -> Any:
    """The sums plus the factors times the one value at a flat index."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        value = _repeat(builder, builder.load(_address(context, builder, array, *given[2:])))
        signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(multiply_add, [given[1], value, given[0]])

    return _LANES(sums, factors, array, index), build


@intrinsic
def _store(_: Any, sums: Any, floor: Any, array: Any, index: Any) -> Any:
    """Write the sums, or the floor where it is higher, from a flat index on."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        least = _repeat(builder, given[1])
        raised = builder.select(builder.fcmp_ordered("<", given[0], least), least, given[0])
        address = _address(context, builder, array, *given[2:])
        builder.store(raised, builder.bitcast(address, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(sums, floor, array, index), build


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
