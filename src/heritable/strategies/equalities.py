"""Keeping a GA's children on equalities, which crossover and mutation nearly always leave."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Ints, Struct, compiled
from heritable.operators.population import Population
from heritable.pool import OBJECTIVES, VIOLATION, Batch, Pool
from heritable.rng import Rng
from heritable.spaces.box import Box

_BRED, _DIFFERENCE = -1, -2  # a child's origin, unless it is the number of a repair
_FREE, _DUE, _SENT = range(3)  # the stages of a repair
_MEMORY = 100  # children or repairs that a running share is taken over
_RARELY = 0.05  # a share of feasible children below this is taken to mean an equality
_REPAIRS, _MOST_TRIES = 60, 10  # under way at once, and evaluations for one
_NUDGE = 1e-4  # of a gene's range; wide enough for a constraint whose inputs are rounded
_RIVALS = 4  # in a tournament
_OVERSHOOT = 1.01
SECANT_SIZE = 5


@compiled
def begin_secant(state: Floats, violation: float, slope: float) -> float:
    """Start a search for a feasible point along a line. Returns the first step to try."""
    far = 1e6 * violation / slope  # a point that far off stands for the slope, on either side
    state[0] = far
    state[1] = far * slope
    state[2] = 0.0
    state[3] = violation
    state[4] = 0.0
    return -_OVERSHOOT * violation / slope


@compiled
def secant(state: Floats, step: float, violation: float) -> float:
    """The step to try after one that is still infeasible, or NaN to give up.

    The state is two steps with their violations, and whether the second has changed sign. A
    violation does not say on which side of an equality it is, so if a step makes it much worse,
    the one before must have been on the other side.
    """
    if violation < 0.7 * abs(state[3]):
        state[0] = state[2]
        state[1] = state[3]
        state[2] = step
        state[3] = math.copysign(violation, state[3])
        state[4] = 0.0
    elif state[4] or not violation > 1.3 * abs(state[3]):
        return math.nan
    else:
        state[3] = -state[3]
        state[4] = 1.0
    return state[2] - _OVERSHOOT * state[3] * (state[2] - state[0]) / (state[3] - state[1])


class Equalities(Struct):
    """It does nothing until feasible children are rare. Then it has two remedies, for real genes.

    A member plus a difference of members keeps to any number of linear equalities. And a promising
    child is repaired by a secant search along one gene, which finds one equality of any shape.
    """

    pool: Pool
    population: Population
    rng: Rng
    genes: Ints  # the words of a genome that are free reals
    low: Floats
    high: Floats
    widths: Floats  # of the windows
    origin: int  # a column
    feasible_share: float  # of the children that the GA bred
    repaired_share: float
    rows: Ints  # the point that each repair started from
    stages: Ints
    targets: Ints  # which of `genes` it moves
    tries: Ints
    steps: Floats
    secants: FloatRows  # the last number is NaN until the slope is known

    def __init__(self, population: Population, rng: Rng) -> None:
        self.population = population
        self.pool = population.pool
        self.rng = rng
        low, high, widths = np.zeros((3, self.pool.space.width))
        for _, space, offset in self.pool.space.parts:
            if isinstance(space, Box) and not space.whole:
                words = slice(offset, offset + space.width)
                low[words] = space.low
                high[words] = space.high
                widths[words] = space.window_high - space.window_low
        self.genes = np.flatnonzero(low < high)
        self.low = low[self.genes]
        self.high = high[self.genes]
        self.widths = widths[self.genes]
        self.origin = self.pool.claim_columns(1)
        self.rows = self.pool.claim_rows(_REPAIRS)
        self.stages, self.targets, self.tries = np.zeros((3, _REPAIRS), np.int64)
        self.steps = np.zeros(_REPAIRS)
        self.secants = np.zeros((_REPAIRS, SECANT_SIZE))
        self.feasible_share = self.repaired_share = 1.0

    @compiled
    def revise(self, batch: Batch) -> None:
        """Replace some of the children that the GA has bred."""
        pool, repair = self.pool, 0
        is_needed = self.feasible_share < _RARELY and len(self.genes) > 0
        for i in range(batch.count):
            row, origin = batch.rows[i], _BRED
            while is_needed and repair < _REPAIRS and self.stages[repair] != _DUE:
                repair += 1
            if is_needed and repair < _REPAIRS:
                pool.copy(self.rows[repair], row)
                pool.floats(row)[self.genes[self.targets[repair]]] += self.steps[repair]
                self._clip(row)
                origin = repair
                self.stages[repair] = _SENT
            elif is_needed and self.rng.uniform() > max(0.7 * self.repaired_share, 0.1):
                self._add_difference(row)
                origin = _DIFFERENCE
            pool.floats(row)[self.origin] = origin

    @compiled
    def _clip(self, row: int) -> None:
        values = self.pool.floats(row)
        for k in range(len(self.genes)):
            values[self.genes[k]] = min(max(values[self.genes[k]], self.low[k]), self.high[k])

    @compiled
    def _add_difference(self, row: int) -> None:
        """The step is cut short at the bounds, since clipping one gene would break a sum."""
        pool, rng, members, genes = self.pool, self.rng, self.population.rows, self.genes
        place = rng.below(len(members))
        for _ in range(_RIVALS - 1):
            rival = rng.below(len(members))
            place = rival if self.population.better(rival, place) else place
        one = rng.below(len(members))
        other, least = one, math.inf
        for _ in range(1 + rng.below(2 * _RIVALS)):  # members close on the front differ least
            rival = rng.other_than(one, len(members))
            distance = abs(pool.cost(members[rival]) - pool.cost(members[one]))
            if not distance > least:
                other, least = rival, distance
        if rng.uniform() < 0.5:  # otherwise it keeps the other genes that it was bred with
            pool.copy(members[place], row)
        parent = pool.floats(members[place])
        child = pool.floats(row)
        plus = pool.floats(members[one])
        minus = pool.floats(members[other])
        factor = 2 * 8 ** -rng.uniform()
        for k in range(len(genes)):
            i = genes[k]
            move = factor * (plus[i] - minus[i])
            room = (self.high[k] if move > 0 else self.low[k]) - parent[i]
            if abs(move) > abs(room):
                factor *= 0.9 * room / move
        for i in genes:
            child[i] = parent[i] + factor * (plus[i] - minus[i])
        self._clip(row)

    @compiled
    def hear(self, batch: Batch) -> None:
        """Take note of scored children."""
        for i in range(batch.count):
            row = batch.rows[i]
            origin = int(self.pool.floats(row)[self.origin])
            violation = self.pool.scores[row, VIOLATION]
            if origin == _BRED:
                self.feasible_share += ((violation == 0) - self.feasible_share) / _MEMORY
            if 0 <= origin < _REPAIRS:
                if self.stages[origin] == _SENT:
                    self._continue(origin, row)
            elif self.feasible_share < _RARELY and len(self.genes) and 0 < violation < math.inf:
                self._begin(row)

    @compiled
    def _begin(self, row: int) -> None:
        """Start a repair, if they tend to work and no feasible member dominates the child."""
        scores, rng = self.pool.scores, self.rng
        if rng.uniform() > max(self.repaired_share, 0.02):
            return
        for member in self.population.rows:
            dominates = scores[member, VIOLATION] == 0 and scores[row, OBJECTIVES] < math.inf
            for k in range(OBJECTIVES, scores.shape[1]):
                dominates &= scores[member, k] <= scores[row, k]
            if dominates:
                return
        repair = rng.below(_REPAIRS)
        if self.stages[repair] == _FREE or rng.uniform() < 0.01:  # its score may have been lost
            self.tries[repair] = 0
            self._choose_gene(repair, row)

    @compiled
    def _choose_gene(self, repair: int, row: int) -> None:
        """Of a few at random, the largest off its bounds: it weighs most in a sum or a norm."""
        values = self.pool.floats(row)
        most = -1.0
        for _ in range(_RIVALS):
            k = self.rng.below(len(self.genes))
            span = self.widths[k]
            value = values[self.genes[k]]
            at = (value - self.low[k]) / (self.high[k] - self.low[k])
            size = abs(value) / span if self.low[k] < value < self.high[k] else 0.0
            if size > most:
                most = size
                self.targets[repair] = k
                self.steps[repair] = math.copysign(_NUDGE * span, 0.5 - at)
        self.pool.copy(row, self.rows[repair])
        self.stages[repair] = _DUE
        self.secants[repair, -1] = math.nan

    @compiled
    def _continue(self, repair: int, row: int) -> None:
        pool = self.pool
        state = self.secants[repair]
        k = self.targets[repair]
        violation, first = pool.scores[row, VIOLATION], pool.scores[self.rows[repair], VIOLATION]
        start, step = pool.floats(self.rows[repair])[self.genes[k]], self.steps[repair]
        self.tries[repair] += 1
        if np.isnan(state[-1]):
            slope = (violation - first) / step
            begin_secant(state, first, slope)
            step = -1.0001 * first / slope  # which is exact if the equality is linear
        elif self.low[k] < start + step < self.high[k]:
            step = secant(state, step, violation)
        else:
            step = math.nan
        if violation == 0 or self.tries[repair] == _MOST_TRIES:
            self.repaired_share += ((violation == 0) - self.repaired_share) / _MEMORY
            self.stages[repair] = _FREE
        elif abs(step) < math.inf:
            self.steps[repair] = step
            self.stages[repair] = _DUE
        else:
            self._choose_gene(repair, row if violation < first else self.rows[repair])
