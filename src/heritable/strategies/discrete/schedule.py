"""The strategy: phases take turns, while the champion's lineage keeps a share throughout."""

import math
from collections.abc import Sequence

import numpy as np

from heritable.native import Ints, WordRows, compiled
from heritable.operators.stage import Rate
from heritable.pool import COST, VIOLATION, Batch, Pool, copy_words
from heritable.strategies.base import Streaming, Task
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.phase import Phase
from heritable.strategies.discrete.seen import NEW, SCORED, Seen
from heritable.strategies.migration import Individuals, crown

# A candidate's maker is one of these, or else the number of the turn whose phase made it.
_NO_PHASE, _CLIMB = -1, 0
_MOST_ATTEMPTS = 8


class Schedule(Streaming):
    """The champion is the parent of `climb`, which is the first phase and may come again.

    A candidate whose score is in the cache is told at once, at no cost, and another is made.
    """

    pool: Pool
    seen: Seen
    climb: Lineage
    phases: list[Phase]
    climb_period: int  # in other phases' turns, one candidate in so many is the climb's
    initial: WordRows
    initial_used: int
    budget: int
    batch_size: int
    maker_column: int
    crossover: Rate
    asked: int
    place: int  # of the present phase
    turn: int
    first_turn: int  # on the present fitness
    founded: bool
    stale: bool  # the champion is yet to be asked for again

    def __init__(
        self, task: Task, seen: Seen, climb: Lineage, later: Sequence[Phase], climb_period: int
    ) -> None:
        self.pool, self.seen, self.climb = task.pool, seen, climb
        self.phases, self.climb_period = [climb, *later], climb_period
        self.initial = np.ascontiguousarray(task.initial[:, : task.space.width])
        self.budget = task.budget or 0
        self.batch_size = self.largest_batch = task.batch_size or 1
        self.maker_column, self.crossover = task.pool.claim_columns(1), Rate()
        self.rates = climb.moves.rates | {"crossover_rate": self.crossover}

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, champion = self.pool, self.climb.parent
        batch.count = self.batch_size
        for i in range(batch.count):
            row, maker = batch.rows[i], _NO_PHASE
            if self.stale:
                pool.copy(champion, row)
                self.stale = False
            elif self.initial_used < len(self.initial):
                copy_words(self.initial[self.initial_used], pool.genome(row))
                self.initial_used += 1
            elif pool.cost(champion) == math.inf:  # nothing usable to breed from yet
                pool.space.sample(pool.genome(row), self.climb.rng)
            else:
                maker = self._breed(row)
            if maker == _NO_PHASE:
                self.seen.recall(row)
            pool.floats(row)[self.maker_column] = maker
            self.asked += 1

    @compiled(inline=True)
    def disown(self, row: int) -> None:
        """Label another search's candidate, so that `tell` can take it too."""
        self.pool.floats(row)[self.maker_column] = _NO_PHASE

    @compiled
    def _breed(self, row: int) -> int:
        """Make a candidate, a new one if a few attempts can; returns its maker."""
        climb = self.climb
        if self.phases[self.place].left <= 0:
            self._next_turn()
        phase = self.phases[self.place]
        phase.left -= 1
        climbs = phase.left % self.climb_period == 0
        for attempt in range(2 * _MOST_ATTEMPTS):
            if attempt < _MOST_ATTEMPTS:
                self.pool.copy(climb.parent, row)
                maker = self.turn
                if climbs or not phase.propose(row):
                    maker = _CLIMB
                    climb.propose(row)
            else:  # all that is near has been seen, so wander off
                maker = _NO_PHASE
                climb.moves.mutate(row, 2**40)
            state = self.seen.recall(row)
            if state == NEW:
                break
            if state == SCORED:
                self._learn(row, maker)
        return maker

    @compiled
    def _next_turn(self) -> None:
        self.turn += 1
        lap, self.place = divmod(self.turn - self.first_turn, len(self.phases))
        phase = self.phases[self.place]
        self.crossover.value = phase.crosses
        phase.begin(self.climb.parent, lap, self.budget - self.asked)

    @compiled
    def _learn(self, row: int, maker: int) -> None:
        if maker == _CLIMB:
            self.climb.learn(row)
        elif maker == self.turn:
            self.phases[self.place].learn(row)
        if self.pool.better(row, self.climb.parent):
            self.climb.move_to(row)

    @compiled
    def tell(self, batch: Batch) -> None:
        if not self.founded:
            self.climb.moves.reset(self.climb.parent)
            self.climb.move_to(batch.rows[0])
            self.climb.idle, self.founded, self.first_turn = 0, True, self.turn + 1
            self._next_turn()
        else:
            self.count_told(batch.count)
        for i in range(batch.count):
            row = batch.rows[i]
            self.seen.store(row)
            self._learn(row, int(self.pool.floats(row)[self.maker_column]))

    @compiled
    def forget_scores(self) -> None:
        scores, champion = self.pool.scores, self.climb.parent
        self.stale = self.turn > 0
        if not self.stale:
            self.initial_used = 0
        scores[champion, VIOLATION] = scores[champion, COST] = math.inf
        self.founded = False
        self.seen.clear()

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.climb.parent
        return 1 + self.phases[self.place].members(rows[1:]) if self.founded else 0

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        if crown(self.pool, self.climb.parent, migrants, batch):
            self.climb.move_to(self.climb.parent)
