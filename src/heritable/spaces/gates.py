"""Which variables of a genome the fitness sees, for compiled code."""

import numpy as np

from heritable.native import IntRows, Struct, Words, compiled
from heritable.native.machine import view
from heritable.spaces.base import Space

_WORD, _LEAST, _MOST = range(3)
_ALWAYS = -1


class Gates(Struct):
    conditions: IntRows  # by the word that a variable starts at: its gate's word, and the range

    transient = ("conditions",)

    def __init__(self, space: Space) -> None:
        variables = space.variables
        gated = [variable for variable in variables if variable.gate is not None]
        self.conditions = np.full((gated[-1].offset + 1 if gated else 0, 3), _ALWAYS)
        for *_, offset, gate, least, most in gated:
            self.conditions[offset] = variables[gate or 0].offset, least, most

    @compiled
    def is_active(self, genome: Words, word: int) -> bool:
        """Whether the fitness sees the variable, or the part, that starts at this word."""
        conditions = self.conditions
        genes = view(genome, 0, len(genome), np.float64)
        while word < len(conditions) and conditions[word, _WORD] != _ALWAYS:
            gene = genes[conditions[word, _WORD]]
            if not conditions[word, _LEAST] <= gene <= conditions[word, _MOST]:
                return False
            word = conditions[word, _WORD]
        return True
