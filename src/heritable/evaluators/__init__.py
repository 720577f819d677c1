"""The ways to call a fitness. Each scores a range of a batch and marks it on the `Sheet`."""

from typing import Any

from heritable.evaluators.base import Evaluator, Sheet
from heritable.evaluators.compiled import CompiledEvaluator, ProblemEvaluator, can_call_natively
from heritable.evaluators.constraints import with_violation
from heritable.evaluators.python import BatchEvaluator, PlainEvaluator
from heritable.pool import Pool
from heritable.problems.base import Problem


def with_constraints(fitness: Any, bands: Any, pool: Pool, vectorized: bool) -> tuple[Any, int]:
    """The one function to call, and how many numbers it returns."""
    if not bands:
        return fitness, pool.objectives
    folded = with_violation(fitness, bands, pool.space, pool.objectives, vectorized)
    return folded, pool.objectives + 1


def evaluator_for(
    fitness: Any, constraints: Any, sheet: Sheet, vectorized: bool, threads: int
) -> Evaluator:
    space = sheet.pool.space
    fitness, outputs = with_constraints(fitness, constraints, sheet.pool, vectorized)
    if isinstance(fitness, Problem) and fitness.reads(space) and outputs == 1:
        return ProblemEvaluator(fitness, sheet, threads)
    if vectorized:
        return BatchEvaluator(fitness, sheet, outputs)
    if can_call_natively(fitness, space, outputs):
        return CompiledEvaluator(fitness, sheet, outputs, threads)
    return PlainEvaluator(fitness, sheet, outputs)
