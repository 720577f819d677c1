"""Python objects, by address, for compiled code that holds the GIL."""

import ctypes
import math
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import box, intrinsic, models, register_model

from heritable.native import Address, Ints, Struct, compiled
from heritable.native.functions import DATA_OFFSET
from heritable.native.machine import array_at

_TYPE_CELL = object.__basicsize__ // 8 - 1
_SHAPE_CELL = DATA_OFFSET // 8 + 2  # of an array: the address of its shape
_ARRAY_CELLS = np.ndarray.__basicsize__ // 8


class _ObjectType(types.Opaque):
    """A new reference, given up when passed as the only argument of a `python` method."""


register_model(_ObjectType)(models.OpaqueModel)
_OBJECT = _ObjectType("heritable.object")
Object = Annotated[Any, _OBJECT]


@box(_ObjectType)
def _box(kind: Any, value: Any, c: Any) -> Any:
    # `PyObject_CallMethod` takes a lone tuple for the list of arguments, so always give it one.
    arguments = c.pyapi.tuple_pack([value])
    c.pyapi.decref(value)
    return arguments


@intrinsic
def steal(typingctx: Any, address: Any) -> Any:
    """The new reference at an address, as an `Object`."""
    return _OBJECT(types.int64), lambda context, builder, sig, args: builder.inttoptr(
        args[0], cgutils.voidptr_t
    )


@compiled(inline=True)
def type_of(address: int) -> int:
    return array_at(address, _TYPE_CELL + 1, np.int64)[_TYPE_CELL]


def _call_api(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _new_reference(context: Any, builder: Any, name: str, *arguments: Any) -> Any:
    """The address of what a function of Python's C API returns; its exception passes through."""
    result = _call_api(builder, name, cgutils.voidptr_t, *arguments)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)
    return builder.ptrtoint(result, cgutils.intp_t)


@intrinsic
def call_object(typingctx: Any, function: Any, argument: Any) -> Any:
    """`function(argument)` as a new reference."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = (builder.inttoptr(arg, cgutils.voidptr_t) for arg in args)
        return _new_reference(context, builder, "PyObject_CallOneArg", *pointers)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def item_of(typingctx: Any, sequence: Any, index: Any) -> Any:
    """`sequence[index]` as a new reference."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        return _new_reference(context, builder, "PySequence_GetItem", pointer, args[1])

    return types.int64(types.int64, types.int64), generate


@intrinsic
def length_of(typingctx: Any, sequence: Any) -> Any:
    """`len(sequence)`, or -1 if it has none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        length = _call_api(builder, "PySequence_Size", cgutils.intp_t, pointer)
        with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, length)):
            context.get_python_api(builder).err_clear()
        return length

    return types.int64(types.int64), generate


@intrinsic
def release(typingctx: Any, address: Any) -> Any:
    """Give up a reference."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.get_python_api(builder).decref(builder.inttoptr(args[0], cgutils.voidptr_t))

    return types.none(types.int64), generate


@intrinsic
def take_float(typingctx: Any, number: Any) -> Any:
    """`float(number)`, giving up the reference."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        api = context.get_python_api(builder)
        pointer = builder.inttoptr(args[0], api.pyobj)
        value = api.float_as_double(pointer)
        api.decref(pointer)
        maybe_failed = builder.fcmp_ordered("==", value, value.type(-1))
        with builder.if_then(maybe_failed), builder.if_then(api.c_api_error()):
            context.call_conv.return_exc(builder)
        return value

    return types.float64(types.int64), generate


class Loan(Struct):
    """An array that is lent to a user's function, and used again only if it comes back untouched.

    Making an array costs more than breeding a child. Keeping the array or a view of it raises its
    reference count, and changing its shape, type or flags alters its header: comparing the
    object's own bytes catches both. It does not own its memory, so it cannot be resized.
    """

    address: Address
    data: Address
    header: Ints

    def __init__(self) -> None:
        self.header = np.zeros(_ARRAY_CELLS, np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return Loan, ()

    def renew(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        # Over a bytearray, views name this array as their base; over an array, they would skip it.
        memory = bytearray(math.prod(shape) * dtype.itemsize)
        self.array = np.ndarray(shape, dtype, memory)
        self.address = id(self.array)
        self.data = ctypes.addressof(ctypes.c_char.from_buffer(memory))

    @compiled(inline=True)
    def remember(self) -> None:
        cells = array_at(self.address, _ARRAY_CELLS, np.int64)
        for i in range(_ARRAY_CELLS):
            self.header[i] = cells[i]

    @compiled(inline=True)
    def set_length(self, length: int) -> None:
        """For a remembered array that is untouched, and was made at least so long."""
        array_at(self.header[_SHAPE_CELL], 1, np.int64)[0] = length

    @compiled(inline=True)
    def is_untouched(self) -> bool:
        if not self.address:
            return False
        cells = array_at(self.address, _ARRAY_CELLS, np.int64)
        differences = 0
        for i in range(_ARRAY_CELLS):
            differences |= self.header[i] ^ cells[i]
        return differences == 0
