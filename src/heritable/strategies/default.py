"""What runs when no `algorithm` is given."""

from heritable.spaces import Bits, Permutation
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.discrete.searches import BitSearch, OrderSearch
from heritable.strategies.mixed.search import MixedSearch
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import boxes_of
from heritable.strategies.tours.strategy import Tours


class Default(Algorithm):
    """Chooses a search for the space."""

    def start(self, task: Task) -> Strategy:
        if Tours.suits(task):
            return Tours().start(task)
        if boxes_of(task.space):
            return NumericSearch().start(task)
        if isinstance(task.space, Bits):
            return BitSearch().start(task)
        if isinstance(task.space, Permutation):
            return OrderSearch().start(task)
        return MixedSearch().start(task)
