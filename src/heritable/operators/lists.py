"""Operators for lists of varying length."""

import copy
from typing import Any, Self

from heritable.native import Words, compiled
from heritable.operators.rate_genes import CHANCE, Kind, Limits, OperatorRate
from heritable.operators.stage import Block, BreedingStage
from heritable.operators.variation import Crossover, Mutation, RateSource, one_rate
from heritable.pool import copy_words
from heritable.rates import Coded, RateSetting, read_rate
from heritable.spaces.base import Space
from heritable.spaces.lists import List

__all__ = ["Edit", "Splice"]

_RESIZING = (0.02, 0.15, 0.5)  # the limits of an evolving rate of insertion or deletion


class Splice(Crossover):
    """Cut both lists at the same fraction of their lengths, and exchange the tails.

    Each child's length lies between its parents' lengths.
    """

    space: List

    def __init__(self, rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of Splice", rate))

    def suits(self, space: Space) -> bool:
        return isinstance(space, List)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        fraction = block.rng.uniform()
        self._join(a, b, c, fraction)
        self._join(b, a, d, fraction)
        return True

    @compiled
    def _join(self, head: Words, tail: Words, child: Words, fraction: float) -> None:
        space = self.space
        kept = int(fraction * (space.count(head) + 1))
        skipped = int(fraction * (space.count(tail) + 1))
        added = space.count(tail) - skipped
        copy_words(head, child)
        copy_words(space.slots(tail, skipped, added), space.slots(child, kept, added))
        space.resize(child, kept + added)


class _ItemRates:
    """Binds the rates of the mutation of one part of an item, under that part's name."""

    coded_bits = 0

    def __init__(self, rates: RateSource, name: str | None, part_count: int) -> None:
        self.rates = rates
        self.prefix = "item." if name is None else f"item.{name}."
        self.elitist = rates.elitist
        self.part_count = part_count

    def bind(self, name: str, rate: Any, limits: Limits, kind: Kind = CHANCE) -> OperatorRate:
        return self.rates.bind(self.prefix + name, _uncoded(name, rate), limits, kind)


def _uncoded(name: str, rate: Any) -> Any:
    if isinstance(rate, Coded):
        raise TypeError(f"{name} cannot be Coded in an Edit; use Evolving() for a heritable rate")
    return rate


class Edit(Mutation):
    """Mutate one item with probability `rate`, delete one with probability `deletion`, and insert
    one with probability `insertion`. Half of the new items are random, and half are duplicates.

    `items` is the mutation for an item, as a `GA` would take it on the items' space.
    """

    space: List
    stages: list[BreedingStage]  # the mutations of the item in the first slot
    insertion_rate: OperatorRate
    deletion_rate: OperatorRate

    def __init__(
        self,
        rate: RateSetting | None = None,
        insertion: RateSetting | None = None,
        deletion: RateSetting | None = None,
        items: Any = None,
    ) -> None:
        super().__init__(one_rate("the rate of Edit", rate))
        self.insertion, self.deletion = (
            read_rate(name, _uncoded(name, one_rate(name, given)))
            for name, given in (("insertion", insertion), ("deletion", deletion))
        )
        self.items = items
        self.mutations: list[Mutation] = []

    def suits(self, space: Space) -> bool:
        return isinstance(space, List)

    def limits(self) -> Limits:
        return 0.2, 0.8, 1.0

    def completed(self, mutations: list[Mutation]) -> Self:
        """A copy that has been told the mutation for each part of an item."""
        complete = copy.copy(self)
        complete.mutations = mutations
        complete.single_threaded = any(mutation.single_threaded for mutation in mutations)
        return complete

    def prepare(self, rates: RateSource) -> None:
        self.insertion_rate = rates.bind("insertion_rate", self.insertion, _RESIZING)
        self.deletion_rate = rates.bind("deletion_rate", self.deletion, _RESIZING)
        self.stages = [
            mutation.bind(part, "mutation", _ItemRates(rates, part.name, len(self.mutations)))
            for part, mutation in zip(
                self.space.first_item(self.offset), self.mutations, strict=True
            )
        ]

    @compiled
    def apply(self, block: Block) -> None:
        space, pool, rng = self.space, block.pool, block.rng
        first, count = block.children[0], block.count
        block.count = 1  # the items' mutations are shown one child at a time
        for i in range(count):
            block.children[0] = row = block.children[i]
            genome = self.genome(block, row)
            if space.count(genome) and self.chance.happens(pool, row, rng):
                slot = rng.below(space.count(genome))
                space.swap(genome, 0, slot)
                for stage in self.stages:
                    stage.apply(block)
                space.swap(genome, 0, slot)
            if self.deletion_rate.happens(pool, row, rng):
                space.delete(genome, rng)
            if self.insertion_rate.happens(pool, row, rng):
                space.insert(genome, rng)
        block.children[0] = first
        block.count = count
