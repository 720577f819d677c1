"""Search strategies: each an ask/tell pair over a state made only of arrays."""

from heritable.strategies.numeric.algorithms import CMAES, DifferentialEvolution, NumericSearch
from heritable.strategies.tours.strategy import Tours

__all__ = ["CMAES", "DifferentialEvolution", "NumericSearch", "Tours"]
