"""Taking turns at Numba's own thread pool, which may abort if two threads enter it at once."""

import threading
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

import numba
from numba.extending import is_jitted

_TURN = threading.RLock()


def needs_turns(function: Any) -> bool:
    if not _is_parallel(function, set()):
        return False
    numba.get_num_threads()  # which makes Numba choose its threading layer
    return numba.threading_layer() == "workqueue"


def _is_parallel(function: Any, met: set[int]) -> bool:
    """Whether it has `parallel=True`, or names a function that has."""
    if is_jitted(function):
        if function.targetoptions.get("parallel"):
            return True
        function = function.py_func
    if not isinstance(function, FunctionType) or id(function) in met:
        return False
    met.add(id(function))
    cells = (cell.cell_contents for cell in function.__closure__ or () if cell != CellType())
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    return any(_is_parallel(inner, met) for inner in (*cells, *named))


class InTurn:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, x: Any) -> Any:
        with _TURN:
            return self.function(x)
