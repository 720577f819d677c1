"""How far apart two points are, from 0 for clones to at most 1."""

import numpy as np

from heritable.native import Ints, Struct, Words, compiled
from heritable.spaces.base import Measure, Space
from heritable.spaces.gates import Gates


class Distance(Struct):
    gates: Gates
    measures: list[Measure]  # of each variable
    offsets: Ints

    def __init__(self, space: Space) -> None:
        self.gates = Gates(space)
        variables = space.variables
        self.measures = [variable.space.new_measure() for variable in variables]
        self.offsets = np.array([variable.offset for variable in variables])

    @compiled
    def of(self, a: Words, b: Words) -> float:
        """The mean over the variables that either genome has. One that the other lacks counts 1."""
        total, count = 0.0, 0
        for i in range(len(self.measures)):
            measure = self.measures[i]
            start = self.offsets[i]
            stop = start + measure.width
            in_a = self.gates.is_active(a, start)
            in_b = self.gates.is_active(b, start)
            total += measure.between(a[start:stop], b[start:stop]) if in_a & in_b else in_a ^ in_b
            count += in_a | in_b
        return total / count
