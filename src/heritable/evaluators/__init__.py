"""The ways to call a fitness. Each scores a range of the ledger's entries."""

from typing import Any

from numba.core import config

from heritable.evaluators.base import Entries, Evaluator
from heritable.evaluators.compiled import CompiledEvaluator, ProblemEvaluator, can_call_natively
from heritable.evaluators.constraints import Constrained
from heritable.evaluators.python import BatchEvaluator, PlainEvaluator
from heritable.evaluators.turns import InTurn, needs_turns
from heritable.native.adapters import is_compiled
from heritable.problems.base import Problem


class Objective:
    """The one function to call, with its constraints, and how many numbers it returns."""

    def __init__(
        self, fitness: Any, constraints: Any, objectives: int, vectorized: bool, is_shared: bool
    ) -> None:
        """It `is_shared` if several threads may call it."""
        self.is_compiled = isinstance(fitness, Problem) or is_compiled(fitness)
        if is_shared and needs_turns(fitness):
            fitness = InTurn(fitness)
        self.function = (
            Constrained(fitness, constraints, objectives, vectorized) if constraints else fitness
        )
        self.objectives = objectives
        self.vectorized = vectorized
        self.outputs = objectives + 1 if constraints else objectives

    def evaluator(self, entries: Entries, threads: int | None) -> Evaluator:
        """`threads` is None unless the user asked for some."""
        space, function, outputs = entries.pool.given, self.function, self.outputs
        if isinstance(function, Problem) and function.reads(space) and outputs == 1:
            return ProblemEvaluator(function, entries, threads or config.NUMBA_NUM_THREADS)
        if self.vectorized:
            return BatchEvaluator(function, entries, outputs)
        native = function.compiled_for(space) if isinstance(function, Constrained) else function
        if can_call_natively(native, space, outputs):
            return CompiledEvaluator(native, function, entries, outputs, threads)
        return PlainEvaluator(function, entries, outputs)
