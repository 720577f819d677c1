"""Calling a user's Numba function from cached kernels, through a small adapter's address."""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, is_jitted

_BIT_GENERATOR_CALLS = ("next_uint64", "next_uint32", "next_double")


def is_compiled(function: Any) -> bool:
    return is_jitted(function) and function.targetoptions.get("nopython", True)


def point_type(dtype: np.dtype[Any]) -> Any:
    """The Numba type of one item of `dtype`: an array or a scalar."""
    item = numba.from_dtype(dtype.base)
    return types.Array(item, len(dtype.shape), "C") if dtype.shape else item


@global_compiler_lock
def result_type(function: Any, *arguments: Any) -> Any:
    """What a Numba function returns for these types. This compiles it."""
    signature = types.Dispatcher(function).get_call_type(function.typingctx, arguments, {})
    if signature is None:
        raise TypeError(
            f"{function.__name__} will be given {arguments}, but its Numba signature accepts only "
            f"{' or '.join(map(str, function.signatures))}"
        )
    return signature.return_type


class CompiledCallback:
    """`body` compiled as float64(int64), for `machine.call_function(address, ...)`."""

    def __init__(self, body: Callable[[int], float]) -> None:
        signature = types.float64(types.int64)
        self._dispatcher = numba.njit(signature, no_cpython_wrapper=True, no_cfunc_wrapper=True)(
            body
        )
        result = self._dispatcher.overloads[signature.args]
        self.address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def generator_addresses(generator: np.random.Generator) -> list[int]:
    """What `generator_at` needs to use a NumPy generator: its state, then three functions."""
    interface = generator.bit_generator.ctypes
    calls = (
        ctypes.cast(getattr(interface, call), ctypes.c_void_p) for call in _BIT_GENERATOR_CALLS
    )
    return [interface.state_address, *(call.value or 0 for call in calls)]


@intrinsic
def generator_at(typingctx: Any, addresses: Any) -> Any:
    """A `np.random.Generator` for compiled code, without the microseconds that unboxing takes."""
    kind = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(addresses)(context, builder, args[0]).data
        source = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))
        bits = source(context, builder)
        for i, name in enumerate(["state", *(f"fnptr_{call}" for call in _BIT_GENERATOR_CALLS)]):
            setattr(bits, name, builder.load(cgutils.gep_inbounds(builder, data, i)))
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return kind(addresses), generate
