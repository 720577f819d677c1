"""Genetic algorithms with nothing to tune: the rates are in the genes."""

import importlib
from typing import TYPE_CHECKING, Any

from heritable import native as native  # first, to note the versions of the files that follow
from heritable import operators, problems
from heritable.engine.checkpoints.loading import load
from heritable.engine.islands.archipelago import Islands
from heritable.engine.optimize import least_squares, maximize, minimize, pareto, solve
from heritable.engine.optimizer import Optimizer
from heritable.errors import CheckpointError, FitnessError, Interrupted
from heritable.evaluators.constraints import Equal, Guard
from heritable.evaluators.outcome import Outcome
from heritable.evaluators.residuals import Residuals
from heritable.rates import Coded, Evolving
from heritable.results.evaluations import Evaluations
from heritable.results.fit import Fit
from heritable.results.front import Front
from heritable.results.result import Result
from heritable.spaces import (
    BinaryCoded,
    Bits,
    Choice,
    Expression,
    Integers,
    List,
    OneOf,
    Permutation,
    Reals,
    Shares,
    Subset,
    Tree,
)
from heritable.strategies.ga import GA
from heritable.strategies.python import Strategy

if TYPE_CHECKING:
    from heritable import experiments as experiments
    from heritable import study as study
    from heritable import theory as theory
    from heritable.study import EffectiveFitness, compare

__version__ = "0.2.0"

__all__ = [
    "GA",
    "BinaryCoded",
    "Bits",
    "CheckpointError",
    "Choice",
    "Coded",
    "EffectiveFitness",
    "Equal",
    "Evaluations",
    "Evolving",
    "Expression",
    "Fit",
    "FitnessError",
    "Front",
    "Guard",
    "Integers",
    "Interrupted",
    "Islands",
    "List",
    "OneOf",
    "Optimizer",
    "Outcome",
    "Permutation",
    "Reals",
    "Residuals",
    "Result",
    "Shares",
    "Strategy",
    "Subset",
    "Tree",
    "compare",
    "least_squares",
    "load",
    "maximize",
    "minimize",
    "operators",
    "pareto",
    "problems",
    "solve",
]

_ON_DEMAND = ("experiments", "study", "theory")  # modules that most programs need not wait for
_FROM_STUDY = ("EffectiveFitness", "compare")


def _load_on_demand(name: str) -> Any:
    if name in _ON_DEMAND:
        return importlib.import_module(f"heritable.{name}")
    if name in _FROM_STUDY:
        return getattr(importlib.import_module("heritable.study"), name)
    raise AttributeError(f"module 'heritable' has no attribute {name!r}")


if not TYPE_CHECKING:  # a type checker that saw it would accept any name
    __getattr__ = _load_on_demand
