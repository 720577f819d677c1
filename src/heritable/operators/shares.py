"""The mutation for weights that sum to a total."""

import numpy as np

from heritable.native import compiled
from heritable.operators.stage import Block, Rate
from heritable.operators.variation import Limits, Mutation, RateSource, one_rate
from heritable.rates import Coded, RateSetting, read_rate
from heritable.spaces.base import Space
from heritable.spaces.shares import Shares

__all__ = ["Transfer"]


class Transfer(Mutation):
    """With probability `rate`, move an amount from one weight to another.

    The amount is `sigma` times an even share times |N(0, 1)|. Where `most` weights are already
    above zero, another can only take the place of one of them.
    """

    space: Shares
    step: Rate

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
        self.step = rates.bind("sigma", self.sigma, (0.01, 0.5, 1.0), np.inf)

    @compiled
    def apply(self, block: Block) -> None:
        pool, rng = block.pool, block.rng
        for row in block.children[: block.count]:
            if rng.uniform() < self.chance.of(pool, row):
                self.space.transfer(self.genome(block, row), self.step.of(pool, row), rng)
