"""What compiled loops need of memory, and Numba does not offer."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line. NumPy's own would make a row of 64 bytes cost two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    copy = aligned_zeros(array.shape, dtype)
    copy[...] = array
    return copy


def _prefetch(_typing: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, keep_close, as_data = flag(0), flag(3), flag(1)
        builder.call(
            function, [builder.inttoptr(arguments[0], pointer), to_read, keep_close, as_data]
        )

    return types.void(types.intp), generate


def _copy_bytes(_typing: Any, target: Any, source: Any, size: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        to, start = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memcpy(builder, to, start, arguments[2], 1)

    return types.void(types.intp, types.intp, types.intp), generate


# C's memcpy, by addresses. Assigning a slice takes Numba ten times as long.
copy_bytes = cast(Callable[[int, int, int], None], intrinsic(_copy_bytes))
# Asks for the cache line at an address, and goes on. A wrong address does no harm.
prefetch = cast(Callable[[int], None], intrinsic(_prefetch))
