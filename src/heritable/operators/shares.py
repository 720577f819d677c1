"""Operators for weights that sum to a total."""

import numpy as np

from heritable.checks import number
from heritable.native import Words, compiled
from heritable.operators.rate_genes import STEP_SIZE, Limits, OperatorRate
from heritable.operators.stage import Block
from heritable.operators.variation import Crossover, Mutation, RateSource, one_rate
from heritable.rates import Coded, RateSetting, read_rate
from heritable.spaces.base import Space
from heritable.spaces.shares import Shares

__all__ = ["Line", "Transfer"]


class Transfer(Mutation):
    """With probability `rate`, move an amount from one weight to another.

    The amount is `sigma` times an even share times |N(0, 1)|. Where `most` weights are already
    above zero, another can only take the place of one of them.
    """

    space: Shares
    step: OperatorRate

    def __init__(self, sigma: RateSetting | None = None, rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of Transfer", rate))
        if isinstance(sigma, Coded):
            raise TypeError("sigma cannot be Coded; use Evolving() for a heritable step")
        self.sigma = read_rate("sigma", one_rate("sigma", sigma), np.inf)

    def suits(self, space: Space) -> bool:
        return isinstance(space, Shares)

    def limits(self) -> Limits:
        return 0.5, 1.0, 1.0

    def prepare(self, rates: RateSource) -> None:
        self.step = rates.bind("sigma", self.sigma, (0.01, 0.5, 1.0), STEP_SIZE)

    @compiled
    def apply(self, block: Block) -> None:
        pool, rng = block.pool, block.rng
        for row in block.children[: block.count]:
            if self.chance.happens(pool, row, rng):
                self.space.transfer(self.genome(block, row), self.step.varied(pool, row, rng), rng)


class Line(Crossover):
    """Line recombination (Mühlenbein and Schlierkamp-Voosen, 1993): draw each child from the line
    through its parents, as far as `alpha` times their distance beyond either."""

    space: Shares
    alpha: float

    def __init__(self, alpha: float = 0.5, rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of Line", rate))
        self.alpha = number("alpha", alpha, 0, 1000)

    def suits(self, space: Space) -> bool:
        return isinstance(space, Shares)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        space = self.space
        x = space.genes(a)
        y = space.genes(b)
        for child in space.genes(c), space.genes(d):
            along = (1 + 2 * self.alpha) * block.rng.uniform() - self.alpha
            for i in range(len(x)):
                child[i] = x[i] + along * (y[i] - x[i])
            space.repair(child)
        return True
