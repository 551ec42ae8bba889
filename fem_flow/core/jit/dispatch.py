"""Calls from a kernel whose target is not fixed in its source."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

POINT_FUNCTION = types.float64(types.CPointer(types.float64))


def by_type(stub: Callable[..., Any]) -> Any:
    """`functools.singledispatch` for kernels: the class of a named tuple, the first argument, picks the code.

    The choice is made when the kernel compiles, and the code is inlined. Register each case in the stub's own module,
    where the kernel cache sees it.
    """
    generic = singledispatch(stub)

    @overload(generic, strict=False, jit_options={"forceinline": True, "error_model": "numpy"})
    def choose(*args: Any) -> Callable[..., Any]:
        case = generic.dispatch(args[0].instance_class)
        assert case.__module__ == stub.__module__
        return case

    return generic


def _call_at(context: Any, address: Any, point: Any) -> tuple:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[1])(context, builder, args[1]).data
        prototype = ir.FunctionType(ir.DoubleType(), [data.type])
        return builder.call(builder.inttoptr(args[0], prototype.as_pointer()), [data])

    return types.float64(address, point), emit


call_at: Callable[[int, Any], float] = cast(Any, intrinsic(_call_at))
"""Call a compiled POINT_FUNCTION on an array. A kernel that is given only an address can be cached on disk."""
