"""Explicit SIMD vectors for Numba, so that speed does not hang on the auto-vectoriser.

An array is seen as rows of one register each, or of a few if it is wide. A vector is such a row:
one number for each of several data points, in the precision of the array that it came from.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, from_dtype, njit, types
from numba.core.registry import cpu_target

from specsweep.engines.numba.caching import compiled

# These features are part of Numba's cache key, so cached code always matches the width.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32
_WIDE_BYTES = 128

type Vector = Any
type Rows = Any

# Kernels allocate nothing, so they go without reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point, cached on disk."""
    return cast(Function, compiled(function, nogil=True, **_OPTIONS))


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(function, forceinline=True, **wrappers, **_OPTIONS))


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(definition))


class _WideRows(np.ndarray):
    """Numba compiles a kernel anew for these, with vectors of several registers."""


class _WideRowsType(types.Array):  # type: ignore[misc]
    pass


extending.register_model(_WideRowsType)(extending.models.ArrayModel)


@extending.typeof_impl.register(_WideRows)  # type: ignore[untyped-decorator]
def _type_of_wide_rows(rows: Any, _: Any) -> Any:
    return _WideRowsType(
        from_dtype(rows.dtype), rows.ndim, "C", name=f"wide{rows.ndim}({rows.dtype})"
    )


def aligned_rows(count: int, dtype: str, *, wide: bool = False) -> Rows:
    """Zeroed rows, each starting on a register's boundary."""
    row_bytes = _WIDE_BYTES if wide else REGISTER_BYTES
    raw = np.zeros((count + 1) * row_bytes, np.uint8)
    start = -raw.ctypes.data % row_bytes
    rows = raw[start : start + count * row_bytes].view(dtype, _WideRows if wide else np.ndarray)
    return rows.reshape(count, row_bytes // rows.itemsize)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, rows: Any) -> None:
        row_bytes = _WIDE_BYTES if isinstance(rows, _WideRowsType) else REGISTER_BYTES
        self.dtype, self.lanes = rows.dtype, row_bytes * 8 // rows.dtype.bitwidth
        super().__init__(f"vector({self.dtype}, {self.lanes})")

    @property
    def in_llvm(self) -> Any:
        element = ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType()
        return ir.VectorType(element, self.lanes)


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.in_llvm)


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, VectorType(array_type).in_llvm.as_pointer()), [row])


@_intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, rows, *args), align=REGISTER_BYTES)

    return VectorType(rows)(rows, types.intp), emit


@_intrinsic
def store(_: Any, rows: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, rows, *args[:2]), align=REGISTER_BYTES)

    return types.void(rows, types.intp, vector), emit


@_intrinsic
def splat(_: Any, rows: Any, scalar: Any) -> Any:
    """The scalar in every lane, in the precision of `rows`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        register, i32 = VectorType(rows).in_llvm, ir.IntType(32)
        first = builder.insert_element(ir.Constant(register, None), args[1], i32(0))
        everywhere = ir.Constant(ir.VectorType(i32, register.count), None)
        return builder.shuffle_vector(first, first, everywhere)

    return VectorType(rows)(rows, rows.dtype), emit


@_intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, i32 = args[0], ir.IntType(32)
        while (half := total.type.count // 2) > 0:
            low, high = (
                builder.shuffle_vector(total, total, ir.VectorType(i32, half)(list(lanes)))
                for lanes in (range(half), range(half, 2 * half))
            )
            total = builder.fadd(low, high)
        return builder.extract_element(total, i32(0))

    return vector.dtype(vector), emit


@_intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c for scalars, rounded once."""
    double = types.float64
    return double(double, double, double), lambda _, builder, __, args: builder.fma(*args)


@_intrinsic
def parity(_: Any, bits: Any) -> Any:
    """1 if an odd number of bits is set, else 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(builder.ctpop(args[0]), args[0].type(1))

    return types.intp(types.intp), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def typer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, VectorType) and a == b else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])  # allows fusing

    extending.type_callable(operation)(typer)
    extending.lower_builtin(operation, VectorType, VectorType)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
