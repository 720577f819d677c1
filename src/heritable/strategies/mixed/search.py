"""The search for subsets, choices and mixed dicts, as a value for `algorithm=`."""

from collections.abc import Callable
from typing import NamedTuple, cast

from heritable.checks import instance
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces import Bits, Box, Choice, List, Permutation, Shares, Space, Subset, Tree
from heritable.spaces.base import Part, entry_for
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.discrete.annealing import Annealing, Cooling
from heritable.strategies.discrete.flips import Flips
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.linkage import Links
from heritable.strategies.discrete.moves import Moves
from heritable.strategies.discrete.relabellings import RELABELLINGS, Relabellings
from heritable.strategies.discrete.reorderings import REORDERINGS, Reorderings
from heritable.strategies.discrete.strategy import DiscreteStrategy
from heritable.strategies.mixed.completion import Completion
from heritable.strategies.mixed.edits import Edits
from heritable.strategies.mixed.exchanges import Exchanges
from heritable.strategies.mixed.grafts import Grafts
from heritable.strategies.mixed.nudges import Nudges, Transfers
from heritable.strategies.mixed.parts import PartMoves
from heritable.strategies.mixed.strategy import MixedStrategy
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import is_ordered

_FLIPS = ("single", "scatter", "window", "cheap")
_CLIMB_SHARE = 0.125
_STREAMS = 100  # This keeps the random streams apart from those of the numeric search.


class MixedSearch(Algorithm):
    """The default for subsets, choices, branches, lists, and dicts that hold more than numbers.

    numeric: False leaves numbers to the lineage alone, without the numeric search.
    annealing: False lets the lineage only climb, as it always does beside numbers.
    memory: False evaluates moves on orders and subsets whatever they cost when last tried.
    """

    def __init__(self, numeric: bool = True, annealing: bool = True, memory: bool = True) -> None:
        self.numeric = instance("numeric", numeric, bool, "True or False")
        self.annealing = instance("annealing", annealing, bool, "True or False")
        self.memory = instance("memory", memory, bool, "True or False")

    def start(self, task: Task) -> CompiledStrategy:
        pool, parts = task.pool, task.space.parts
        moves = _part_moves(self, task, parts, (_STREAMS,))
        size = moves.size
        climb = Lineage(moves, patience=2 * size)
        if not (self.numeric and any(is_ordered(leaf.space) for leaf in task.space.variables)):
            cooling = Cooling(0.2, 0.01, 0.01, first_length=20 * size, budgeted_length=0)
            later = [Annealing(climb, cooling)] if self.annealing else []
            return DiscreteStrategy(task, climb, later, _CLIMB_SHARE)
        # Beside numbers, a stalled lineage gets too few evaluations to anneal as well as climb.
        portfolio = NumericSearch().portfolio(task)
        completion = Completion(pool, task.rng(_STREAMS, 1), moves)
        return MixedStrategy(task, climb, portfolio, completion, size)


class Site(NamedTuple):
    """All that goes into the moves on one part."""

    search: MixedSearch
    task: Task
    part: Part
    stream: tuple[int, ...]

    @property
    def pool(self) -> Pool:
        return self.task.pool

    def rng(self) -> Rng:
        return self.task.rng(*self.stream)


def _part_moves(
    search: MixedSearch, task: Task, parts: list[Part], stream: tuple[int, ...]
) -> PartMoves:
    own = []
    for i, part in enumerate(parts):
        build = entry_for(part.space, MOVES, "default moves")
        own.append(build(Site(search, task, part, (*stream, 2 + i))))
    return PartMoves(task.pool, task.rng(*stream, 0), parts, own)


def _edits(at: Site) -> Moves:
    first_item = cast(List, at.part.space).first_item(at.part.offset)
    item_moves = _part_moves(at.search, at.task, first_item, at.stream)
    return Edits(at.pool, at.rng(), at.part, item_moves)


MOVES: dict[type[Space], Callable[[Site], Moves]] = {
    Bits: lambda at: Flips(at.pool, at.rng(), _FLIPS, Links(0), evolving=False, part=at.part),
    Box: lambda at: Nudges(at.pool, at.rng(), at.part),
    Choice: lambda at: Relabellings(
        at.pool, at.rng(), at.part, RELABELLINGS, at.search.memory, evolving=False
    ),
    List: _edits,
    Permutation: lambda at: Reorderings(
        at.pool, at.rng(), REORDERINGS, at.search.memory, evolving=False, part=at.part
    ),
    Shares: lambda at: Transfers(at.pool, at.rng(), at.part),
    Subset: lambda at: Exchanges(at.pool, at.rng(), at.part, at.search.memory),
    Tree: lambda at: Grafts(at.pool, at.rng(), at.part),
}
