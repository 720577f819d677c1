"""The ways to call a fitness. Each scores a range of a batch and marks it on the `Sheet`."""

from typing import Any

from heritable.evaluators.base import Evaluator, Sheet
from heritable.evaluators.compiled import CompiledEvaluator, ProblemEvaluator, can_call_natively
from heritable.evaluators.constraints import with_violation
from heritable.evaluators.python import BatchEvaluator, PlainEvaluator
from heritable.problems.base import Problem


def evaluator_for(
    fitness: Any, constraints: Any, sheet: Sheet, vectorized: bool, threads: int
) -> Evaluator:
    space, outputs = sheet.pool.space, sheet.pool.objectives
    if constraints:
        fitness = with_violation(fitness, constraints, space, outputs, vectorized)
        outputs += 1
    if isinstance(fitness, Problem) and fitness.reads(space) and outputs == 1:
        return ProblemEvaluator(fitness, sheet, threads)
    if vectorized:
        return BatchEvaluator(fitness, sheet, outputs)
    if can_call_natively(fitness, space, outputs):
        return CompiledEvaluator(fitness, sheet, outputs, threads)
    return PlainEvaluator(fitness, sheet, outputs)
