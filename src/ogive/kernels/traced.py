"""Vectors whose operators write LLVM instructions, for functions that run while compiling."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils


def _operator(on_floats: str, on_integers: str = "", reflected: bool = False) -> Any:
    def method(self: Traced, other: Traced | float) -> Traced:
        operands = (self.value, self.like(other).value)[:: -1 if reflected else 1]
        if self.holds_floats:
            return self.wrap(getattr(self.builder, on_floats)(*operands, flags=["contract"]))
        return self.wrap(getattr(self.builder, on_integers)(*operands))

    return method


def _comparison(symbol: str) -> Any:
    def method(self: Traced, other: Traced | float) -> Traced:
        return self.wrap(self.builder.fcmp_ordered(symbol, self.value, self.like(other).value))

    return method


class Traced:
    """Lanes of floats, of their bits, or of truth values, while a function is being compiled."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)
    __and__, __or__ = _operator("", "and_"), _operator("", "or_")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __gt__ = _comparison("<"), _comparison(">")

    def __neg__(self) -> Traced:
        return self.wrap(self.builder.fneg(self.value))

    def __abs__(self) -> Traced:
        return self._call("fabs")

    def sqrt(self) -> Traced:
        return self._call("sqrt")

    @property
    def holds_floats(self) -> bool:
        return not isinstance(self.value.type.element, ir.IntType)

    @property
    def n_bits(self) -> int:
        element = self.value.type.element
        return {ir.FloatType(): 32, ir.DoubleType(): 64}.get(element) or element.width

    def shuffled(self, order: list[int]) -> Traced:
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
        return self.wrap(self.builder.shuffle_vector(self.value, self.value, mask))

    def wrap(self, value: ir.Value) -> Traced:
        return Traced(self.builder, value)

    def like(self, other: Traced | float) -> Traced:
        if isinstance(other, Traced):
            return other
        number = float(other) if self.holds_floats else other
        return self.wrap(ir.Constant(self.value.type, [number] * self.value.type.count))

    def reinterpreted(self) -> Traced:
        """The bits of floats as integers, or the reverse."""
        floats = ir.DoubleType() if self.n_bits == 64 else ir.FloatType()
        element = ir.IntType(self.n_bits) if self.holds_floats else floats
        vector = ir.VectorType(element, self.value.type.count)
        return self.wrap(self.builder.bitcast(self.value, vector))

    def _call(self, name: str) -> Traced:
        vector = self.value.type
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(vector, [vector]),
            f"llvm.{name}.v{vector.count}f{self.n_bits}",
        )
        return self.wrap(self.builder.call(function, [self.value]))


def where(condition: Traced, yes: Traced, no: Traced | float) -> Traced:
    return yes.wrap(yes.builder.select(condition.value, yes.value, yes.like(no).value))
