"""Products of many probabilities reach denormal numbers, which x86 CPUs can take 100 cycles on."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ogive.kernels.jit import intrinsic

_FLUSH_BITS = 0x8040  # MXCSR: flush results to zero, and read denormal operands as zero
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _control(builder: ir.IRBuilder, instruction: str, word: ir.Value) -> ir.Value:
    slot = cgutils.alloca_once_value(builder, word)
    if _IS_X86:
        kind = ir.FunctionType(ir.VoidType(), [slot.type])
        name = f"llvm.x86.sse.{instruction}"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [slot])
    return builder.load(slot)


@intrinsic
def flush_denormals(_: Any) -> Any:
    """Treat them as zero in this thread. Returns what `restore_denormals` needs."""

    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        before = _control(builder, "stmxcsr", ir.IntType(32)(0))
        _control(builder, "ldmxcsr", builder.or_(before, before.type(_FLUSH_BITS)))
        return before

    return types.int32(), lower


@intrinsic
def restore_denormals(_: Any, before: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: tuple) -> Any:
        _control(builder, "ldmxcsr", values[0])
        return context.get_dummy_value()

    return types.void(types.int32), lower
