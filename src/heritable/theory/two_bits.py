"""Two-bit landscapes, where the effect of crossover has a closed form (equations 8-10)."""

from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.model import Model


@dataclass(frozen=True)
class TwoBitCrossover:
    """Without mutation, crossover at rate p_c adds p_c times `gain` to the next mean fitness."""

    epistasis: float  # f00 + f11 - f01 - f10
    imbalance: float  # f01 P01 f10 P10 - f00 P00 f11 P11
    gain: float

    @property
    def helps(self) -> bool:
        """Whether epistasis and imbalance are both positive (9) or both negative (10)."""
        return self.gain > 0


def two_bit_crossover(frequencies: ArrayLike, fitness: ArrayLike) -> TwoBitCrossover:
    """Whether, and by how much, crossover helps a population of 00, 01, 10 and 11."""
    model = Model(2)
    table = checks.vector(fitness, "fitness", 4)
    p00, p01, p10, p11 = model.select(frequencies, table).tolist()
    mean = float(model.population(frequencies) @ table)
    epistasis = float(table @ [1, -1, -1, 1])
    among_parents = p01 * p10 - p00 * p11
    return TwoBitCrossover(epistasis, among_parents * mean**2, epistasis * among_parents)


def deception_type(fitness: ArrayLike) -> Literal["I", "II"] | None:
    """Classify a two-bit landscape as a minimal deceptive problem; None if it is not one.

    It is deceptive if it has a single optimum, and one of the optimum's bits is worse on average
    than the opposite bit. Name the optimum 11 and put that bit first: the landscape is of type I
    if f01 > f00, and of type II otherwise.
    """
    table = checks.vector(fitness, "fitness", 4)
    best = int(table.argmax())
    if (table == table[best]).sum() > 1:
        return None
    opposite = table[best ^ 0b11]
    for bit in (0b10, 0b01):
        without_bit, with_bit_only = table[best ^ bit], table[best ^ bit ^ 0b11]
        if without_bit + opposite > table[best] + with_bit_only:
            return "I" if without_bit > opposite else "II"
    return None
