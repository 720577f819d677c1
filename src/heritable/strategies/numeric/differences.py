"""Gradients by finite differences, with steps that stay above the function's resolution.

Simulators round their scores or their inputs, and a step that is too fine then sees nothing, or
only the rounding. A step too coarse errs by the curvature, which is measured and taken off.
"""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled

NUDGE = 1e-8  # the step for a function that is exact to the last bit
COARSEST = 9e-3  # a step beyond this grows no further
_FIRST_COARSE = 3e-5
_BIASED = 2e-4  # a step beyond this needs the curvature
_LAST_DIGITS = 1e-11  # a difference this small a fraction of the score shows that it is not rounded


@compiled
def coarser(nudge: float, unit: float) -> float:
    """The step to try after one that was too fine, for a variable whose steps are in `unit`.

    It is a power of ten in the variable's own terms, which inputs rounded to decimals keep whole.
    """
    return 10 ** np.ceil(math.log10(max(2 * nudge, _FIRST_COARSE) * unit)) / unit


class Differences(Struct):
    """A step for each variable. They are one-sided until the first `sharpen`, and then central."""

    units: Floats
    grains: Floats  # the least step that changes each variable
    nudges: Floats
    bends: Floats  # second derivatives, where they have been measured
    is_exact: Ints
    sides: int
    sharpened: int
    has_bends: bool
    has_coarsened: bool  # since the last round was planned
    flat: int  # variables that showed nothing in this round, even at the coarsest step

    def __init__(self, count: int) -> None:
        self.units, self.grains, self.nudges, self.bends = np.zeros((4, count))
        self.is_exact = np.zeros(count, np.int64)

    def reset(self, units: Floats, grains: Floats) -> None:
        self.units[:] = units
        self.grains[:] = grains
        self.nudges[:] = np.maximum(grains, NUDGE)
        self.bends[:] = 0
        self.is_exact[:] = 0
        self.sides = 1
        self.sharpened = 0
        self.flat = 0
        self.has_bends = self.has_coarsened = False

    @compiled
    def slope(self, k: int, run: float, rise: float, back: float, back_rise: float) -> float:
        """From the rises over a step either way. With one side, the second pair is 0."""
        if not back:
            return rise / run - self.bends[k] * run / 2 if rise else 0.0
        bend = (rise + back_rise) / (run * run)
        if self.nudges[k] > NUDGE and back == -run and 0 < bend < math.inf:
            self.bends[k] = bend
        return (rise - back_rise) / (run - back)

    @compiled
    def note(self, k: int, size: float, score: float) -> None:
        """Adapt a step to the size of the rise that it gave."""
        self.is_exact[k] |= 0 < size < _LAST_DIGITS * score and self.nudges[k] <= NUDGE
        if not (size or self.is_exact[k]):
            self.flat += self.nudges[k] >= COARSEST
            self._coarsen(k)

    @compiled
    def _coarsen(self, k: int) -> None:
        if self.nudges[k] < COARSEST and self.sharpened < 2:
            self.nudges[k] = coarser(self.nudges[k], self.units[k])
            self.has_coarsened = True

    @compiled
    def finest(self) -> float:
        finest = 1.0
        for nudge in self.nudges:
            finest = min(finest, nudge)
        return finest

    @compiled
    def coarsen_finest(self) -> None:
        finest = self.finest()
        for k in range(len(self.nudges)):
            if self.nudges[k] < 5 * finest:
                self._coarsen(k)

    @compiled
    def sharpen(self) -> None:
        """The gradient was too inaccurate to be of use. Go central, and after that finer."""
        self.sharpened += 1
        for k in range(len(self.nudges) if self.sharpened > 1 else 0):
            finer = self.nudges[k] / (10 if self.nudges[k] > NUDGE else 30)
            self.nudges[k] = max(finer, self.grains[k])

    @compiled
    def plan(self, gradient: Floats) -> int:
        """Choose the sides of the next round, given the last gradient. Returns how many probes."""
        self.sides = 2 if self.sharpened else 1
        for k in range(0 if self.has_bends or self.has_coarsened else len(gradient)):
            if self.nudges[k] > _BIASED and gradient[k]:
                self.sides = 2
                self.has_bends = True
        self.has_coarsened = False
        self.flat = 0
        return self.sides * len(gradient)
