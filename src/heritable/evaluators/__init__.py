"""The ways to call a fitness. Each scores a range of a batch and marks it on the `Sheet`."""

from typing import Any

from heritable.evaluators.base import Evaluator, Sheet
from heritable.evaluators.compiled import CompiledEvaluator, ProblemEvaluator, can_call_natively
from heritable.evaluators.python import BatchEvaluator, PlainEvaluator
from heritable.problems.base import Problem


def evaluator_for(fitness: Any, sheet: Sheet, vectorized: bool, threads: int) -> Evaluator:
    space = sheet.pool.space
    if isinstance(fitness, Problem) and fitness.reads(space):
        return ProblemEvaluator(fitness, sheet, threads)
    if vectorized:
        return BatchEvaluator(fitness, sheet)
    if can_call_natively(fitness, space):
        return CompiledEvaluator(fitness, sheet, threads)
    return PlainEvaluator(fitness, sheet)
