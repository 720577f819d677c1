"""A second lineage that leaves the champion's basin by taking worse children, ever fewer."""

import math
from typing import NamedTuple

from heritable.native import Ints, compiled
from heritable.pool import TIMES_EVALUATED, VIOLATION
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.moves import Moves
from heritable.strategies.discrete.phase import MOST_DOUBLINGS, Phase

_LEAST_STEP = 0.01  # of the temperature, when a worse child is accepted; the first are larger
_AMPLE = 7  # turns longer than so many first turns end warmer
_AVERAGING = 0.005  # the weight of the latest child in running means
_TIGHTENING, _LOOSENING = 1.001, 0.997  # of the strictness, per child
_MOST_STRICTNESS = 8.0  # and its inverse is the least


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

    Constraints become an adaptive penalty, so that the walker can cross infeasible ground. The
    penalty rises while the walker is infeasible, and falls while it is not.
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
    cost_step: float  # the recent mean change from parent to child
    violation_step: float
    strictness: float  # the penalty for a mean change of violation, in mean changes of cost

    def __init__(self, moves: Moves, cooling: Cooling) -> None:
        super().__init__(moves.pool, moves.rng)
        self.walker = Lineage(moves, patience=0)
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
            self.neutral = self.cost_step = self.violation_step = 0.0
            self.strictness = 1.0
            self.walker.price = math.inf

    @compiled
    def breed(self, row: int) -> bool:
        return self.walker.breed(row)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        walker = self.walker
        # Steps among known points do not count, so a walker that only circles is heated.
        is_new = self.pool.scores[row, TIMES_EVALUATED] > 0
        if is_new:
            self._adapt_penalty(row)
        walker.receive(row, slot)
        if is_new:
            self.neutral += _AVERAGING * ((walker.loss == 0) - self.neutral)
        if is_new and 0 < walker.loss < math.inf:
            wanted = self.last * (self.hot / self.last) ** (self.left / self.length)
            wanted /= 1 + (self.neutral / self.plateau) ** 2
            self.expected += wanted
            step = _LEAST_STEP + 1 / (2 + self.expected)
            temperature = walker.temperature or walker.loss / 4
            walker.temperature = min(temperature * (1 + step * (wanted - walker.accepted)), 1e300)

    @compiled(inline=True)
    def _adapt_penalty(self, row: int) -> None:
        pool, parent = self.pool, self.walker.parent
        violation = pool.scores[parent, VIOLATION]
        violation_step = abs(pool.scores[row, VIOLATION] - violation)
        cost_step = abs(pool.cost(row) - pool.cost(parent))
        if cost_step < math.inf:
            self.cost_step += _AVERAGING * (cost_step - self.cost_step)
        if violation_step < math.inf and cost_step != math.inf:  # no price buys an infinite cost
            self.violation_step += _AVERAGING * (violation_step - self.violation_step)
        if self.violation_step:
            strictness = self.strictness * (_TIGHTENING if violation else _LOOSENING)
            self.strictness = min(max(strictness, 1 / _MOST_STRICTNESS), _MOST_STRICTNESS)
            ratio = self.cost_step / self.violation_step if self.cost_step else 1.0
            self.walker.price = self.strictness * ratio

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.walker.parent
        return 1
