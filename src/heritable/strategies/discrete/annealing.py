"""A second lineage that leaves the champion's basin by taking worse children, ever fewer."""

import math
from typing import NamedTuple

from heritable.native import Ints, compiled
from heritable.pool import TIMES_EVALUATED
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.moves import Moves
from heritable.strategies.discrete.phase import Phase

_LEAST_STEP = 0.01  # of the temperature, when a worse child is accepted; the first are larger
_MOST_DOUBLINGS = 20
_AMPLE = 7  # turns longer than so many first turns end warmer


class Cooling(NamedTuple):
    hot: float  # the share of worse children to accept when a turn begins
    cold: float  # and when it ends
    warm: float  # the same for a turn so long that it meets its best points without freezing
    first_length: int  # of a turn; each is twice as long as the last
    budgeted_length: int  # the least length where a budget shows that there is time for it


class Annealing(Phase):
    """Each turn is one cooling from the champion; the last is fitted to the budget.

    No scale of the fitness is assumed. What falls is the share of worse children to be accepted,
    and feedback finds the temperature that gives it.
    """

    walker: Lineage
    hot: float
    cold: float
    warm: float
    last: float  # the share at the end of this turn
    first_length: int
    budgeted_length: int
    length: int
    expected: float  # worse children that should have been accepted so far

    def __init__(self, moves: Moves, cooling: Cooling) -> None:
        super().__init__(moves.pool, moves.rng)
        self.walker = Lineage(moves, patience=0)
        self.hot, self.cold, self.warm, self.first_length, self.budgeted_length = cooling

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        length = self.first_length << min(lap, _MOST_DOUBLINGS)
        if budget_left > 0:
            length = max(length, self.budgeted_length)
            length = budget_left if budget_left < 2 * length else length
        self.left = self.length = length
        ample = length / (_AMPLE * self.first_length)
        self.last = min(self.cold * max(ample * ample, 1.0), self.warm)
        self.walker.begin(champion, lap, budget_left)
        self.walker.temperature = self.expected = 0.0

    @compiled
    def breed(self, row: int) -> bool:
        return self.walker.breed(row)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        walker = self.walker
        walker.receive(row, slot)
        # Steps among known points do not count, so a walker that only circles is heated.
        if 0 < walker.loss < math.inf and self.pool.scores[row, TIMES_EVALUATED]:
            wanted = self.last * (self.hot / self.last) ** (self.left / self.length)
            self.expected += wanted
            step = _LEAST_STEP + 1 / (2 + self.expected)
            temperature = walker.temperature or walker.loss / 4
            walker.temperature = min(temperature * (1 + step * (wanted - walker.accepted)), 1e300)

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.walker.parent
        return 1
