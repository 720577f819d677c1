"""The models as a stage of a run."""

from typing import Any

import numpy as np

from heritable.native import FloatRows, WordRows
from heritable.pool import TIMES_EVALUATED
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.fronts import POPULATION
from heritable.strategies.python import MEMBERS, Adapter


class Models(Algorithm):
    """Bayesian optimisation, which is done after so many evaluations."""

    def __init__(self, evaluations: int) -> None:
        self.evaluations = evaluations

    def start(self, task: Task) -> CompiledStrategy:
        from heritable.strategies.surrogate.search import ModelSearch  # which few runs need

        # The GA that follows on a front starts from the members, so they must fill it.
        members = MEMBERS if task.pool.objectives == 1 else POPULATION
        return _ModelStrategy(ModelSearch(self.evaluations), task, members)


class _ModelStrategy(Adapter):
    """Points go in and out as genomes."""

    strategy: Any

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

    def findings(self) -> dict[str, Any]:
        return {"are_models_done": True}
