"""How an `Evolving` rate is inherited, varied and credited.

Selection alone favours the rate whose children are most like their parents, which is not the rate
that leaves the best descendants. Each rule here closes one part of that gap.
"""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numba import uint64

from heritable.native import Floats, compiled
from heritable.operators.stage import Block, BreedingStage, Rate
from heritable.pool import OBJECTIVES, VIOLATION, Batch, Pool, ahead
from heritable.rates import Evolving
from heritable.rng import Rng

Limits = tuple[float, float, float]  # an evolving rate's default low, initial and high

_DRAWS = 256  # Equally likely values stand for a distribution, and spare each child an `exp`.
_UNDRAWN = 0.0  # in place of an outcome; no limit is zero
_MOST_LEAPS = 0.3
_LEAP_SPREAD = 10 / 3  # in steps, like the spreads below


@dataclass(frozen=True)
class Kind:
    """What a rate means, which decides how its gene varies. The numbers are in units of `step`.

    Each use multiplies the gene by exp(spread * N(0, 1) + push), where the push offsets selection's
    liking for caution. If the rate `leaps`, a share `step` of the uses draw it afresh around its
    initial value instead, so that one which has fallen still tries long jumps (as in Doerr, Le,
    Makhmara and Nguyen, 2017). A child that does not use the gene has it times exp(-fading): a step
    so long that only such children survive could otherwise never shrink.
    """

    spread: float
    push: float = 0.0
    leaps: bool = False
    fading: float = 0.0
    most: float = 1.0  # that a schedule may give


CHANCE = Kind(1 / 3, push=1 / 6)  # that an operator is used; credit does most of its adapting
PER_GENE = Kind(1, leaps=True)
STEP_SIZE = Kind(2, push=2 / 3, leaps=True, fading=1 / 4, most=math.inf)


@cache
def _normal_quantiles(count: int) -> Floats:
    return np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])


class OperatorRate(Rate):
    """An operator's rate. A gene is varied only as it is used, so no change escapes selection."""

    low: float
    initial: float
    high: float
    draws: Floats  # `leaps` new values, and then factors; empty unless the rate evolves
    leaps: int
    fading: float
    outcome: int  # for a chance, the column that notes the limit towards which credit would move it
    shift: float  # the share of the way that credit moves it

    @compiled(inline=True)
    def varied(self, pool: Pool, row: int, rng: Rng) -> float:
        """The rate to use on this child, which it also passes on."""
        rate = self.of(pool, row)
        if len(self.draws):
            i = rng.below(_DRAWS)
            rate = self.draws[uint64(i)] * (1.0 if i < self.leaps else rate)
            pool.floats(row)[uint64(self.column)] = rate = min(max(rate, self.low), self.high)
        return rate

    @compiled(inline=True)
    def note(self, pool: Pool, row: int, used: bool) -> None:
        if self.outcome:
            pool.floats(row)[uint64(self.outcome)] = self.high if used else self.low

    @compiled(inline=True)
    def happens(self, pool: Pool, row: int, rng: Rng) -> bool:
        """Draw whether the operator is used on this child."""
        used = self.varied(pool, row, rng) > rng.uniform()
        self.note(pool, row, used)
        return used


class RateGenes(BreedingStage):
    """All the evolving rates of a GA. As a stage, it gives each child its parent's genes.

    Survival is `elitist` if parents stay until they are beaten. A bold child that fails then costs
    one evaluation and no more. Otherwise it takes a parent's place, so no gene is pushed or leaps.
    """

    pool: Pool
    genes: list[OperatorRate]
    lineage: int  # the column that holds the rows of a child's two parents, if any gene is credited

    def __init__(self, pool: Pool, elitist: bool) -> None:
        self.pool = pool
        self.elitist = elitist
        self.genes = []
        self.part_count = len(pool.space.parts)  # here, since each reading lists them all anew

    def add(self, setting: Evolving, limits: Limits, kind: Kind) -> OperatorRate:
        gene = OperatorRate(column=self.pool.claim_columns(1))
        step = setting.step
        gene.low, gene.initial, gene.high = setting.limits(*limits)
        if kind.leaps and self.elitist:
            gene.leaps = round(_DRAWS * min(step, _MOST_LEAPS))
        fresh = gene.initial * np.exp(step * _LEAP_SPREAD * _normal_quantiles(gene.leaps))
        push = kind.push if self.elitist else 0.0
        logs = kind.spread * _normal_quantiles(_DRAWS - gene.leaps) + push
        gene.fading = math.exp(-step * kind.fading)  # every child gets it, and a use undoes it
        gene.draws = np.concatenate([fresh, np.exp(step * logs) / gene.fading])
        if kind is CHANCE:
            gene.outcome = self.pool.claim_columns(1)
            gene.shift = -math.expm1(-step)
            self.lineage = self.lineage or self.pool.claim_columns(1)
        self.genes.append(gene)
        return gene

    def seal(self) -> None:
        """Follows the last `add`. Compiled code sees a list as it was when it was assigned."""
        self.genes = self.genes

    @compiled
    def found(self, row: int) -> None:
        for gene in self.genes:
            self.pool.floats(row)[gene.column] = gene.initial

    @compiled
    def apply(self, block: Block) -> None:
        pool, parents, children = self.pool, block.parents, block.children
        for gene in self.genes:
            column = uint64(gene.column)
            outcome = gene.outcome
            fading = gene.fading
            low = gene.low
            for i in range(block.parent_count()):
                own = pool.floats(children[i])
                own[column] = max(pool.floats(parents[i])[column] * fading, low)
                if outcome:
                    own[uint64(outcome)] = _UNDRAWN
        for i in range(block.count if self.lineage else 0):
            both = uint64(parents[i]) << uint64(32) | uint64(parents[i ^ 1])
            pool.columns(children[i], self.lineage, 1)[0] = both

    @compiled
    def credit(self, batch: Batch) -> None:
        """A child that improves on both parents moves each chance towards what made it: up if the
        operator was used, and down if not. A copy of a parent survives too, but earns nothing.

        If a parent is replaced while its child is out on a worker, its row's next holder stands in.
        """
        pool = self.pool
        for i in range(batch.count if self.lineage else 0):
            row = batch.rows[i]
            parents = pool.columns(row, self.lineage, 1)[0]
            one = parents >> uint64(32)
            two = parents & uint64(2**32 - 1)
            if self._improves(row, one) & self._improves(row, two):
                own = pool.floats(row)
                for gene in self.genes:
                    if gene.outcome and own[gene.outcome] != _UNDRAWN:
                        own[gene.column] += gene.shift * (own[gene.outcome] - own[gene.column])

    @compiled(inline=True)
    def _improves(self, row: int, parent: int) -> bool:
        """With several objectives, being better in one is enough."""
        scores = self.pool.scores
        better = self.pool.better(row, parent)
        for k in range(OBJECTIVES, scores.shape[1]):
            violation, cost = scores[row, VIOLATION], scores[row, k]
            better |= ahead(violation, cost, scores[parent, VIOLATION], scores[parent, k])
        return better
