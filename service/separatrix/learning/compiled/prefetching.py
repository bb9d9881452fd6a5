"""The processor's prefetch instruction, which numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def fetch_line(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line that holds array[index], without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address = builder.bitcast(address, cgutils.voidptr_t)
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # These mean: read, high locality, data cache.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *flags])

    return types.void(array, types.intp), emit
