"""A hint for kernels that visit large tables at random: start to fetch a row before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

AHEAD = 12  # points: far enough to cover a fetch from the last cache level


@intrinsic
def _prefetch(_: Any, table: Any, row: Any, lines: Any) -> Any:
    """Fetch this many cache lines from the start of `table[row]`. A row past either end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, word = context.make_array(table)(context, builder, arguments[0]), ir.IntType(32)
        stride = cgutils.unpack_tuple(builder, array.strides)[0]
        offset = builder.mul(context.cast(builder, arguments[1], row, types.intp), stride)
        start = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(lines.literal_value):
            builder.call(hint, [cgutils.pointer_add(builder, start, 64 * line), word(0), word(3), word(1)])

    return (types.void(table, row, lines), generate) if isinstance(lines, types.IntegerLiteral) else None


prefetch: Any = _prefetch  # kernels call it without the typing context
