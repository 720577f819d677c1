"""The ways to call a fitness. Each scores a range of the ledger's entries."""

from typing import Any

from numba.core import config

from heritable.evaluators.base import Entries, Evaluator
from heritable.evaluators.compiled import (
    CompiledEvaluator,
    ConstrainedEvaluator,
    ProblemEvaluator,
    can_call_natively,
)
from heritable.evaluators.constraints import Constrained
from heritable.evaluators.objective_names import InOrder, Names
from heritable.evaluators.python import BatchEvaluator, PlainEvaluator
from heritable.evaluators.turns import InTurn, needs_turns
from heritable.native.adapters import is_compiled
from heritable.problems.base import Problem


class Objective:
    """The one function to call, with its constraints."""

    def __init__(
        self,
        fitness: Any,
        constraints: Any,
        objectives: int,
        vectorized: bool,
        is_shared: bool,
        names: Names = (),
    ) -> None:
        """It `is_shared` if several threads may call it."""
        self.is_compiled = isinstance(fitness, Problem) or is_compiled(fitness)
        if is_shared and needs_turns(fitness):
            fitness = InTurn(fitness)
        if names and not self.is_compiled:
            fitness = InOrder(fitness, names)
        self.function = (
            Constrained(fitness, constraints, objectives, vectorized) if constraints else fitness
        )
        self.objectives = objectives
        self.vectorized = vectorized

    def evaluator(self, entries: Entries, threads: int | None) -> Evaluator:
        """`threads` is None unless the user asked for some."""
        space, function, objectives = entries.pool.given, self.function, self.objectives
        if isinstance(function, Problem) and function.reads(space) and objectives == 1:
            return ProblemEvaluator(function, entries, threads or config.NUMBA_NUM_THREADS)
        if self.vectorized:
            return BatchEvaluator(function, entries, objectives)
        if isinstance(function, Constrained):
            # A run that is logged is as a rule too short to repay compiling.
            native = None if entries.are_timed else function.compiled_for(space)
            if native and can_call_natively(native, space, 2):
                return ConstrainedEvaluator(native, function, entries, threads)
        elif can_call_natively(function, space, objectives):
            return CompiledEvaluator(function, entries, objectives, threads)
        return PlainEvaluator(function, entries, objectives)
