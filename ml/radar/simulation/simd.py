"""Vectors of 16 float32 values for numba kernels, with +, - and *.

numba's own vectoriser checks for overlap and mops up a remainder on every row, which takes as long
as a short row itself unless the row's length is compiled in. Explicit vectors need neither, so one
compiled kernel serves every domain. LLVM splits them to fit the processor.

numba's disk cache watches only the kernel's own file: touch that after changing this one.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its annotation counts the typing context as an argument

LANES = 16
_BYTES = 4 * LANES
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
FLUSH_DENORMALS = 0x8040  # the flush-to-zero and denormals-are-zero bits of x86's MXCSR


class _VectorType(types.Type):
    pass


_vector = _VectorType("mercek.float32x16")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def zeros(*shape: int) -> np.ndarray:
    """(*shape, LANES) float32, with each vector on a cache line of its own."""
    size = int(np.prod(shape)) * LANES
    spare = np.zeros(size + LANES, np.float32)
    skip = -spare.ctypes.data % _BYTES // 4
    return spare[skip : skip + size].reshape(*shape, LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    start = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(start, _FLOATS.as_pointer()), [at], source_etype=_FLOATS)


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """Vector number `at` of a contiguous float32 array. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4, typ=_FLOATS)

    return _vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _vector), emit


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, LANES)(list(lanes)))


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], _INT(0))
        return _pick(builder, first, first, [0] * LANES)

    return _vector(types.float32), emit


@intrinsic
def straddle(typing: Any, left: Any, right: Any, start: Any) -> Any:
    """The vector that begins at lane `start` of `left` and goes on into `right`."""
    if not isinstance(start, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = range(start.literal_value, start.literal_value + LANES)
        return _pick(builder, arguments[0], arguments[1], lanes)

    return _vector(_vector, _vector, start), emit


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])  # a * b + c fuses

        return _vector(_vector, _vector), emit

    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@intrinsic
def swap_float_mode(typing: Any, keep: Any, turn_on: Any) -> Any:
    """Set this thread's mode to `mode & keep | turn_on`, and return the old one. Only on x86.

    Ahead of a wave the field fades through the denormal numbers, on which Intel's processors take
    a slow path. Arm's do not.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not _X86:
            return _INT(0)
        mode = cgutils.alloca_once(builder, _INT)
        takes_address = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        read, write = (
            cgutils.get_or_insert_function(builder.module, takes_address, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        address = builder.bitcast(mode, cgutils.voidptr_t)
        builder.call(read, [address])
        old = builder.load(mode)
        builder.store(builder.or_(builder.and_(old, arguments[0]), arguments[1]), mode)
        builder.call(write, [address])
        return old

    return types.int32(types.int32, types.int32), emit
