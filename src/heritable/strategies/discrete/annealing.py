"""A second lineage that leaves the champion's basin by taking worse children, ever fewer."""

import math
from typing import NamedTuple

from heritable.native import Ints, compiled
from heritable.pool import TIMES_EVALUATED, VIOLATION
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.penalty import INTERVAL
from heritable.strategies.discrete.phase import MOST_DOUBLINGS, Phase

_LEAST_STEP = 0.01  # of the temperature, when a worse child is accepted; the first are larger
_AMPLE = 7  # turns longer than so many first turns end warmer
_AVERAGING = 0.005  # the weight of the latest child in running means
_ADAPTATION = 0.06  # of a constraint's weight per child, over the root of the turn's length
_URGENCY = 4.0  # times as fast, until a feasible point is known
_PENALISED_DAMPING = (
    2.0  # of the heat when a turn begins, as the changing weights stir the walker too
)


class Cooling(NamedTuple):
    hot: float  # the share of worse children to accept when a turn begins
    cold: float  # and when it ends
    warm: float  # the same for a turn so long that it meets its best points without freezing
    first_length: int  # of a turn; each is twice as long as the last
    budgeted_length: int  # the least length where a budget shows that there is time for it
    plateau: float = math.inf  # the share of neutral children at which half as many are accepted
    inherits: bool = True  # whether a turn starts with the champion's genes and remembered losses


class Annealing(Phase):
    """Each turn is one cooling from the champion; the last is fitted to the budget.

    No scale of the fitness is assumed. What falls is the share of worse children to be accepted,
    and feedback finds the temperature that gives it. A walker that can drift on plateaus needs
    less heat to keep moving.

    Constraints become an adaptive penalty, so that the walker can cross infeasible ground.
    """

    walker: Lineage
    hot: float
    cold: float
    warm: float
    last: float  # the share at the end of this turn
    first_length: int
    budgeted_length: int
    plateau: float
    inherits: bool
    length: int
    expected: float  # worse children that should have been accepted so far
    neutral: float  # the recent share of children that scored as their parent
    champion: int  # its row

    def __init__(self, climb: Lineage, cooling: Cooling) -> None:
        super().__init__(climb.pool, climb.rng)
        self.walker = Lineage(climb.moves, patience=0, beside=climb)
        self.champion = climb.parent
        self.hot, self.cold, self.warm, self.first_length, self.budgeted_length = cooling[:5]
        self.plateau = cooling.plateau
        self.inherits = cooling.inherits

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        length = self.first_length << min(lap, MOST_DOUBLINGS)
        if budget_left > 0:
            length = max(length, self.budgeted_length)
            length = budget_left if budget_left < 2 * length else length
        self.left = self.length = length
        ample = length / (_AMPLE * self.first_length)
        self.last = min(self.cold * max(ample * ample, 1.0), self.warm)
        self.walker.begin(champion, lap, budget_left)
        if not self.inherits:
            self.walker.moves.reset(self.walker.parent)
        self.walker.temperature = self.expected = 0.0
        if lap == 0:
            self.neutral = 0.0
            self.walker.penalty.reset(1.0)

    @compiled
    def breed(self, row: int) -> bool:
        return self.walker.breed(row)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        walker = self.walker
        # Steps among known points do not count, so a walker that only circles is heated.
        is_new = self.pool.scores[row, TIMES_EVALUATED] > 0
        walker.receive(row, slot)
        is_penalised = walker.penalty.is_needed()
        if is_new and is_penalised and walker.evaluated % INTERVAL == 0:
            urgency = _URGENCY if self.pool.scores[self.champion, VIOLATION] else 1.0
            walker.penalty.adapt(walker.parent, urgency * _ADAPTATION / math.sqrt(self.length))
        if is_new:
            self.neutral += _AVERAGING * ((walker.loss == 0) - self.neutral)
        if is_new and 0 < walker.loss < math.inf:
            rest = self.left / self.length
            wanted = self.last * (self.hot / self.last) ** rest
            damping = 1 + (self.neutral / self.plateau) ** 2
            if is_penalised:
                damping = max(damping, 1 + _PENALISED_DAMPING * rest)
            wanted /= damping
            self.expected += wanted
            step = _LEAST_STEP + 1 / (2 + self.expected)
            temperature = walker.temperature or walker.loss / 4
            walker.temperature = min(temperature * (1 + step * (wanted - walker.accepted)), 1e300)

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.walker.parent
        return 1
