"""What runs when no `algorithm` is given: the one table from a task to a search."""

from dataclasses import replace

from heritable.operators.survival import Generational
from heritable.spaces import Bits, Integers, Permutation
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.changing.tracker import Tracker
from heritable.strategies.discrete.flips import ALL_FLIPS, FLIPS
from heritable.strategies.discrete.searches import BitSearch, OrderSearch
from heritable.strategies.fronts import FrontSearch
from heritable.strategies.ga import GA
from heritable.strategies.mixed.search import MixedSearch
from heritable.strategies.noisy.cmaes import NoisyCmaes
from heritable.strategies.noisy.compact_ga import CompactGA
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import boxes_of
from heritable.strategies.tours.strategy import Tours

_FEW_EVALS_PER_GENE = 100
_SMALLEST, _LARGEST, _UNBUDGETED = 20, 1000, 100  # populations of a GA under noise


class Default(Algorithm):
    """Chooses a search from the space, the budget and what is expected of the fitness."""

    def __init__(self, noisy: bool | None = None, changing: bool | None = None) -> None:
        self.noisy, self.changing = noisy, changing

    def start(self, task: Task) -> Strategy:
        """The first row that fits decides."""
        space, boxes, changing = task.space, boxes_of(task.space), bool(self.changing)
        if task.pool.objectives > 1:
            return FrontSearch().start(task)

        # None of the searches for noise keeps an individual for long, so none keeps a lucky one.
        if self.noisy and boxes:
            return NoisyCmaes(task, changing)
        if self.noisy and isinstance(space, Bits):
            return CompactGA(task, changing)
        if self.noisy:
            return _generational_ga(task)
        if changing and _has_only_reals(task):
            return Tracker(task)

        if Tours.suits(task):
            return Tours().start(task)
        if isinstance(space, Bits):
            return BitSearch(ALL_FLIPS if changing else FLIPS).start(task)
        if isinstance(space, Permutation):
            return OrderSearch().start(task)
        if boxes and not _is_short_with_integers(task):
            return NumericSearch().start(task)
        return MixedSearch().start(task)


def _generational_ga(task: Task) -> Strategy:
    size = min(max(int(task.budget**0.5), _SMALLEST), _LARGEST) if task.budget else _UNBUDGETED
    size = max(task.batch_size or size, len(task.initial))
    genomes = task.initial[:, : task.space.width].copy()
    return GA(size, survival=Generational()).start(replace(task, initial=genomes))


def _has_only_reals(task: Task) -> bool:
    boxes = boxes_of(task.space)
    return not any(box.whole for box in boxes) and any((box.low < box.high).any() for box in boxes)


def _is_short_with_integers(task: Task) -> bool:
    """In a dict, a lineage finds good integers before a population would have settled."""
    parts = task.space.parts
    mixed = len(parts) > 1 and any(isinstance(part.space, Integers) for part in parts)
    return mixed and 0 < (task.budget or 0) <= _FEW_EVALS_PER_GENE * task.space.length
