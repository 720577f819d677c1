"""The default search for several objectives: the GA, made to ask for no point twice."""

import math

from heritable.native import compiled
from heritable.operators.fronts.survival import usual_survival
from heritable.operators.selection import Selection, Tournament
from heritable.operators.stage import Block, BreedingStage
from heritable.pool import VIOLATION, Batch
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.discrete.seen import NEW, Seen
from heritable.strategies.front_constraints import MAIN, FrontConstraints
from heritable.strategies.ga import GA, Generations

POPULATION = 100
_TOURNAMENT = 4  # survival keeps the front spread, so selection can press harder than usual
_OTHERS_TOURNAMENT = 2
_MOST_TRIES = 8  # to breed a new point; a small space may have none left


class FrontSearch(Algorithm):
    """A GA with evolving rates, the survival that suits the number of objectives, children that
    are bred again if they have been seen before, and more sources of them under constraints."""

    def start(self, task: Task) -> CompiledStrategy:
        population = max(POPULATION, len(task.initial))
        survival = usual_survival(task.pool.objectives, task.batch_size)
        return FreshGenerations(GA(population, Tournament(_TOURNAMENT), survival=survival), task)


class _TournamentsBySource(BreedingStage):
    """Draws parents from the population of whichever source is in turn."""

    tournaments: list[Selection]
    source: int

    @compiled
    def apply(self, block: Block) -> None:
        self.tournaments[self.source].apply(block)


class FreshGenerations(Generations):
    """The engine would answer a repeat for free, but it would leave a gap in the user's batch."""

    seen: Seen
    spare: Batch
    constraints: FrontConstraints
    parents: _TournamentsBySource

    def __init__(self, ga: GA, task: Task) -> None:
        super().__init__(ga, task)
        self.seen = Seen(task.pool, self.largest_batch)
        self.spare = Batch(task.pool, self.replacement.offspring)
        self.constraints = FrontConstraints(self.replacement, task.rng(3))
        others = [
            Tournament(_OTHERS_TOURNAMENT).bind(other.replacement.population, task.maximizing)
            for other in self.constraints.others
        ]
        # A difference overwrites its child, so any parents will do.
        self.parents.tournaments = [self.selection, *others, self.selection]

    def selecting_stage(self) -> BreedingStage:
        self.parents = _TournamentsBySource()
        return self.parents

    @compiled
    def breed(self, batch: Batch, count: int) -> None:
        constraints = self.constraints
        batch.count = 0
        if not constraints.is_active:
            self._add_children(batch, count, MAIN)
            return
        for _ in range(count):
            row = batch.rows[batch.count]
            if constraints.write_repair(row) and self.seen.recall(row) == NEW:
                batch.count += 1
        bred = count - batch.count
        stop = batch.count + constraints.rng.uniform()  # so that the shares are rounded fairly
        for source in range(len(constraints.shares) - 1, MAIN, -1):
            stop += constraints.shares[source] * bred
            self._add_children(batch, min(int(stop), count), source)
        self._add_children(batch, count, MAIN)

    @compiled
    def _add_children(self, batch: Batch, count: int, source: int) -> None:
        """Until the batch has `count`."""
        spare = self.spare
        self.parents.source = source
        for tries_left in range(_MOST_TRIES - 1, -1, -1):
            if batch.count == count:
                break
            self.breeder.fill(spare, count - batch.count)
            for i in range(spare.count):
                if self.constraints.is_active:
                    self.constraints.finish(spare.rows[i], source)
                if self.seen.recall(spare.rows[i]) == NEW or tries_left == 0:
                    batch.rows[batch.count] = spare.exchange(i, batch.rows[batch.count])
                    batch.count += 1

    plain_tell = Generations.tell  # compiled code has no `super`

    @compiled
    def tell(self, batch: Batch) -> None:
        if self.constraints.is_active:
            self.genes.credit(batch)
            self.constraints.tell(batch)
            self.generation += 1
            return
        has_violation = False
        for row in batch.rows[: batch.count]:
            has_violation |= 0 < self.pool.scores[row, VIOLATION] < math.inf
        self.plain_tell(batch)
        if has_violation:
            self.constraints.begin()

    @compiled
    def forget_points(self) -> None:
        self.seen.clear()
        self.constraints.forget()
