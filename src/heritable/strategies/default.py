"""What runs when no `algorithm` is given: the one table from a task to a search."""

from dataclasses import replace
from typing import cast

from heritable.operators.survival import Generational
from heritable.spaces import Bits, Choice, Integers, Permutation, Shares
from heritable.spaces.box import Box
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.changing.tracker import Tracker
from heritable.strategies.discrete.binary import OnBits, is_binary
from heritable.strategies.discrete.flips import ALL_FLIPS, FLIPS
from heritable.strategies.discrete.relabellings import as_labels
from heritable.strategies.discrete.reorderings import FOR_REPEATS, REORDERINGS, has_repeats
from heritable.strategies.discrete.searches import BitSearch, LabelSearch, OrderSearch
from heritable.strategies.fronts import FrontSearch
from heritable.strategies.ga import GA
from heritable.strategies.mixed.search import MixedSearch
from heritable.strategies.noisy.cmaes import NoisyCmaes
from heritable.strategies.noisy.compact_ga import CompactGA
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import boxes_of
from heritable.strategies.profiles import PROBES, OrderTest
from heritable.strategies.surrogate.handover import Handover
from heritable.strategies.surrogate.handover import suits as suits_models
from heritable.strategies.tours.strategy import Tours
from heritable.strategies.trees import TreeSearch, has_only_trees

_FEW_EVALS_PER_GENE = 100
_MANY_VARIABLES, _FEW_VALUES = 12, 128  # where integers may well be labels
_SMALLEST, _LARGEST, _UNBUDGETED = 20, 1000, 100  # populations of a GA under noise
_MIXED = MixedSearch()


class Default(Algorithm):
    """Chooses a search from the space, the budget and what is expected of the fitness."""

    reuse_scores = True

    def __init__(self, noisy: bool | None = None, changing: bool | None = None) -> None:
        self.noisy = noisy
        self.changing = changing

    def start(self, task: Task) -> Strategy:
        is_for_bits = is_binary(task.space) and not task.expensive
        if suits_models(task) and not (self.changing or is_for_bits):
            return Handover(task, self._without_models)
        return self._without_models(task)

    def _without_models(self, task: Task) -> Strategy:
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
        if isinstance(space, Bits) or is_binary(space):
            search = BitSearch(ALL_FLIPS if changing else FLIPS)
            return search.start(task) if isinstance(space, Bits) else OnBits(search, task)
        if isinstance(space, Permutation):
            return OrderSearch(FOR_REPEATS if has_repeats(space) else REORDERINGS).start(task)
        if has_only_trees(space):
            return TreeSearch().start(task)
        if _has_only_labels(task):
            return LabelSearch().start(task)
        if not boxes or any(isinstance(box, Shares) and box.is_sparse for box in boxes):
            return _MIXED.start(task)
        numbers = (_MIXED if _is_short_with_integers(task) else NumericSearch()).start(task)
        if box := _possible_labels(task):
            return OrderTest(task, box, numbers, LabelSearch().start(task))
        return numbers


def _generational_ga(task: Task) -> Strategy:
    size = min(max(int(task.budget**0.5), _SMALLEST), _LARGEST) if task.budget else _UNBUDGETED
    size = max(task.batch_size or size, len(task.initial))
    genomes = task.initial[:, : task.space.width].copy()
    return GA(size, survival=Generational()).start(replace(task, initial=genomes))


def _has_only_reals(task: Task) -> bool:
    boxes = boxes_of(task.space)
    return not any(box.whole for box in boxes) and any((box.low < box.high).any() for box in boxes)


def _has_only_labels(task: Task) -> bool:
    """A dict of a few choices is left to the mixed search."""
    space = task.space
    enough = len(space.parts) == 1 or space.length >= _MANY_VARIABLES
    return enough and all(isinstance(part.space, Choice) for part in space.parts)


def _possible_labels(task: Task) -> Box | None:
    """The variables, if they are many integers with few values and there is time to test them."""
    part = as_labels(task.space.parts)
    if part is None or task.space.length < _MANY_VARIABLES or 0 < (task.budget or 0) < 10 * PROBES:
        return None
    box = cast(Box, part.space)
    return box if 2 <= (box.high - box.low).max() < _FEW_VALUES else None


def _is_short_with_integers(task: Task) -> bool:
    """In a dict, a lineage finds good integers before a population would have settled."""
    parts = task.space.parts
    mixed = len(parts) > 1 and any(isinstance(part.space, Integers) for part in parts)
    return mixed and 0 < (task.budget or 0) <= _FEW_EVALS_PER_GENE * task.space.length
