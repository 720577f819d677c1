"""Single machine operations that Numba has no spelling for. Only compiled code calls them."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from heritable.native.lowering import build_array, call_address

_WORD = ir.IntType(64)


@intrinsic
def count_ones(typingctx: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, sig, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(typingctx: Any, word: Any) -> Any:
    """64 for a word of zeros."""
    return types.int64(types.uint64), lambda context, builder, sig, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@intrinsic
def reverse_bits(typingctx: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, sig, args: builder.bitreverse(
        args[0]
    )


@intrinsic
def high_product(typingctx: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of a 128-bit product."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), _WORD)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def choose(typingctx: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that cannot be predicted."""
    kind = typingctx.unify_types(yes, no)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), generate


@intrinsic
def spread_bits(typingctx: Any, word: Any, address: Any) -> Any:
    """Write a word's bits, lowest first, as 64 bytes of 0 or 1."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), 64))
        spread = builder.zext(flags, ir.VectorType(ir.IntType(8), 64))
        builder.store(spread, builder.inttoptr(args[1], spread.type.as_pointer()), align=1)

    return types.none(types.uint64, types.int64), generate


@intrinsic
def prefetch(typingctx: Any, address: Any) -> Any:
    """Begin to bring the memory at an address into the cache, for writing."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        builder.call(function, [pointer, number(1), number(3), number(1)])

    return types.none(types.int64), generate


@intrinsic
def array_at(typingctx: Any, address: Any, length: Any, dtype: Any) -> Any:
    """The `length` items of `dtype` at an address."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], cgutils.voidptr_t)
        return build_array(context, builder, kind, data, [args[1]])

    return kind(types.int64, types.int64, dtype), generate


@intrinsic
def view(typingctx: Any, array: Any, start: Any, length: Any, dtype: Any) -> Any:
    """`length` items of `dtype`, from the array's flat item `start` on. Checks no bounds."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return build_array(context, builder, kind, builder.gep(data, [args[1]]), [args[2]])

    return kind(array, types.int64, types.int64, dtype), generate


@intrinsic
def address_of(typingctx: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, _WORD)

    return types.int64(array), generate


@intrinsic
def call_function(typingctx: Any, address: Any, argument: Any) -> Any:
    """Call the Numba function `float64(int64)` at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_address(context, builder, args[0], types.float64(types.int64), args[1:])

    return types.float64(types.int64, types.int64), generate


@intrinsic
def clock(typingctx: Any) -> Any:
    """`time.perf_counter()`, read without the GIL."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def declare(name: str, result: Any, *arguments: Any) -> Any:
            kind = ir.FunctionType(result, arguments)
            return cgutils.get_or_insert_function(builder.module, kind, name)

        if sys.version_info >= (3, 13):
            place = cgutils.alloca_once(builder, _WORD)
            builder.call(declare("PyTime_PerfCounterRaw", ir.IntType(32), place.type), [place])
            nanoseconds = builder.load(place)
        else:
            nanoseconds = builder.call(declare("_PyTime_GetPerfCounter", _WORD), [])
        return builder.fmul(builder.sitofp(nanoseconds, ir.DoubleType()), ir.DoubleType()(1e-9))

    return types.float64(), generate
