"""Problems that change as they are evaluated, and keep account of how well they are followed."""

import math
from typing import Any, ClassVar

import numpy as np

from heritable.checks import instance, number, numbers, whole
from heritable.distances import Distances
from heritable.native import FloatRows, Floats, Int32s, Words, compiled, python, virtual
from heritable.problems.base import BitProblem, Problem
from heritable.problems.bits import Knapsack
from heritable.problems.orders import TSP
from heritable.routes import Route
from heritable.spaces import Bits, Permutation, Reals
from heritable.spaces.bits import read_number

_RECOVERED = 0.01  # the error, as a share of the optimum, that counts as being back
_MOST_PEAK_NUMBERS = 10**7


class ChangingProblem(Problem):
    """Changes after every `period` evaluations, so each run needs an instance of its own.

    Calling it counts as an evaluation; `peek` does not. `optimum` is that of the moment.
    """

    period: int
    evaluations: int
    changes: int
    sign: float
    least_cost: float  # of the present landscape; NaN if it is not known
    best_cost: float  # since the last change
    total_cost: float
    total_error: float
    unrecovered: int  # evaluations after the first change at which the best was not yet back

    changing: ClassVar[bool] = True

    def __init__(self, period: int, optimum: float | None) -> None:
        self.period = whole("period", period, 1)
        self.sign = -1 if self.direction == "max" else 1
        self._begin_landscape(optimum)

    def _begin_landscape(self, optimum: float | None) -> None:
        self.optimum = optimum
        self.best_cost = math.inf
        self.least_cost = math.nan if optimum is None else self.sign * optimum

    @virtual
    def value(self, genome: Words) -> float:
        raise NotImplementedError

    def change(self) -> float | None:
        """Move on to the next landscape, and return its optimum if that is known."""
        raise NotImplementedError

    @python
    def _next_landscape(self) -> None:
        self.changes += 1
        self._begin_landscape(self.change())

    @compiled
    def score(self, genome: Words) -> float:
        if self.evaluations and self.evaluations % self.period == 0:
            self._next_landscape()
        value = self.value(genome)
        self.best_cost = min(self.best_cost, self.sign * value)
        error = self.best_cost - self.least_cost
        self.evaluations += 1
        self.total_cost += self.best_cost
        self.total_error += error
        self.unrecovered += self.changes > 0 and error > _RECOVERED * abs(self.least_cost)
        return value

    def peek(self, x: Any) -> float:
        """The score of a point on the landscape of the last evaluation."""
        return self.value(self._genomes([x])[0])

    @property
    def offline_performance(self) -> float:
        """The mean, over all evaluations, of the best score since the last change."""
        return self.sign * self.total_cost / self.evaluations if self.evaluations else math.nan

    @property
    def offline_error(self) -> float:
        """The mean distance of that score from the optimum; NaN if the optimum is not known."""
        return self.total_error / self.evaluations if self.evaluations else math.nan

    @property
    def recovery_time(self) -> float:
        """The mean evaluations from a change until within 1% of the optimum; at most `period`."""
        known = self.changes and not math.isnan(self.total_error)
        return self.unrecovered / self.changes if known else math.nan


class XorMask(ChangingProblem):
    """A problem on bits, seen through a mask in which a share `flipped` of the bits changes."""

    problem: Problem
    mask: Words
    masked: Words

    def __init__(
        self, problem: BitProblem, flipped: float = 0.5, period: int = 5000, seed: int = 0
    ) -> None:
        self.problem = instance("problem", problem, BitProblem, "a problem on bits, like OneMax")
        self.space = problem.space
        self.rng = np.random.default_rng(whole("seed", seed))
        self.flips = round(number("flipped", flipped, 0, 1) * self.space.length)
        self.mask, self.masked = np.zeros((2, self.space.width), np.uint64)
        super().__init__(period, problem.optimum)

    @compiled
    def value(self, genome: Words) -> float:
        for i in range(len(genome)):
            self.masked[i] = genome[i] ^ self.mask[i]
        return self.problem.score(self.masked)

    def change(self) -> float | None:
        self.mask ^= self._genomes([self.rng.permutation(self.space.length) < self.flips])[0]
        return self.optimum


class ChangingKnapsack(ChangingProblem):
    """A `Knapsack` that takes each of `capacities` in turn, over and over."""

    knapsack: Knapsack

    def __init__(self, profits: Any, weights: Any, capacities: Any, period: int = 5000) -> None:
        self.capacities = np.atleast_1d(numbers("capacities", capacities, 0)).tolist()
        self.optima = [Knapsack(profits, weights, c).best_profit() for c in self.capacities]
        self.knapsack = Knapsack(profits, weights, self.capacities[0])
        self.space = self.knapsack.space
        super().__init__(period, self.optima[0])

    @compiled
    def value(self, genome: Words) -> float:
        return self.knapsack.score(genome)

    def change(self) -> float:
        turn = self.changes % len(self.capacities)
        self.knapsack.capacity = self.capacities[turn]
        return self.optima[turn]


class Jumper(ChangingProblem):
    """The six-bit landscape of Stephens et al. (1997), whose optimum jumps once, to all ones."""

    table: Floats

    def __init__(self, period: int = 1000) -> None:
        from heritable.theory import landscapes  # the theory takes a while to import

        self.space = Bits(6)
        self.table = landscapes.BIMODAL.copy()
        self.jumped = landscapes.JUMPED
        super().__init__(period, self.table.max())

    @compiled
    def value(self, genome: Words) -> float:
        return self.table[read_number(genome, 0, 6)]  # type: ignore[return-value]

    def change(self) -> float:
        self.table[:] = self.jumped
        self.changes = 1
        return float(self.table.max())


class MovingPeaks(ChangingProblem):
    """Branke's moving peaks, scenario 2 with uncorrelated moves: the highest of several cones.

    In [0, 100] for each of `n` variables. At a change each cone moves by `shift`, and its height
    (30 to 70) and slope (1 to 12) take normal steps of 7 and 1, all reflected at their limits.
    """

    space: Reals
    centres: FloatRows
    heights: Floats
    slopes: Floats

    def __init__(
        self, n: int = 5, peaks: int = 10, period: int = 5000, shift: float = 1.5, seed: int = 0
    ) -> None:
        self.space = Reals(0, 100, size=whole("n", n, 1))
        peaks = whole("peaks", peaks, 1, _MOST_PEAK_NUMBERS // self.space.length)
        self.shift = number("shift", shift, 0)
        self.rng = np.random.default_rng(whole("seed", seed))
        self.centres = self.rng.uniform(0, 100, (peaks, self.space.length))
        self.heights = np.full(peaks, 50.0)
        self.slopes = self.rng.uniform(1, 12, peaks)
        super().__init__(period, 50.0)

    @compiled(reorder=True)
    def value(self, genome: Words) -> float:
        x = self.space.genes(genome)
        highest = -math.inf
        for peak in range(len(self.heights)):
            squares = 0.0
            for i in range(len(x)):
                squares += (x[i] - self.centres[peak, i]) ** 2
            highest = max(highest, self.heights[peak] - self.slopes[peak] * math.sqrt(squares))
        return highest

    def change(self) -> float:
        moves = self.rng.uniform(-1, 1, self.centres.shape)
        moves *= self.shift / np.linalg.norm(moves, axis=1, keepdims=True)
        rises, steepenings = self.rng.normal(size=(2, len(self.heights)))
        self.centres[:] = _reflect(self.centres + moves, 0, 100)
        self.heights[:] = _reflect(self.heights + 7 * rises, 30, 70)
        self.slopes[:] = _reflect(self.slopes + steepenings, 1, 12)
        return float(self.heights.max())


def _reflect(values: Any, low: float, high: float) -> Any:
    return high - np.abs((values - low) % (2 * (high - low)) - (high - low))


class GrowingTSP(ChangingProblem):
    """A tour that starts with the `first` cities of a `TSP`, and gains `step` more at each change.

    A point orders all the cities, and those that have yet to come are passed over. `optima` lists
    the shortest tour of each stage, if you know them.
    """

    space: Permutation
    distances: Distances
    cities: int
    visited: Int32s

    direction: ClassVar[str] = "min"

    def __init__(
        self, tsp: TSP, first: int, step: int = 1, period: int = 5000, optima: Any = None
    ) -> None:
        instance("tsp", tsp, TSP, "a TSP")
        if isinstance(tsp.space, Route):
            raise ValueError("tsp must be a round trip with no start and no fixed edges")
        self.space = tsp.space
        self.distances = tsp.structure
        self.cities = whole("first", first, 1, tsp.space.length)
        self.step = whole("step", step, 1)
        self.visited = np.zeros(self.space.length, np.int32)
        stages = 1 - (self.cities - self.space.length) // self.step
        given = None if optima is None else np.atleast_1d(numbers("optima", optima)).tolist()
        self.optima: list[float | None] = given or [None] * stages
        if len(self.optima) != stages:
            raise ValueError(f"optima has {len(self.optima)} lengths for {stages} stages")
        super().__init__(period, self.optima[0])

    @compiled
    def value(self, genome: Words) -> float:
        count = 0
        for city in self.space.order(genome):
            if city < self.cities:
                self.visited[count] = city
                count = count + 1
        return self.distances.tour_length(self.visited[:count])

    def change(self) -> float | None:
        self.cities = min(self.cities + self.step, self.space.length)
        self.changes = min(self.changes, len(self.optima) - 1)
        return self.optima[self.changes]
