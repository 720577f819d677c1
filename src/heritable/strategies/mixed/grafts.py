"""Moves on trees."""

from typing import cast

from heritable.native import Words, compiled
from heritable.operators.tree import (
    MUTATIONS,
    cross_subtrees,
    join_subtrees,
    mutate_tree,
    mutations_for,
)
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.tree import Tree
from heritable.strategies.discrete.moves import COMPOUND, Moves

_CROSSOVERS = ("crossover", "joining")
_CROSSOVER, _JOINING = range(len(MUTATIONS), len(MUTATIONS) + 2)
_SHARES = {"subtree": 0.5, "point": 1.5, "hoist": 1.2, "insertion": 2.5, "constant": 1.0}
_SHARES |= {"crossover": 2.5, "joining": 1.5}
_EVENLY = 0.2


class Grafts(Moves):
    """Makes one of the mutations of a tree or, if it `crosses`, takes a part of the `donor`."""

    space: Tree
    donor: int  # a row

    def __init__(self, pool: Pool, rng: Rng, part: Part, crosses: bool = False) -> None:
        self.space = space = cast(Tree, part.space)
        kinds = mutations_for(space) + _CROSSOVERS if crosses else mutations_for(space)
        shares = {name: _SHARES[name] for name in kinds}
        super().__init__(pool, rng, MUTATIONS + _CROSSOVERS, shares, 1, part)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        kind = self.choose_kind(row, _EVENLY)
        genome = self.genome(row)
        if kind == _CROSSOVER:
            cross_subtrees(self.space, genome, self.genome(self.donor), self.rng)
        elif kind == _JOINING:
            join_subtrees(self.space, genome, self.genome(self.donor), self.rng)
        else:
            mutate_tree(kind, self.space, genome, self.rng)
        return COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        """A change shifts the nodes after it, so none is made again."""
