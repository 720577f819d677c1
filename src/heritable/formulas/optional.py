"""The values and slopes of the functions that a search uses only if it is asked to."""

import math
from collections.abc import Sequence

import numpy as np

from heritable.formulas.custom import Custom
from heritable.formulas.elementary import exp
from heritable.formulas.symbols import ABS, ARCSIN, ARCTAN, MAX, MIN, POW, SYMBOLS, TANH
from heritable.native import Floats, Ints, Struct, compiled, virtual
from heritable.native.machine import address_of, call_function

_NUDGE = 1e-6  # of an argument's size
_SMALL = 1e-3  # below which tanh is its series, as a difference of exponentials loses digits


@compiled(inline=True)
def is_optional(symbol: int) -> bool:
    """For the symbol of a function."""
    return MIN <= symbol < POW or symbol >= TANH


class OptionalFunctions(Struct):
    """For one thread. A function of one argument ignores y."""

    addresses: Ints  # by symbol, for the user's own
    frame: Ints
    nudges: Floats
    moved: Floats
    below: Floats

    def __init__(self, customs: Sequence[Custom], rows: int) -> None:
        self.addresses = np.zeros(len(SYMBOLS), int)
        for custom in customs:
            self.addresses[SYMBOLS.index(custom.slot)] = custom.address
        self.frame = np.array([0, 0, 0, rows])
        self.nudges, self.moved, self.below = np.zeros((3, rows))

    @virtual
    def evaluate(self, symbol: int, x: Floats, y: Floats, out: Floats) -> None:
        """NaN in an argument gives NaN, as in NumPy."""
        if symbol == TANH:
            for i in range(len(out)):
                series = x[i] * (1 - x[i] * x[i] / 3)
                value = 1 - 2 / (exp(2 * x[i]) + 1)
                out[i] = series if abs(x[i]) < _SMALL else value
        elif symbol == ABS:
            for i in range(len(out)):
                out[i] = abs(x[i])
        elif symbol == ARCTAN:
            for i in range(len(out)):
                out[i] = math.atan(x[i])
        elif symbol == ARCSIN:
            for i in range(len(out)):
                out[i] = math.asin(x[i])
        elif symbol in (MIN, MAX):
            sign = 1.0 if symbol == MIN else -1.0
            for i in range(len(out)):
                out[i] = x[i] if sign * x[i] < sign * y[i] or math.isnan(x[i]) else y[i]
        else:
            self.frame[0] = address_of(x)
            self.frame[1] = address_of(y)
            self.frame[2] = address_of(out)
            call_function(self.addresses[symbol], address_of(self.frame))

    @virtual
    def differentiate(
        self, symbol: int, x: Floats, y: Floats, by_y: bool, adjoint: Floats, out: Floats
    ) -> None:
        """The adjoint of x or y, by central differences. It is 0 at the edge of the domain."""
        argument = y if by_y else x
        nudges, moved = self.nudges, self.moved
        for i in range(len(out)):
            nudges[i] = _NUDGE * (abs(argument[i]) if argument[i] else 1.0)
        for side in (-1.0, 1.0):
            for i in range(len(out)):
                moved[i] = argument[i] + side * nudges[i]
            values = self.below if side < 0 else out
            self.evaluate(symbol, x if by_y else moved, moved if by_y else y, values)
        for i in range(len(out)):
            slope = (out[i] - self.below[i]) / (2 * nudges[i])
            out[i] = adjoint[i] * slope if abs(slope) < math.inf else 0.0
