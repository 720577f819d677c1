"""The discrete strategy: phases take turns, while the champion's lineage keeps a share of each."""

from collections.abc import Sequence

from heritable.native import Ints, compiled
from heritable.operators.stage import Rate
from heritable.pool import TIMES_EVALUATED, Batch, Pool
from heritable.strategies.base import Streaming, Task
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.phase import MOST_ATTEMPTS, Phase
from heritable.strategies.discrete.seen import NEW, Seen
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Individuals, adopt_best_migrant
from heritable.strategies.portfolio import NOBODY, Portfolio

_STALLED = 2**40  # children in vain, as a mutation is told when it should use its widest moves


class DiscreteStrategy(Streaming):
    """The champion is the parent of `climb`, which is the first phase and may come again."""

    pool: Pool
    seen: Seen
    climb: Lineage
    phases: list[Phase]
    portfolio: Portfolio
    initial: InitialPoints
    budget_left: int
    crossover: Rate
    place: int  # of the present phase
    turns: int  # begun on the present fitness
    has_told: bool  # the first batch is generation 0, however large
    has_champion: bool  # whether the champion's row holds a point, scored or not

    takes_migrants = True

    def __init__(
        self, task: Task, climb: Lineage, later: Sequence[Phase], climb_share: float
    ) -> None:
        """`climb_share` is the climb's share of the evaluations in the turns of later phases."""
        self.pool = task.pool
        self.largest_batch = task.batch_size or 1
        self.climb = climb
        self.phases = [climb, *later]
        self.seen = climb.seen = Seen(task.pool, task.batch_size)
        for phase in later:
            phase.seen = self.seen
            phase.share = 1 - climb_share
        self.portfolio = Portfolio(task.pool, self.phases, self.largest_batch)
        self.initial = InitialPoints(task)
        self.budget_left = task.budget or 0
        self.crossover = Rate()
        self.rates = dict(climb.moves.rates)
        if any(phase.crosses for phase in later):
            self.rates["crossover_rate"] = self.crossover

    @compiled
    def ask(self, batch: Batch) -> None:
        batch.count = self.largest_batch
        for i in range(batch.count):
            row = batch.rows[i]
            is_given = self.initial.write(row)
            if is_given or not self.climb.has_parent():
                if not is_given:
                    self.pool.space.sample(self.pool.genome(row), self.climb.rng)
                self.portfolio.disown(row)
                self.seen.recall(row)
            else:
                if self.phases[self.place].left <= 0 or not self.phases[self.place].running:
                    self._next_turn()
                self.phases[self.place].left -= 1
                if self.portfolio.deal(row) == NOBODY:
                    self._wander(row)
            self.budget_left -= 1

    @compiled
    def _next_turn(self) -> None:
        self.phases[self.place].running = False
        while self.phases[self.turns % len(self.phases)].needs_constraints:
            if self.pool.constraints.count:
                break
            self.turns += 1
        lap, self.place = divmod(self.turns, len(self.phases))
        phase = self.phases[self.place]
        self.turns = self.turns + 1
        if self.place > 0:  # the climb goes on through every turn
            phase.stamp += 1
        phase.running = self.climb.running = True
        self.crossover.value = phase.crosses
        phase.begin(self.climb.parent, lap, self.budget_left)

    @compiled
    def _wander(self, row: int) -> None:
        """All that is near the champion has been seen, so walk away until a point is new."""
        self.pool.copy(self.climb.parent, row)
        for _ in range(MOST_ATTEMPTS):
            self.climb.moves.mutate(row, _STALLED)
            if self.seen.recall(row) == NEW:
                return

    @compiled
    def tell(self, batch: Batch) -> None:
        for i in range(batch.count):
            row = batch.rows[i]
            self.budget_left += self.pool.scores[row, TIMES_EVALUATED] == 0
            self.portfolio.deliver(row)
            self.climb.overhear(row)
        if self.has_told:
            self.count_told(batch.count)
        self.has_told = True
        self.has_champion |= self.climb.has_parent()

    @compiled
    def forget_scores(self) -> None:
        self.initial.start_over(self.climb.parent if self.has_champion else NO_ROW)
        self.climb.forget_scores()
        self.phases[self.place].running = False
        self.place = self.turns = 0
        self.climb.running = False

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.climb.parent
        return 1 + self.phases[self.place].members(rows[1:]) if self.climb.has_parent() else 0

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        self.has_champion |= adopt_best_migrant(self.pool, self.climb.parent, migrants, batch)
