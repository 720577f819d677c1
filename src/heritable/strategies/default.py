"""What runs when no `algorithm` is given."""

from heritable.spaces import Bits, Integers, Permutation
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.discrete.searches import BitSearch, OrderSearch
from heritable.strategies.fronts import FrontSearch
from heritable.strategies.mixed.search import MixedSearch
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import boxes_of
from heritable.strategies.tours.strategy import Tours

_FEW_EVALS_PER_GENE = 100


class Default(Algorithm):
    """Chooses a search for the space."""

    def start(self, task: Task) -> Strategy:
        if task.pool.objectives > 1:
            return FrontSearch().start(task)
        if Tours.suits(task):
            return Tours().start(task)
        if boxes_of(task.space) and not _is_short_with_integers(task):
            return NumericSearch().start(task)
        if isinstance(task.space, Bits):
            return BitSearch().start(task)
        if isinstance(task.space, Permutation):
            return OrderSearch().start(task)
        return MixedSearch().start(task)


def _is_short_with_integers(task: Task) -> bool:
    """In a dict, a lineage finds good integers before a population would have settled."""
    parts = task.space.parts
    mixed = len(parts) > 1 and any(isinstance(part.space, Integers) for part in parts)
    return mixed and 0 < (task.budget or 0) <= _FEW_EVALS_PER_GENE * task.space.length
