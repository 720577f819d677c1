"""Quasi-Newton descent (L-BFGS) on the real genes, with slopes from finite differences."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Ints, compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import (
    LocalSearcher,
    next_slot,
    open_line,
    plan_step,
    sort_line,
    vertex,
)
from heritable.strategies.numeric.searcher import ROUNDING, rise
from heritable.strategies.numeric.vectors import assign, blend, dot

_MOST_PAIRS, _MOST_WORDS = 100, 2**22
FIRST_STEP = 0.1
_MOST_ROUNDS = 10
_CLOSE = 0.2  # a step within this fraction of the estimated best ends a line
_HOPELESS = 100  # times its pace, that a run may be behind the champion


class Lbfgs(LocalSearcher):
    """Differences are one-sided until a line fails, and central from then on."""

    reals: Ints  # which of a position's numbers it moves
    sides: int
    nudge: float  # the step of the differences
    first_step: float
    on_line: bool
    width: int  # probes in the first round of a line
    gradient: Floats
    direction: Floats
    slope: float  # along the direction
    moves: FloatRows  # a ring of recent moves, each with the change of gradient that it brought
    changes: FloatRows
    curvatures: Floats  # each move times its change
    shares: Floats  # scratch for the recursion
    pairs: int  # how many have entered the ring
    has_moved: bool
    failures: int

    def __init__(self, genes: Genes, champion: int, rng: Rng, batch_size: int) -> None:
        self.reals = genes.reals
        count = len(self.reals)
        super().__init__(genes, champion, rng, 2 * count)
        memory = max(min(_MOST_PAIRS, 4 * count, _MOST_WORDS // genes.count), 3)
        self.moves, self.changes = np.zeros((2, memory, count))
        self.curvatures, self.shares = np.zeros((2, memory))
        self.gradient, self.direction = np.zeros((2, count))
        self.first_step = FIRST_STEP
        self.width = min(1 + batch_size // 4, 9)

    def begin(self) -> None:
        super().begin()
        self.sides, self.nudge, self.pairs, self.failures = 1, 1e-8, 0, 0
        self.has_moved = self.on_line = False
        self.planned = len(self.reals)

    def begin_at(self, position: Floats) -> None:
        """A line of no length finds the start."""
        super().begin_at(position)
        self.on_line, self.steps[0], self.direction[:] = True, 0, 0

    @compiled
    def _nudged(self, slot: int) -> float:
        """How far the probe in a slot moves its gene: forwards first, if there is room."""
        i = self.reals[slot % len(self.reals)]
        at, genes = self.genes.position(self.base)[i], self.genes
        step = self.nudge if at + self.nudge <= genes.ceiling[i] else -self.nudge
        if slot >= len(self.reals):
            step = min(max(-step, genes.floor[i] - at), genes.ceiling[i] - at)
        return step

    @compiled
    def propose(self, row: int) -> int:
        slot, genes, reals = next_slot(self), self.genes, self.reals
        if slot < 0:
            return slot
        position = genes.position(row)
        assign(position, genes.position(self.base), 1.0)
        if self.on_line:
            for k in range(len(reals)):
                i = reals[k]
                moved = position[i] + self.steps[slot] * self.direction[k]
                position[i] = min(max(moved, genes.floor[i]), genes.ceiling[i])
        else:
            position[reals[slot % len(reals)]] += self._nudged(slot)
        return slot

    @compiled
    def digest(self) -> None:
        if self.heard < self.planned:
            return
        if self.rounds < 0:  # the start has just been scored
            self.pool.copy(self.best, self.base)
            self.on_line, self.planned, self.sent, self.heard = False, len(self.reals), 0, 0
            self.running, self.rounds = self.pool.cost(self.best) < math.inf, 0
            return
        if self.on_line:
            self._extend_line()
        else:
            self._aim()
            open_line(self)
            self.on_line = True
            for k in range(self.width if self.slope < 0 else 0):
                plan_step(self, math.exp(0.8 * (self.width // 3 - k)))
        if self.heard == self.planned:
            self._close_line()

    @compiled
    def _aim(self) -> None:
        """Work out the gradient, and from it the direction, by the two-loop recursion."""
        genes, gradient, direction = self.genes, self.gradient, self.direction
        base, n, memory = genes.position(self.base), len(gradient), len(self.moves)
        newest = self.pairs % memory
        change = self.changes[newest]
        for k in range(n):
            height, run = self.rises[k], self._nudged(k)
            if self.sides == 2:
                height, run = height - self.rises[n + k], run - self._nudged(n + k)
            slope, i = height / run, self.reals[k]
            held = base[i] <= genes.floor[i] if slope > 0 else base[i] >= genes.ceiling[i]
            if held or not abs(slope) < 1e150:
                slope = 0.0
            change[k], gradient[k], direction[k] = slope - gradient[k], slope, -slope
            if held:
                change[k] = 0.0
        self.curvatures[newest] = dot(self.moves[newest], change, n)
        if self.has_moved and self.curvatures[newest] > 0:
            self.pairs += 1
        oldest = max(self.pairs - memory + 1, 0)
        scale = self.first_step / math.sqrt(dot(gradient, gradient, n))
        for age in range(self.pairs - oldest):
            j = (self.pairs - 1 - age) % memory
            self.shares[j] = dot(self.moves[j], direction, n) / self.curvatures[j]
            blend(direction, 1.0, self.changes[j], -self.shares[j], n)
            own = self.curvatures[j] / dot(self.changes[j], self.changes[j], n)
            # The flattest curvature seen, as a line search shortens a step cheaply.
            scale = own if age == 0 else max(scale, own)
        assign(direction, direction, scale)
        for pair in range(oldest, self.pairs):
            j = pair % memory
            back = dot(self.changes[j], direction, n) / self.curvatures[j]
            blend(direction, 1.0, self.moves[j], self.shares[j] - back, n)
        for k in range(n):
            if gradient[k] == 0:
                direction[k] = 0.0
        self.slope = dot(gradient, direction, n)

    @compiled
    def _extend_line(self) -> None:
        """Plan one more probe, unless the lowest is close enough to the minimum."""
        lowest = sort_line(self)
        place = max(lowest, 1)
        step = self.steps[place]
        if 0 < lowest < self.heard - 1:
            aim = vertex(self, lowest)[0]
        else:  # the parabola that has the known slope at the base
            excess = self.rises[place] - self.slope * step
            aim = -self.slope * step * step / (2 * excess) if excess > 0 else math.inf
            aim = min(max(aim, step / 20), step * (10 if lowest else 0.5))
            if lowest and self.rounds > 1:
                aim = max(aim, 2 * step) if aim > step else step
        # In batches a round costs as much as a gradient, so a bracketed minimum will do.
        will_do = self.width > 1 and (lowest < self.heard - 1 or self.rounds > 1)
        settled = lowest and (will_do or not abs(aim - step) > _CLOSE * step)
        if self.rounds < _MOST_ROUNDS and not settled:
            plan_step(self, aim)

    @compiled
    def _close_line(self) -> None:
        """Move to the best point, and plan the next gradient or give up."""
        pool, genes, reals = self.pool, self.genes, self.reals
        start, end = genes.position(self.base), genes.position(self.best)
        move = self.moves[self.pairs % len(self.moves)]
        for k in range(len(reals)):
            move[k] = end[reals[k]] - start[reals[k]]
        gain, length = rise(pool, self.base, self.best), math.sqrt(dot(move, move, len(move)))
        self.has_moved = gain > ROUNDING * abs(pool.cost(self.best)) and length > 2 * self.nudge
        self.pace = max(gain, self.pace / 2)
        if not self.has_moved:
            self.failures += 1
            if self.sides == 2:
                self.nudge /= 30
            self.sides = 2
        behind = rise(pool, self.best, self.champion)
        if self.failures > 2 or behind > _HOPELESS * self.pace or not gain + self.pace > 0:
            self.running = False
        pool.copy(self.best, self.base)
        self.on_line, self.planned, self.sent, self.heard = False, self.sides * len(reals), 0, 0
