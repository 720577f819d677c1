"""When the default uses models, and how they hand over to its other searches."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from heritable.native import Ints, WordRows, compiled, python
from heritable.native.functions import data_address
from heritable.pool import TIMES_EVALUATED, Batch, Pool
from heritable.spaces.base import CLIPPED, Space, pack_rows
from heritable.strategies.base import Strategy, Streaming, Task
from heritable.strategies.migration import Host, Individuals
from heritable.strategies.python import Adapter
from heritable.strategies.surrogate.coordinates import feature_count

FEW_EVALUATIONS = 1000
MODELLED, MODELLED_IF_TOLD = 300, 1000  # evaluations before the handover
MOST_FEATURES, MOST_FEATURES_IF_TOLD = 40, 200
_MODELLED_PER_NUMBER = 100
_FEWEST_BATCHES = 3
_FRONT_SEEDS = 100


def suits(task: Task) -> bool:
    """Whether models are to choose the first points. It never depends on the clock."""
    budget = task.budget
    if _is_tapering(task) and task.space.point_count > (budget or 0):
        budget = _modelled(task)
    return are_worth_it(task.space, budget, task.batch_size or 1, task.expensive)


def _is_tapering(task: Task) -> bool:
    is_just_past = FEW_EVALUATIONS < (task.budget or 0) < 2 * FEW_EVALUATIONS
    return is_just_past and task.expensive is None and task.pool.objectives == 1


def _modelled(task: Task) -> int:
    """Past FEW_EVALUATIONS they fall to none by degrees, since a sudden end would cost quality."""
    budget = task.budget or MODELLED
    most = _most_modelled(task)
    if _is_tapering(task):
        return most * (2 * FEW_EVALUATIONS - budget) // FEW_EVALUATIONS
    return min(budget, most)


def _most_modelled(task: Task) -> int:
    """Among choices with few numbers, the usual search soon does better than the models."""
    if task.expensive:
        return MODELLED_IF_TOLD
    numbers = feature_count(task.space, labels=False)
    if task.pool.objectives == 1 and numbers < feature_count(task.space):
        return int(min(MODELLED, _MODELLED_PER_NUMBER * max(numbers, 1)))
    return MODELLED


def are_worth_it(space: Space, budget: int | None, batch_size: int, expensive: bool | None) -> bool:
    if expensive is not None:
        return expensive and 0 < feature_count(space) <= MOST_FEATURES_IF_TOLD
    is_short = _FEWEST_BATCHES * batch_size <= (budget or 0) <= FEW_EVALUATIONS
    # The engine goes through a space that the budget covers.
    return (
        is_short and 0 < feature_count(space) <= MOST_FEATURES and space.point_count > (budget or 0)
    )


class _GenomeAdapter(Adapter):
    def encode(self, points: Any) -> WordRows:
        return points

    def present(self, genomes: WordRows) -> Any:
        return genomes


class Handover(Streaming):
    """The models' evaluations, and then a successor that starts from their best points.

    A larger budget only adds evaluations after the handover, so it keeps what the models found.
    """

    pool: Pool
    models: Adapter
    successor: Strategy
    spent: int  # calls of the fitness before the handover
    has_handed_over: bool
    is_successors: int  # the column that says whose a candidate is
    gathered: Batch  # the successor's scored candidates, until they make a batch of its own
    successor_batch: int

    def __init__(self, task: Task, start_successor: Callable[[Task], Strategy]) -> None:
        from heritable.strategies.surrogate.search import ModelSearch  # which few runs need

        self.pool = pool = task.pool
        budget = _modelled(task)
        self.models = _GenomeAdapter(ModelSearch(budget), task)
        # The successor reads these only when it is first asked, by when they have been filled in.
        seeds = 1 if pool.objectives == 1 else _FRONT_SEEDS
        flats = task.space.random_points(seeds, np.random.default_rng([task.seed, 1]))
        self._seeds = np.zeros((seeds, task.space.width), np.uint64)
        pack_rows(task.space, data_address(flats), self._seeds, CLIPPED)
        rest = task.budget and (task.budget - budget or task.budget)
        self.successor = successor = start_successor(
            replace(task, initial=self._seeds, budget=rest)
        )
        self.rates = successor.rates
        self.is_successors = pool.claim_columns(1)
        self.largest_batch = max(self.models.largest_batch, successor.largest_batch)
        self.gathered = Batch(pool, successor.largest_batch)
        if pool.objectives > 1:  # the front's archive reads these
            genetic: Any = successor
            self.thinning = genetic.thinning
            self.population = genetic.population
            self.models.population.keys = genetic.population.keys

    @compiled
    def ask(self, batch: Batch) -> None:
        if not self.has_handed_over:
            self._hand_over_if_due()
        if self.has_handed_over:
            self.successor.ask(batch)
            self.successor_batch = batch.count
        else:
            self.models.ask(batch)
        for i in range(batch.count):
            self.pool.floats(batch.rows[i])[self.is_successors] = self.has_handed_over

    @python
    def _hand_over_if_due(self) -> None:
        search: Any = self.models.strategy
        search.spent = self.spent
        if not search.is_done:
            return
        best = search.known.points[search.known.ranked()[: len(self._seeds)]]
        self._seeds[: len(best)] = best.view(np.uint64)
        self.has_handed_over = True

    @compiled
    def tell(self, batch: Batch) -> None:
        self.count_told(batch.count)
        if not self.has_handed_over:
            for i in range(batch.count):  # known and guarded points cost nothing
                self.spent += self.pool.scores[batch.rows[i], TIMES_EVALUATED] > 0
            self.models.tell(batch)
            return
        gathered = self.gathered
        for i in range(batch.count):
            if self.pool.floats(batch.rows[i])[self.is_successors]:
                gathered.rows[gathered.count] = batch.exchange(i, gathered.rows[gathered.count])
                gathered.count += 1
                if gathered.count >= self.successor_batch:
                    self.successor.tell(gathered)
                    gathered.count = 0

    @compiled
    def forget_scores(self) -> None:
        self.models.forget_scores()
        self.spent = 0
        if self.has_handed_over:
            self.gathered.count = 0
            self.successor.forget_scores()

    @compiled
    def members(self, rows: Ints) -> int:
        count = self.successor.members(rows) if self.has_handed_over else 0
        return count if count else self.models.members(rows)

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        if not self.has_handed_over or not self.successor.members(
            np.zeros(self.pool.row_count, int)
        ):
            self.models.welcome(migrants, batch)
        elif isinstance(self.successor, Host):
            self.successor.welcome(migrants, batch)
