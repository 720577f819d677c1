"""The fitness of a formula: its loss, charged for its functions and for straying between rows."""

import copy
import math

import numpy as np

from heritable.formulas.data import Data
from heritable.formulas.fitting import Fitter
from heritable.formulas.interpreter import BLOCK, in_blocks
from heritable.formulas.symbols import CORE, OFFSET, SCALE
from heritable.native import FloatRows, Floats, WordRows, Words, compiled
from heritable.problems.base import Problem
from heritable.spaces.tree import Tree

_STRETCH = 0.15  # of the distance between two rows, by which an unseen row may lie beyond them
_MOST_UNSEEN_CELLS = 2**22  # so that a wide table takes modest memory
_STRAY_LOSS = 25  # A stray prediction is about five standard deviations out.
_MOST_DOUBT = 100  # A true law may have poles, and then fits far better than any formula without.


class Risk(Problem):
    """For one thread.

    The formula is also computed at unseen rows, on lines through pairs of rows and within each
    column's range. It *strays* where it has a pole, no value, or one far from all the target's.
    """

    space: Tree
    fitter: Fitter
    unseen: FloatRows
    low: float
    high: float

    direction = "min"

    def __init__(
        self, space: Tree, data: Data, blocks: int, unseen_blocks: int, rng: np.random.Generator
    ) -> None:
        self.space = space
        self.fitter = Fitter(space, data)
        X = data.X[data.shares > 0]
        y = data.y[data.shares > 0]
        self.fitter.count = blocks
        # Relative errors over many decades give a small spread, and a law then reaches further.
        margin = np.ptp(y) * max(1, (np.ptp(y) / data.spread) ** (2 * _STRETCH) / 2)
        self.low = y.min() - margin
        self.high = y.max() + margin
        unseen_blocks = min(unseen_blocks, max(_MOST_UNSEEN_CELLS // (BLOCK * data.columns), 1))
        one, other = X[rng.integers(len(X), size=(2, unseen_blocks * BLOCK))]
        along = rng.uniform(-_STRETCH, 0.5, (len(one), 1))
        self.unseen = in_blocks(np.clip(one + along * (other - one), *data.ranges))

    def for_another_thread(self) -> "Risk":
        other = copy.copy(self)
        other.fitter = Fitter(self.space, self.fitter.data)
        other.fitter.count = self.fitter.count
        return other

    @compiled
    def score(self, genome: Words) -> float:
        loss = self.fitter.loss(genome, False)
        interpreter = self.fitter.interpreter
        if self.fitter.is_aliased(genome):
            return math.inf
        if loss <= self.fitter.data.exact:
            return loss
        numbers = self.space.values(genome)
        low = self.low
        high = self.high
        strays = 0
        for block in range(len(self.unseen)):
            interpreter.evaluate(genome, CORE, self.unseen, block)
            strays += interpreter.has_pole(genome, CORE)
            core = interpreter.value(CORE)
            for i in range(BLOCK):
                prediction = numbers[OFFSET] + numbers[SCALE] * core[i]
                strays += not ((prediction >= low) & (prediction <= high))
        loss = min(loss + _STRAY_LOSS * strays / (len(self.unseen) * BLOCK), _MOST_DOUBT * loss)
        return loss * math.exp(self.fitter.surcharge(genome))


class Risks(Problem):
    """A `Risk` that the search's threads work out for each child, before the engine asks for it."""

    space: Tree
    by_lane: list[Risk]
    genomes: WordRows  # by place in the batch
    scores: Floats

    direction = "min"

    def __init__(self, risk: Risk, lanes: int, batch_size: int) -> None:
        self.space = risk.space
        self.by_lane = [risk, *(risk.for_another_thread() for _ in range(1, lanes))]
        self.genomes = np.zeros((batch_size, self.space.width), np.uint64)
        self.scores = np.zeros(batch_size)

    @compiled
    def prepare(self, place: int, genome: Words, lane: int) -> None:
        self.scores[place] = self.by_lane[lane].score(genome)
        for word in range(self.space.width):
            self.genomes[place, word] = genome[word]

    @compiled
    def score(self, genome: Words) -> float:
        width = self.space.width
        for place in range(len(self.scores)):
            word = 0
            while word < width and self.genomes[place, word] == genome[word]:
                word += 1
            if word == width:
                return self.scores[place]
        return self.by_lane[0].score(genome)
