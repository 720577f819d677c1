"""How Numba types and lowers a struct's fields and method calls."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config, imputils
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, lower_getattr_generic, unbox
from numba.extending import lower_setattr_generic as lower_setattr

from heritable.native.functions import Compiled, Declared, InPython
from heritable.native.kinds import StructType

METHODS_CELL, OBJECT_CELL = 0, 1
_CELL = ir.IntType(64)


def _cell(builder: Any, struct: Any, index: int, kind: Any = _CELL) -> Any:
    cells = builder.bitcast(struct, _CELL.as_pointer())
    return builder.bitcast(builder.gep(cells, [_CELL(index)]), kind.as_pointer())


def build_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A contiguous array over memory that someone else owns."""
    item = context.get_data_type(kind.dtype)
    model = context.data_model_manager[kind]
    strides = [_CELL(context.get_abi_sizeof(item))]
    count = shape[0]
    for length in reversed(shape[1:]):
        strides = [builder.mul(strides[0], length), *strides]
        count = builder.mul(count, length)
    # Numba's `populate_array` goes through memory, in five times as many instructions to compile.
    array = ir.Constant(model.get_value_type(), None)
    place = model.get_field_position
    data = builder.bitcast(data, item.as_pointer())
    for name, value in ("nitems", count), ("itemsize", strides[-1]), ("data", data):
        array = builder.insert_value(array, value, place(name))
    for name, values in ("shape", shape), ("strides", strides):
        for axis, value in enumerate(values):
            array = builder.insert_value(array, value, [place(name), axis])
    return array


def call_address(context: Any, builder: Any, address: Any, signature: Any, args: Any) -> Any:
    """Call a compiled function by Numba's own convention, which lets exceptions through."""
    convention = context.call_conv
    kind = convention.get_function_type(signature.return_type, signature.args)
    function = builder.inttoptr(address, kind.as_pointer())
    status, result = convention.call_function(
        builder, function, signature.return_type, signature.args, args
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@unbox(StructType)
def _unbox(kind: Any, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    failed = cgutils.is_null(c.builder, address)
    pointer = cgutils.alloca_once_value(c.builder, cgutils.voidptr_t(None))
    with c.builder.if_then(c.builder.not_(failed)):
        c.builder.store(c.pyapi.long_as_voidptr(address), pointer)
        c.pyapi.decref(address)
    return NativeValue(c.builder.load(pointer), is_error=failed)


def _is_dynamic(receiver: StructType, name: str) -> bool:
    return name in receiver.cls._slots and not receiver.exact


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, receiver: StructType, name: str) -> Any:
        if name in receiver.cls._fields:
            return receiver.cls._fields[name].kind
        method: Any = getattr(receiver.cls, name, None)
        if not isinstance(method, Declared):
            return None

        class Call(templates.AbstractTemplate):
            key = (StructType, name)

            def generic(self, args: Any, kws: Any) -> Any:
                if isinstance(method, Compiled) and not _is_dynamic(receiver, name):
                    call = method._numba_type_.get_call_type(self.context, (receiver, *args), kws)
                    return call.as_method()
                result, arguments = method.declared
                if len(args) == len(arguments) and all(
                    map(self.context.can_convert, args, arguments)
                ):
                    return templates.signature(result, *arguments, recvr=receiver)
                return None

        return types.BoundFunction(Call, receiver)


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, receiver: StructType, struct: Any, name: str) -> Any:
    field = receiver.cls._fields[name]
    if isinstance(field.kind, types.Array):
        data = builder.load(_cell(builder, struct, field.cell, cgutils.voidptr_t))
        shape = [
            builder.load(_cell(builder, struct, field.cell + i)) for i in range(1, field.cells)
        ]
        return build_array(context, builder, field.kind, data, shape)
    place = _cell(builder, struct, field.cell, context.get_data_type(field.kind))
    value = context.unpack_value(builder, field.kind, place)
    if config.BOUNDSCHECK and isinstance(field.kind, StructType):
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, value)):
            context.call_conv.return_user_exc(builder, AttributeError, (field.never_set,))
    return value


@lower_setattr(StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].cls._fields[name]
    if not isinstance(field.kind, types.Number | types.Boolean):
        raise TypeError(f"compiled code can assign only to numbers, and {name} is {field.kind}")
    value = context.cast(builder, args[1], signature.args[1], field.kind)
    place = _cell(builder, args[0], field.cell, context.get_data_type(field.kind))
    context.pack_value(builder, field.kind, value, place)


def _call_python(context: Any, builder: Any, name: str, signature: Any, args: Any) -> Any:
    api = context.get_python_api(builder)
    result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    gil = api.gil_ensure()
    boxed = [
        api.from_native_value(kind, value)
        for kind, value in zip(signature.args[1:], args[1:], strict=True)
    ]
    owner = builder.load(_cell(builder, args[0], OBJECT_CELL, api.pyobj))
    returned = api.call_method(owner, name, boxed)
    for value in boxed:
        api.decref(value)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
        api.gil_release(gil)
        context.call_conv.return_exc(builder)
    if signature.return_type is not types.none:
        builder.store(api.to_native_value(signature.return_type, returned).value, result)
    api.decref(returned)
    api.gil_release(gil)
    return builder.load(result)


def _look_up(context: Any, builder: Any, receiver: StructType, struct: Any, name: str) -> Any:
    """The address of a virtual method."""
    slot = list(receiver.cls._slots).index(name)
    table = builder.load(_cell(builder, struct, METHODS_CELL, cgutils.voidptr_t))
    place = _cell(builder, table, slot)
    if receiver.cls._slots[name].only_if:
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(place))):
            signature = types.none(receiver, types.int64)
            _call_python(context, builder, "_fill_slot", signature, [struct, _CELL(slot)])
    return builder.load(place)


@cache
def register_method(name: str) -> None:
    @lower_builtin((StructType, name), StructType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        receiver = signature.args[0]
        method = getattr(receiver.cls, name)
        if _is_dynamic(receiver, name):
            address = _look_up(context, builder, receiver, args[0], name)
            result = call_address(context, builder, address, signature, args)
        elif isinstance(method, InPython):
            result = _call_python(context, builder, name, signature, args)
        else:
            function = context.get_function(method._numba_type_, signature)
            result = function(builder, args)
            context.add_linking_libs(getattr(function, "libs", ()))
        return imputils.impl_ret_new_ref(context, builder, signature.return_type, result)
