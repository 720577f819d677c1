"""The searchers that take turns in a discrete search."""

import numpy as np

from heritable.native import Ints, compiled, virtual
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.strategies.discrete.seen import NEW, SCORED, Seen
from heritable.strategies.portfolio import PASS, Searcher

MOST_ATTEMPTS = 8  # to make a point that has not been seen
MOST_DOUBLINGS = 20  # of the length of a turn
_MOST_LANES = 64


class Phase(Searcher):
    """If a candidate's score is already known, a phase learns from it and breeds another."""

    seen: Seen  # set by the strategy, whose phases share it
    left: int  # candidates before the next phase begins; the phase may raise it
    crosses: bool  # whether its candidates come from crossover
    needs_constraints: bool  # whether it has no turns in a run without them
    lane: int  # the slot of the latest candidate

    @virtual
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        """Start a turn and set `left`.

        `lap` counts this phase's earlier turns on the present fitness. `budget_left` is 0 or less
        if no budget is known.
        """
        raise NotImplementedError

    @virtual
    def breed(self, row: int) -> bool:
        """Write a candidate, or return False if it must wait for scores."""
        raise NotImplementedError

    @virtual
    def members(self, rows: Ints) -> int:
        """List the scored individuals that it keeps, and return how many there are."""
        return 0

    @compiled
    def propose(self, row: int) -> int:
        return _breed_until_new(self, row)


@compiled
def _breed_until_new(phase: Phase, row: int) -> int:
    """As a method, this would compile each phase's `breed` and `receive` a second time."""
    for _ in range(MOST_ATTEMPTS):
        if not phase.breed(row):
            break
        state = phase.seen.recall(row)
        if state == NEW:
            return phase.lane
        if state == SCORED:
            phase.receive(row, phase.lane)
    return PASS


class Parallel(Phase):
    """Fills a batch by running several sequential searches, each with one candidate at a time."""

    due: Ints  # when each lane gives up on its score, in points asked; `receive` sets it to 0
    longest_wait: int

    def __init__(self, pool: Pool, rng: Rng, batch_size: int) -> None:
        super().__init__(pool, rng)
        self.due = np.zeros(min(batch_size, _MOST_LANES), np.int64)
        self.longest_wait = 100 + 4 * batch_size

    @compiled(inline=True)
    def take_lane(self) -> bool:
        """Set `lane` to one that is not waiting for a score, if there is one."""
        for _ in range(len(self.due)):
            if self.due[self.lane] <= self.seen.asked:
                self.due[self.lane] = self.seen.asked + self.longest_wait
                return True
            self.lane = (self.lane + 1) % len(self.due)
        return False
