"""The searches for bits, orders and labels, put together from moves and phases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from heritable.checks import instance, one_of
from heritable.spaces import Bits, Permutation
from heritable.spaces.permutation import Arrangement
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.discrete.annealing import Annealing, Cooling
from heritable.strategies.discrete.crossing import Crossing
from heritable.strategies.discrete.flips import ALL_FLIPS, FLIPS, Flips
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.linkage import Links
from heritable.strategies.discrete.phase import Phase
from heritable.strategies.discrete.probing import Probing
from heritable.strategies.discrete.reassignments import Reassignments
from heritable.strategies.discrete.regrouping import Regrouping, can_regroup
from heritable.strategies.discrete.relabellings import (
    MOST_LABELS,
    RELABELLINGS,
    Relabellings,
    as_labels,
)
from heritable.strategies.discrete.reorderings import (
    ALL_REORDERINGS,
    REORDERINGS,
    Reorderings,
    evenly_spread,
    has_repeats,
)
from heritable.strategies.discrete.strategy import DiscreteStrategy

BIT_PHASES = ("probing", "crossing", "annealing")


class BitSearch(Algorithm):
    """The default for `Bits` and `BinaryCoded`: a climb, then `phases` in turn, over and over.

    moves: the kinds of mutation that the genes choose among. A founder uses the first.
    phases: which of probing, annealing and crossing are run. They take turns in that order.
    evolving: False keeps a founder's shares of the kinds of move for ever.
    """

    def __init__(
        self,
        moves: Sequence[str] = FLIPS,
        phases: Sequence[str] = BIT_PHASES,
        evolving: bool = True,
    ) -> None:
        self.moves = _names("moves", moves, ALL_FLIPS, fewest=1)
        self.phases = _names("phases", phases, BIT_PHASES, fewest=0)
        self.evolving = instance("evolving", evolving, bool, "True or False")

    def start(self, task: Task) -> CompiledStrategy:
        instance("the space of a BitSearch", task.space, Bits, "Bits or BinaryCoded")
        pool = task.pool
        rng = task.rng(0)
        n = task.space.length
        links = Links(n)
        moves = Flips(pool, rng, self.moves, links, self.evolving)
        # The champion's genes favour the wide moves that left its local optima, while annealing
        # does best with single flips.
        cooling = Cooling(
            hot=0.2, cold=0.01, warm=0.01, first_length=40 * n, budgeted_length=0, inherits=False
        )
        batch_size = task.batch_size or 1
        climb = Lineage(moves, patience=10 * n)
        makers = {
            "probing": lambda: Probing(pool, rng, links, batch_size, length=35 * n),
            "annealing": lambda: Annealing(climb, cooling),
            "crossing": lambda: Crossing(pool, rng, links, batch_size, length=60 * n),
        }
        later = [make() for name, make in makers.items() if name in self.phases]
        return DiscreteStrategy(task, climb, later, climb_share=0.25)


class OrderSearch(Algorithm):
    """The default for a `Permutation`: climbs and coolings in turn.

    moves: the kinds of mutation that the genes choose among. Items that repeat can also `shift`.
    annealing: False leaves only the climb.
    memory: False evaluates moves whatever they cost when last tried.
    evolving: False gives each kind of move an equal share for ever.
    """

    def __init__(
        self,
        moves: Sequence[str] = REORDERINGS,
        annealing: bool = True,
        memory: bool = True,
        evolving: bool = True,
    ) -> None:
        self.moves = _names("moves", moves, ALL_REORDERINGS, fewest=1)
        self.annealing = instance("annealing", annealing, bool, "True or False")
        self.memory = instance("memory", memory, bool, "True or False")
        self.evolving = instance("evolving", evolving, bool, "True or False")

    def start(self, task: Task) -> CompiledStrategy:
        instance("the space of an OrderSearch", task.space, Permutation, "a Permutation")
        pairs = task.space.length**2
        repeats = has_repeats(task.space)
        if "shift" in self.moves and not repeats:
            raise ValueError(f"the shift move needs items that repeat, not {task.space!r}")
        moves = Reorderings(task.pool, task.rng(0), self.moves, self.memory, self.evolving)
        cooling = Cooling(
            hot=0.2, cold=0.002, warm=0.025, first_length=10 * pairs, budgeted_length=200 * pairs
        )
        if repeats and not len(task.initial):
            task = replace(task, initial=evenly_spread(cast(Arrangement, task.space), task.rng(1)))
        climb = Lineage(moves, patience=1 + pairs // 2)
        later = [Annealing(climb, cooling)] if self.annealing else []
        return DiscreteStrategy(task, climb, later, climb_share=0.02)


class LabelSearch(Algorithm):
    """The default for `Choice` and for a dict of many choices: climbs and coolings in turn.

    It also takes `Integers`, and ignores their order.

    moves: the kinds of mutation that the genes choose among, besides changing one label.
    annealing: False leaves only the climb.
    memory: False evaluates moves whatever they cost when last tried.
    evolving: False gives each kind of move an equal share for ever.
    regrouping: False never opens or closes a label in one move, as is done under constraints.
    """

    def __init__(
        self,
        moves: Sequence[str] = RELABELLINGS[1:],
        annealing: bool = True,
        memory: bool = True,
        evolving: bool = True,
        regrouping: bool = True,
    ) -> None:
        self.moves = _names("moves", moves, RELABELLINGS[1:], fewest=0)
        self.regrouping = instance("regrouping", regrouping, bool, "True or False")
        self.annealing = instance("annealing", annealing, bool, "True or False")
        self.memory = instance("memory", memory, bool, "True or False")
        self.evolving = instance("evolving", evolving, bool, "True or False")

    def start(self, task: Task) -> CompiledStrategy:
        part = as_labels(task.space.parts)
        if part is None:
            raise TypeError(
                "the space of a LabelSearch must be Choice, Integers or a dict of them, "
                f"with at most {MOST_LABELS:,} values each, not {task.space!r}"
            )
        kinds = ("change", *self.moves)
        moves = Relabellings(task.pool, task.rng(0), part, kinds, self.memory, self.evolving)
        changes = int(moves.counts.sum())
        cooling = Cooling(
            hot=0.4,
            cold=0.002,
            warm=0.002,
            first_length=30 * changes,
            budgeted_length=1000 * changes,
            plateau=0.03,
        )
        climb = Lineage(moves, patience=2 * changes)
        climb.yields_to_annealing = self.annealing
        later: list[Phase] = []
        if self.regrouping and can_regroup(moves.space):
            later.append(Regrouping(Reassignments(task.pool, moves.rng, moves.space), climb))
        if self.annealing:
            later.append(Annealing(climb, cooling))
        return DiscreteStrategy(task, climb, later, climb_share=0.25)


def _names(setting: str, given: Sequence[str], known: Sequence[str], fewest: int) -> Sequence[str]:
    instance(setting, given, list | tuple, f"a list such as {list(known[:2])}")
    if len(given) < fewest:
        raise ValueError(f"{setting} must not be empty")
    return tuple(dict.fromkeys(one_of(f"each of {setting}", name, known) for name in given))
