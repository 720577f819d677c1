"""A stage of the plan as the engine holds it: built and about to begin, or begun."""

from dataclasses import dataclass
from typing import NamedTuple

from heritable.engine.setup import Setup
from heritable.plan import Facts, Plan, plan
from heritable.pool import Pool
from heritable.strategies.base import CompiledStrategy, Task


class Begun(NamedTuple):
    """A stage that has run or is running."""

    method: str
    reason: str
    nfev: int  # before it


@dataclass(frozen=True)
class Upcoming:
    """A stage that is built, and has changed nothing in its search yet."""

    setup: Setup
    facts: Facts
    plan: Plan
    task: Task
    strategy: CompiledStrategy
    reason: str

    @classmethod
    def of(cls, setup: Setup, facts: Facts, reason: str | None = None) -> "Upcoming":
        """The first stage that the facts call for. `reason` replaces the plan's."""
        planned = plan(facts)
        stage = planned.stages[0]
        task = Task(
            pool=Pool(setup.form, facts.objectives, next(iter(setup.initial), None)),
            seed=setup.seed,
            maximizing=setup.directions[0] == "max",
            initial=setup.initial,
            batch_size=stage.batch_size,
            budget=facts.left,
            threads=setup.threads,
            structure=setup.structure if facts.offers_structure else None,
            uses_gradient=stage.uses_gradient,
        )
        strategy = stage.algorithm.start(task)
        if facts.objectives > 1 and not strategy.front_keeping:
            raise ValueError(f"{stage.algorithm!r} takes one objective, not {facts.objectives}")
        return cls(setup, facts, planned, task, strategy, reason or stage.reason)
