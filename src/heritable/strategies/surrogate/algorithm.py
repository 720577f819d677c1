"""The models as a stage of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from heritable.native import FloatRows, WordRows
from heritable.pool import TIMES_EVALUATED
from heritable.strategies.base import Algorithm, CompiledStrategy, Estimate, Task
from heritable.strategies.fronts import POPULATION
from heritable.strategies.migration import Individuals
from heritable.strategies.python import MEMBERS, Adapter
from heritable.strategies.surrogate.request import Request


class Models(Algorithm):
    """Bayesian optimisation, which is done after so many evaluations."""

    def __init__(self, evaluations: int) -> None:
        self.evaluations = evaluations

    def start(self, task: Task) -> CompiledStrategy:
        from heritable.strategies.surrogate.search import ModelSearch  # which few runs need

        # The GA that follows on a front starts from the members, so they must fill it.
        members = MEMBERS if task.pool.objectives == 1 else POPULATION
        return ModelStrategy(ModelSearch(self.evaluations), task, members)


class NoisyModels(Models):
    """Bayesian optimisation whose model also chooses the answer."""

    def start(self, task: Task) -> CompiledStrategy:
        from heritable.strategies.surrogate.campaign import Campaign  # which few runs need

        strategy = ModelStrategy(Campaign(self.evaluations), task)
        strategy.has_estimate = True
        return strategy


class ModelStrategy(Adapter):
    """Points go in and out as genomes."""

    strategy: Any

    @property
    def has_proposed(self) -> bool:
        return any(search.asked for search in self.strategy.searches)

    @contextmanager
    def answering(self, request: Request, failures: Individuals) -> Iterator[None]:
        """Asks within it follow the request. `failures` are earlier points that gave no score."""
        if len(failures.words):
            known = self.strategy.known
            are_new = known.is_new(known.coordinates.points_of(failures.words))
            if are_new.any() and not len(self._progress.unsent):
                self.hear(failures.words[are_new], failures.scores[are_new], are_own=False)
        usual = self._wanted
        self._wanted = min(usual, request.count)
        self.strategy.request = request
        try:
            yield
        finally:
            self._wanted = usual
            del self.strategy.request

    def encode(self, points: Any) -> WordRows:
        self.is_done = self.strategy.is_done
        return points

    def present(self, genomes: WordRows) -> Any:
        return genomes

    def hear(self, genomes: WordRows, scores: FloatRows, are_own: bool) -> None:
        table = self.pool.constraints
        values = np.full((len(genomes), table.count), np.nan)
        if are_own:
            values = table.values[self.rows[: len(genomes)]]
            # Known and guarded points cost nothing.
            self.strategy.spent += int(np.count_nonzero(scores[:, TIMES_EVALUATED]))
        self.strategy.known.constraints.add(table, values)
        super().hear(genomes, scores, are_own)
        self.is_done = self.strategy.is_done

    def estimate(self) -> Estimate | None:
        return self.strategy.estimate

    def findings(self) -> dict[str, Any]:
        return {"are_models_done": True}
