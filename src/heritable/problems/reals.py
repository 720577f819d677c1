"""Problems on real vectors, all minimised, with an optimum of 0."""

import math
from typing import Any, ClassVar

import numpy as np

from heritable.checks import whole
from heritable.native import Words, compiled
from heritable.problems.base import Problem
from heritable.spaces.box import Reals

# Taylor's series of sin(pi r) / r in r squared, highest power first: exact to rounding for
# |r| <= 1/2, and unlike the C library's sine it vectorises.
_SINE = tuple((-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(21, 0, -2))


class RealProblem(Problem):
    space: Reals

    direction: ClassVar[str] = "min"
    bounds: ClassVar[tuple[float, float]] = (-5.12, 5.12)

    def __init__(self, n: int) -> None:
        self.space = Reals(*self.bounds, size=whole("n", n, 1))
        self.optimum = 0.0

    def _genomes(self, points: Any) -> Any:
        return self.space.flatten(points).view(np.uint64)  # the formulas hold outside the bounds


class Sphere(RealProblem):
    """The sum of squares of `n` variables in [-5.12, 5.12]."""

    @compiled(reorder=True)
    def score(self, genome: Words) -> float:
        x = self.space.genes(genome)
        total = 0.0
        for i in range(len(x)):
            total += x[i] * x[i]
        return total


class Rastrigin(RealProblem):
    """The sum of x^2 + 10 - 10 cos(2 pi x) over `n` variables in [-5.12, 5.12]."""

    @compiled(reorder=True)
    def score(self, genome: Words) -> float:
        x = self.space.genes(genome)
        total = 0.0
        for i in range(len(x)):
            r = x[i] - np.rint(x[i])
            series = 0.0
            for coefficient in _SINE:
                series = series * (r * r) + coefficient
            total += x[i] * x[i] + 20 * (series * r) ** 2  # 1 - cos(2a) = 2 sin(a)^2
        return total


class Rosenbrock(RealProblem):
    """The sum of 100 (x[i+1] - x[i]^2)^2 + (1 - x[i])^2 over `n` variables in [-5, 10]."""

    bounds: ClassVar[tuple[float, float]] = (-5.0, 10.0)

    @compiled(reorder=True)
    def score(self, genome: Words) -> float:
        x = self.space.genes(genome)
        total = 0.0
        for i in range(len(x) - 1):
            total += 100 * (x[i + 1] - x[i] * x[i]) ** 2 + (1 - x[i]) ** 2
        return total
