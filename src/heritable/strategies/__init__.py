"""Search strategies: each an ask/tell pair over a state made only of arrays."""

from heritable.strategies.discrete.searches import BitSearch, OrderSearch
from heritable.strategies.numeric.algorithms import CMAES, DifferentialEvolution, NumericSearch
from heritable.strategies.tours.strategy import Tours

__all__ = ["CMAES", "BitSearch", "DifferentialEvolution", "NumericSearch", "OrderSearch", "Tours"]
