"""A user's own Numba function, as a node of formulas."""

import inspect
import math
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError

from heritable.native import Floats, compiled
from heritable.native.adapters import CompiledCallback, is_compiled, result_type
from heritable.native.machine import array_at, call_function

MOST_CUSTOM = 4  # functions of one argument, and as many of two


class Custom(str):
    """It is the function's name, and so stands in a tree where "sin" would.

    slot: the symbol that it takes the place of in a genome.
    """

    function: Any
    nin: int  # its number of arguments, named as for a ufunc
    slot: str

    @classmethod
    def of(cls, function: Any, earlier: list["Custom"]) -> "Custom":
        name = getattr(function, "__name__", repr(function))
        if not is_compiled(function):
            raise TypeError(
                f"each of functions must be a name such as 'tanh', or a function with "
                f"@numba.njit, not {name}"
            )
        if not name.isidentifier():
            raise ValueError("a lambda among the functions has no name to print: use def")
        custom = cls(name)
        custom.function = function
        parameters = inspect.signature(function.py_func).parameters.values()
        custom.nin = sum(one.default is one.empty for one in parameters)
        if custom.nin not in (1, 2):
            raise TypeError(f"the function {name} must take one or two numbers")
        place = sum(other.nin == custom.nin for other in earlier)
        if place == MOST_CUSTOM:
            raise ValueError(f"functions takes up to {MOST_CUSTOM} of your own for each arity")
        custom.slot = slots(custom.nin)[place]
        try:
            result = result_type(function, *[types.float64] * custom.nin)
        except NumbaError as error:
            raise TypeError(f"the function {name} does not compile for floats") from error
        if not isinstance(result, types.Float | types.Integer | types.Boolean):
            raise TypeError(f"the function {name} must return one real number, not {result}")
        return custom

    def __getstate__(self) -> dict[str, Any]:
        """Machine code is made again where it is needed."""
        return {"function": self.function, "nin": self.nin, "slot": self.slot}

    @property
    def address(self) -> int:
        """Of code that takes a frame: the addresses of x, y and out, and their length."""
        if "_callback" not in vars(self):
            self._callback = _on_arrays(self.function, self.nin)
        return self._callback.address

    def __call__(self, *arguments: Any) -> Floats:
        """The values for arrays, from the code that the search uses."""
        x, y, out = (
            np.array(values, float, order="C")
            for values in np.broadcast_arrays(arguments[0], arguments[-1], 0.0)
        )
        frame = np.array([x.ctypes.data, y.ctypes.data, out.ctypes.data, out.size])
        _call(self.address, frame.ctypes.data)
        return out


@compiled
def _call(address: int, frame: int) -> float:
    return call_function(address, frame)


def slots(arity: int) -> list[str]:
    return [f"custom{arity}_{place}" for place in range(MOST_CUSTOM)]


def _on_arrays(function: Any, arity: int) -> CompiledCallback:
    """Where the function raises, as in a division by zero, the formula has no value."""
    binary: Any = function if arity == 2 else numba.njit(lambda x, _: function(x))

    def body(address: int) -> float:
        frame = array_at(address, 4, np.int64)
        x = array_at(frame[0], frame[3], np.float64)
        y = array_at(frame[1], frame[3], np.float64)
        out = array_at(frame[2], frame[3], np.float64)
        for i in range(len(out)):
            try:
                out[i] = binary(x[i], y[i])
            except Exception:
                out[i] = math.nan
        return 0.0

    return CompiledCallback(body)
