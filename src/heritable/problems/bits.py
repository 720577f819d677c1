"""Problems on bit strings, all maximised."""

from typing import Any, Self

import numpy as np
from numba import uint64

from heritable import formats
from heritable.checks import number, numbers, whole
from heritable.formats.text import FilePath
from heritable.native import FloatRows, Floats, IntRows, Words, compiled
from heritable.native.machine import count_ones, trailing_zeros
from heritable.problems.base import BitProblem
from heritable.spaces.bits import get_bit, read_number

_MOST_TABLE_ENTRIES = 2**27


class OneMax(BitProblem):
    """The number of ones among `n` bits."""

    @compiled
    def score(self, genome: Words) -> float:
        ones = 0
        for i in range(len(genome)):
            ones += count_ones(genome[i])
        return ones


class LeadingOnes(BitProblem):
    """The number of ones before the first zero."""

    @compiled
    def score(self, genome: Words) -> float:
        for i in range(len(genome)):
            if ~genome[i]:
                return 64 * i + trailing_zeros(~genome[i])
        return self.space.length


class Trap(BitProblem):
    """Deceptive blocks of `k` bits: a block with u ones scores k if u = k, else k - 1 - u."""

    k: int

    def __init__(self, n: int, k: int = 5) -> None:
        super().__init__(n)
        self.k = whole("k", k, 1, 64)
        if self.space.length % self.k:
            raise ValueError(f"n ({n}) must be a multiple of k ({k})")

    @compiled
    def score(self, genome: Words) -> float:
        total, k = 0, self.k
        for start in range(0, self.space.length, k):
            ones = count_ones(read_number(genome, start, k))
            total += k if ones == k else k - 1 - ones
        return total


class NK(BitProblem):
    """Kauffman's NK landscape: the mean of `n` random tables, each read by a bit and `k` others.

    Table i is `tables[i]`, indexed by the bits `neighbours[i]`, the first most significant.
    """

    neighbours: IntRows
    tables: FloatRows

    def __init__(self, n: int, k: int = 2, seed: int = 0) -> None:
        super().__init__(n)
        n = self.space.length
        k = whole("k", k, 0, min(n - 1, (_MOST_TABLE_ENTRIES // n).bit_length() - 2))
        rng = np.random.default_rng(whole("seed", seed))
        steps = np.array([[0, *1 + rng.choice(n - 1, k, replace=False)] for _ in range(n)])
        self.neighbours = (np.arange(n)[:, None] + steps) % n
        self.tables = rng.random((n, 2 ** (k + 1)))
        self.optimum = None

    @compiled
    def score(self, genome: Words) -> float:
        neighbours, tables, total = self.neighbours, self.tables, 0.0
        for i in range(len(tables)):
            entry = uint64(0)
            for j in range(neighbours.shape[1]):
                entry = entry << uint64(1) | get_bit(genome, neighbours[i, j])
            total += tables[i, entry]
        return total / len(tables)


class Knapsack(BitProblem):
    """The total profit of the chosen items, or minus the excess weight if they do not fit."""

    profits: Floats
    weights: Floats
    capacity: float

    def __init__(self, profits: Any, weights: Any, capacity: float) -> None:
        self.profits = np.atleast_1d(numbers("profits", profits, 0))
        self.weights = np.atleast_1d(numbers("weights", weights, 0))
        if len(self.profits) != len(self.weights):
            raise ValueError(
                f"there are {len(self.profits)} profits but {len(self.weights)} weights"
            )
        super().__init__(len(self.profits))
        self.capacity = number("capacity", capacity, 0)
        self.optimum = None

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """From a file in Pisinger's format."""
        return cls.from_record(formats.knapsack.read(path))

    @classmethod
    def from_record(cls, items: formats.Items) -> Self:
        return cls(items.profits, items.weights, items.capacity)

    def first_guess(self) -> Any:
        """Take items in order of profit per weight, skipping those that no longer fit."""
        chosen = np.zeros(len(self.weights), bool)
        room = self.capacity
        for item in np.argsort(-self.profits / np.maximum(self.weights, 1e-100), kind="stable"):
            if self.weights[item] <= room:
                chosen[item] = True
                room = room - self.weights[item]
        return chosen

    def best_profit(self) -> float:
        """The optimum, by integer programming. It is kept as `optimum`."""
        from scipy.optimize import milp  # which takes long to import

        best = milp(
            -self.profits,
            constraints=(self.weights[None], 0, self.capacity),
            integrality=np.ones(len(self.profits)),
            bounds=(0, 1),
            options={"mip_rel_gap": 0},
        )
        self.optimum = float(self.profits @ best.x.round())
        return self.optimum

    @compiled
    def score(self, genome: Words) -> float:
        profit = weight = 0.0
        for i in range(len(genome)):
            chosen = genome[i]
            while chosen:
                item = uint64(64 * i + trailing_zeros(chosen))
                profit = profit + self.profits[item]
                weight = weight + self.weights[item]
                chosen &= chosen - uint64(1)
        return profit if weight <= self.capacity else self.capacity - weight
