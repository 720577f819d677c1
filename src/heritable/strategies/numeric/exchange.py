"""A (1+1) search that moves one variable, or moves an amount from one variable to another.

Where a penalty holds a sum fixed, as in dispatch or blending, every other step climbs its wall.
"""

import math

import numpy as np

from heritable.native import Floats, compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import LocalSearcher
from heritable.strategies.numeric.vectors import assign

_SIZES, _RATIO = 12, 3.0  # steps, each a third of the last, from a whole range down
_TRIALS_PER_GENE = 30  # in one run
_FADING = 0.99  # of a move's record, by each trial of it
_EXPLORING = 0.2  # the share of trials whose move is drawn evenly


class Exchange(LocalSearcher):
    """Each size of each of the two moves is drawn by how often it has lately gained."""

    odds: Floats  # of the single moves by size, and then of the exchanges

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        super().__init__(genes, champion, rng, 0)
        self.odds = np.full(2 * _SIZES, 1e-3)

    def begin(self) -> None:
        """It works on the champion itself, so it has no best point that could lead."""
        super().begin()
        self.pool.scores[self.best] = math.inf

    @compiled
    def _draw_move(self) -> int:
        odds, rng = self.odds, self.rng
        total = 0.0
        for move in range(len(odds)):
            total += odds[move]
        if rng.uniform() < _EXPLORING:
            return rng.below(len(odds))
        left = total * rng.uniform()
        for move in range(len(odds)):
            left -= odds[move]
            if left < 0:
                return move
        return 0

    @compiled
    def _room_for(self, gene: int, at: float, amount: float) -> float:
        """As much of an amount, in the gene's own units, as its bounds leave room for."""
        genes = self.genes
        half_grain = genes.grain[gene] / 2
        least = (genes.floor[gene] + half_grain - at) * genes.span[gene]
        most = (genes.ceiling[gene] - half_grain - at) * genes.span[gene]
        return min(max(amount, least), most)

    @compiled
    def propose(self, row: int) -> int:
        genes, rng = self.genes, self.rng
        position = genes.position(row)
        assign(position, genes.position(self.champion), 1.0)
        move = self._draw_move()
        for _ in range(len(position)):  # many variables may be on their bounds
            one = rng.below(len(position))
            other = rng.other_than(one, len(position))
            amount = self.scales[one] * genes.span[one] / _RATIO ** (move % _SIZES + rng.uniform())
            if genes.grain[one]:
                amount = np.ceil(amount)
            amount = self._room_for(one, position[one], amount if rng.below(2) else -amount)
            if move >= _SIZES:
                amount = -self._room_for(other, position[other], -amount)
                position[other] -= amount / genes.span[other]
            position[one] += amount / genes.span[one]
            if amount:
                break
        return move

    @compiled
    def receive(self, row: int, slot: int) -> None:
        """The champion has been brought up to date, and `base` is what it was a batch ago."""
        self.odds[slot] *= _FADING
        if self.pool.better(row, self.base):  # a small step gains more often, and less
            self.odds[slot] += (1 - _FADING) / _RATIO ** (slot % _SIZES / 2)

    @compiled
    def digest(self) -> None:
        scores = self.pool.scores
        assign(scores[self.base], scores[self.champion], 1.0)
        self.running = self.spent < _TRIALS_PER_GENE * self.genes.count
