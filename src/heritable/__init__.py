"""Genetic algorithms with nothing to tune: the rates are in the genes."""

import importlib
from typing import Any

from heritable import operators, problems
from heritable.engine.optimize import maximize, minimize, solve
from heritable.engine.optimizer import Optimizer
from heritable.engine.result import Result
from heritable.errors import FitnessError, Interrupted
from heritable.rates import Coded, Evolving
from heritable.spaces import BinaryCoded, Bits, Choice, Integers, Permutation, Reals
from heritable.strategies.ga import GA

__all__ = [
    "GA",
    "BinaryCoded",
    "Bits",
    "Choice",
    "Coded",
    "Evolving",
    "FitnessError",
    "Integers",
    "Interrupted",
    "Optimizer",
    "Permutation",
    "Reals",
    "Result",
    "maximize",
    "minimize",
    "operators",
    "problems",
    "solve",
]

_ON_DEMAND = ("theory",)  # modules that most programs need not wait for


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return importlib.import_module(f"heritable.{name}")
    raise AttributeError(f"module 'heritable' has no attribute {name!r}")
