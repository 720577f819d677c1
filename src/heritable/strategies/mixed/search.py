"""The search for subsets, choices and mixed dicts, as a value for `algorithm=`."""

from heritable.checks import instance
from heritable.spaces import Bits, Choice, List, Permutation, Shares, Subset, Tree
from heritable.spaces.base import Part
from heritable.strategies.base import Algorithm, Strategy, Task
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
    evolving: False freezes the shares of each part's moves, as the default search does.
    """

    def __init__(
        self,
        numeric: bool = True,
        annealing: bool = True,
        memory: bool = True,
        evolving: bool = True,
    ) -> None:
        self.numeric = instance("numeric", numeric, bool, "True or False")
        self.annealing = instance("annealing", annealing, bool, "True or False")
        self.memory = instance("memory", memory, bool, "True or False")
        self.evolving = instance("evolving", evolving, bool, "True or False")

    def start(self, task: Task) -> Strategy:
        pool, parts = task.pool, task.space.parts
        moves = self._part_moves(task, parts, (_STREAMS,))
        size = moves.size
        climb = Lineage(moves, patience=2 * size)
        if not (self.numeric and any(is_ordered(leaf.space) for leaf in task.space.variables)):
            cooling = Cooling(0.2, 0.01, 0.01, first_length=20 * size, budgeted_length=0)
            later = [Annealing(moves, cooling)] if self.annealing else []
            return DiscreteStrategy(task, climb, later, _CLIMB_SHARE)
        # Beside numbers, a stalled lineage gets too few evaluations to anneal as well as climb.
        portfolio = NumericSearch().portfolio(task)
        completion = Completion(pool, task.rng(_STREAMS, 1), moves)
        return MixedStrategy(task, climb, portfolio, completion, size)

    def _part_moves(self, task: Task, parts: list[Part], stream: tuple[int, ...]) -> PartMoves:
        own = [self._moves(task, part, (*stream, 2 + i)) for i, part in enumerate(parts)]
        return PartMoves(task.pool, task.rng(*stream, 0), parts, own)

    def _moves(self, task: Task, part: Part, stream: tuple[int, ...]) -> Moves:
        pool = task.pool
        space = part.space
        rng = task.rng(*stream)
        if isinstance(space, List):
            item_moves = self._part_moves(task, space.first_item(part.offset), stream)
            return Edits(pool, rng, part, item_moves, self.evolving)
        if isinstance(space, Tree):
            return Grafts(pool, rng, part, self.evolving)
        if isinstance(space, Shares):
            return Transfers(pool, rng, part)
        if isinstance(space, Bits):
            return Flips(pool, rng, _FLIPS, Links(0), self.evolving, part)
        if isinstance(space, Permutation):
            return Reorderings(pool, rng, REORDERINGS, self.memory, self.evolving, part)
        if isinstance(space, Subset):
            return Exchanges(pool, rng, part, self.memory, self.evolving)
        if isinstance(space, Choice):
            return Relabellings(pool, rng, part, RELABELLINGS, self.memory, self.evolving)
        return Nudges(pool, rng, part)
