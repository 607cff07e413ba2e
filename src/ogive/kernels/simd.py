"""Explicit vectors for numba: 64 bytes of numbers, worked on side by side.

LLVM's own vectoriser gives up on rows as short as a test's, so kernels `load` lanes, compute on
them and `store` them. A CPU with narrower registers gets several instructions for each step.

A function marked `vectorised` runs once, at compile time, on `Traced` values whose operators write
LLVM instructions. So formulas read as formulas, have no branches, and cost no type inference.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numpy.typing import DTypeLike, NDArray

from ogive.kernels.jit import intrinsic
from ogive.kernels.traced import Traced, where

BYTES = 64
WIDTH = BYTES // 8  # lanes of float64


def padded(length: Any, multiple: int = WIDTH) -> Any:
    return -(-length // multiple) * multiple


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray:
    """Zeros that start on a cache line, so that no load straddles two."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + BYTES, np.uint8)
    return raw[-raw.ctypes.data % BYTES :][:size].view(dtype).reshape(shape)


def widened(values: NDArray, length: int, dtype: DTypeLike = np.float64) -> NDArray:
    """An aligned copy, with zeros up to that length of the last axis."""
    wide = aligned((*values.shape[:-1], length), dtype)
    wide[..., : values.shape[-1]] = values
    return wide


class Vector(types.Type):
    """One vector, or a strip of several that every operation treats alike."""

    def __init__(self, dtype: types.Float, vectors: int = 1) -> None:
        self.dtype, self.vectors, self.count = dtype, vectors, 8 * BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {vectors})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Vector) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        super().__init__(manager, lanes, ir.ArrayType(vector, lanes.vectors))


def _vectors(context: Any, builder: Any, value: Any, kind: Any, lanes: Vector) -> list[Traced]:
    """The vectors of a strip, or as many copies of a number spread over all lanes."""
    if isinstance(kind, Vector):
        return [Traced(builder, builder.extract_value(value, at)) for at in range(lanes.vectors)]
    number = context.cast(builder, value, kind, lanes.dtype)
    empty = context.get_value_type(lanes).element(None)
    first = Traced(builder, builder.insert_element(empty, number, ir.IntType(32)(0)))
    return [first.shuffled([0] * lanes.count)] * lanes.vectors


def _strip(vectors: Sequence[Traced]) -> Any:
    return cgutils.pack_array(vectors[0].builder, [vector.value for vector in vectors])


def _define(function: Callable[..., Any], results: int, *patterns: tuple) -> None:
    """Teach numba to call `function` on lanes, or on lanes and plain numbers."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple, _: dict) -> Any:
            for kind in arguments:
                if isinstance(kind, Vector):
                    result = kind if results == 1 else types.UniTuple(kind, results)
                    return result(*map(types.unliteral, arguments))
            return None

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, Vector))
        pairs = zip(values, signature.args, strict=True)
        outcomes = list(map(function, *(_vectors(context, builder, *p, lanes) for p in pairs)))
        if results == 1:
            return _strip(outcomes)
        parts = list(map(_strip, zip(*outcomes, strict=True)))
        return context.make_tuple(builder, signature.return_type, parts)

    infer_global(function, types.Function(Typing))
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(lower)


def vectorised(results: int = 1) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `Traced` values callable in kernels as well."""

    def define(function: Callable[..., Any]) -> Any:
        _define(function, results)
        return function

    return define


for _name in ("add", "sub", "mul", "truediv", "iadd", "isub", "imul"):
    _pairs = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
    _define(getattr(operator, _name), 1, *_pairs)


@vectorised()
def larger(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@vectorised()
def sqrt(x: Any) -> Any:
    return x.sqrt()


@intrinsic
def folded(_: Any, strip: Any) -> Any:
    """The sum of a strip's vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        return _strip([reduce(operator.add, _vectors(context, builder, values[0], strip, strip))])

    return Vector(strip.dtype)(strip), lower


def _reduction(combine: Callable[[Traced, Traced], Traced]) -> Any:
    @intrinsic
    def fold(_: Any, lanes: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
            vector = reduce(combine, _vectors(context, builder, values[0], lanes, lanes))
            step = lanes.count
            while step := step // 2:
                vector = combine(vector, vector.shuffled([i ^ step for i in range(lanes.count)]))
            return builder.extract_element(vector.value, ir.IntType(32)(0))

        return lanes.dtype(lanes), lower

    return fold


sum_of, product_of, largest_of = map(_reduction, (operator.add, operator.mul, larger))


def _pointers(context: Any, builder: Any, signature: Any, values: tuple, lanes: Vector) -> list:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = ir.VectorType(context.get_data_type(array.dtype), lanes.count)
    first = builder.gep(data, [index])
    return [
        builder.bitcast(builder.gep(first, [index.type(at * lanes.count)]), vector.as_pointer())
        for at in range(lanes.vectors)
    ]


def _loader(lanes: Vector) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        pointers = _pointers(context, builder, signature, values, lanes)
        loaded = [builder.load(pointer, align=1) for pointer in pointers]
        if signature.args[0].dtype != lanes.dtype:
            loaded = [builder.sitofp(v, context.get_value_type(lanes).element) for v in loaded]
        return cgutils.pack_array(builder, loaded)

    return lower


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes from this flat index on."""
    lanes = Vector(array.dtype)
    return lanes(array, index), _loader(lanes)


@intrinsic
def load_signs(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Small integers, as lanes of the same kind as `like`."""
    return like(array, index, like), _loader(like)


@intrinsic(prefer_literal=True)
def load_strip(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Several vectors as one value. Their number must be a constant."""
    lanes = Vector(array.dtype, vectors.literal_value)
    return lanes(array, index, vectors), _loader(lanes)


@intrinsic
def width_of(_: Any, array: Any) -> Any:
    """How many of this array's numbers fill a vector, as a constant."""
    width = Vector(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, width)


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes from this flat index on, rounded to the array's precision."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        narrow = ir.VectorType(context.get_data_type(array.dtype), lanes.count)
        for at, pointer in enumerate(_pointers(context, builder, signature, values, lanes)):
            vector = builder.extract_value(values[2], at)
            vector = vector if array.dtype == lanes.dtype else builder.fptrunc(vector, narrow)
            builder.store(vector, pointer, align=1)
        return context.get_dummy_value()

    return types.void(array, index, lanes), lower


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """One float in every lane."""
    lanes = Vector(number)

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        return _strip(_vectors(context, builder, values[0], number, lanes))

    return lanes(number), lower


@intrinsic
def zeros_for(_: Any, array: Any) -> Any:
    """Zeros in this array's precision."""
    lanes = Vector(array.dtype)
    return lanes(array), lambda context, *_: context.get_constant_null(lanes)
