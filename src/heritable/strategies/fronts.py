"""The default search for several objectives: the GA, made to ask for no point twice."""

from heritable.native import compiled
from heritable.operators.fronts.survival import usual_survival
from heritable.operators.selection import Tournament
from heritable.pool import Batch
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.discrete.seen import NEW, Seen
from heritable.strategies.equalities import Equalities
from heritable.strategies.ga import GA, Generations

POPULATION = 100
_TOURNAMENT = 4  # survival keeps the front spread, so selection can press harder than usual
_MOST_TRIES = 8  # to breed a new point; a small space may have none left


class FrontSearch(Algorithm):
    """A GA with evolving rates, the survival that suits the number of objectives, and children
    that are bred again if they have been seen before, and kept on any equality constraints."""

    def start(self, task: Task) -> CompiledStrategy:
        population = max(POPULATION, len(task.initial))
        survival = usual_survival(task.pool.objectives, task.batch_size)
        return FreshGenerations(GA(population, Tournament(_TOURNAMENT), survival=survival), task)


class FreshGenerations(Generations):
    """The engine would answer a repeat for free, but it would leave a gap in the user's batch."""

    seen: Seen
    spare: Batch
    equalities: Equalities

    def __init__(self, ga: GA, task: Task) -> None:
        super().__init__(ga, task)
        self.equalities = Equalities(self.population, task.rng(3))
        self.seen = Seen(task.pool, self.largest_batch)
        self.spare = Batch(task.pool, self.replacement.offspring)

    @compiled
    def breed(self, batch: Batch, count: int) -> None:
        spare = self.spare
        batch.count = 0
        for tries_left in range(_MOST_TRIES - 1, -1, -1):
            self.breeder.fill(spare, count - batch.count)
            for i in range(spare.count):
                if self.seen.recall(spare.rows[i]) == NEW or tries_left == 0:
                    batch.rows[batch.count] = spare.exchange(i, batch.rows[batch.count])
                    batch.count += 1
            if batch.count == count:
                break
        self.equalities.revise(batch)

    survive = Generations.tell  # compiled code has no `super`

    @compiled
    def tell(self, batch: Batch) -> None:
        self.equalities.hear(batch)
        self.survive(batch)

    @compiled
    def forget_points(self) -> None:
        self.seen.clear()
