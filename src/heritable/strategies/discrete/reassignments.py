"""Moves on labels that are guided by a table of what each label costs each item."""

import math

import numpy as np

from heritable.native import FloatRows, Ints, Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.box import Box
from heritable.strategies.discrete.moves import Moves

_NO_LABEL = -1
_MOST_CHANGE_RIVALS, _MOST_SWAP_RIVALS = 4, 40
_ONLY_CLOSING, _ONLY_OPENING = 0.2, 0.1  # the chances; other regroupings do both
_SUBSTITUTES = 4  # the rivals among unused labels, for the place of one that closes


class Reassignments(Moves):
    """Changes and swaps among the labels in use, and regroupings, which open or close one.

    All items have the same labels, which are numbered from 0 here. A swap's number is that of its
    pair of items, and the changes are numbered after the swaps.
    """

    space: Box
    costs: FloatRows  # by item and label, fixed costs apart; infinite where unknown
    sizes: Ints  # how many items had each label when they were last counted
    labels: Ints  # first those that were in use then
    used: int

    def __init__(self, pool: Pool, rng: Rng, space: Box) -> None:
        super().__init__(pool, rng, ["reassign"], {"reassign": 1.0}, slots=1)
        self.space = space
        count = int(space.high[0] - space.low[0]) + 1
        self.costs = np.zeros((space.length, count))
        self.sizes = np.zeros(count, np.int64)
        self.labels = np.zeros(count, np.int64)

    @compiled(inline=True)
    def label_of(self, row: int, item: int) -> int:
        return int(self.space.genes(self.genome(row))[item] - self.space.low[0])

    @compiled(inline=True)
    def assign(self, row: int, item: int, label: int) -> None:
        self.space.genes(self.genome(row))[item] = self.space.low[0] + label

    @compiled
    def count_labels(self, row: int) -> None:
        sizes = self.sizes
        sizes[:] = 0
        for item in range(self.length):
            sizes[self.label_of(row, item)] += 1
        self.used = 0
        unused = 0
        for label in range(len(sizes)):
            if sizes[label]:
                self.labels[self.used] = label
                self.used += 1
            else:
                unused += 1
                self.labels[len(sizes) - unused] = label

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        """Of a few rivals, makes the one that the table expects to cost least."""
        rng, costs, n = self.rng, self.costs, self.length
        swaps = rng.uniform() < 0.5
        move = 0  # swaps an item with itself
        least = math.inf
        for _ in range(1 + rng.below(_MOST_SWAP_RIVALS if swaps else _MOST_CHANGE_RIVALS)):
            item = rng.below(n)
            other = rng.below(n)
            old = self.label_of(row, item)
            new = self.label_of(row, other) if swaps else self.labels[rng.below(self.used)]
            rise = costs[item, new] - costs[item, old]
            if swaps:
                rise += costs[other, old] - costs[other, new]
            if new != old and not rise >= least:  # an unknown rise may be NaN
                move = (other if swaps else n + new) * n + item
                least = rise
        self.apply(self.genome(row), move)
        return move

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        labels = self.space.genes(genome)
        other, item = divmod(move, self.length)
        if other < self.length:
            labels[item], labels[other] = labels[other], labels[item]
        else:
            labels[item] = self.space.low[0] + other - self.length

    @compiled
    def regroup(self, row: int) -> None:
        """Close a label, open one, or both, and give the items concerned their cheapest."""
        self.count_labels(row)
        rng, costs, used = self.rng, self.costs, self.used
        unused = len(self.labels) - used
        draw = rng.uniform()
        opened = closed = _NO_LABEL
        if unused and (used == 1 or draw > _ONLY_CLOSING):
            opened = self.labels[used + rng.below(unused)]
        if not unused or draw < 1 - _ONLY_OPENING:
            closed = self.labels[rng.below(used)]
        if opened != _NO_LABEL and closed != _NO_LABEL:
            opened = self._substitute(row, closed)
        for item in range(self.length):
            label = self.label_of(row, item)
            if label == closed:
                label = self._cheapest(item, closed, opened)
            elif opened != _NO_LABEL and costs[item, opened] < costs[item, label]:
                label = opened
            self.assign(row, item, label)

    @compiled
    def _substitute(self, row: int, closed: int) -> int:
        """Of a few unused labels, the cheapest for the items of one that closes."""
        chosen = _NO_LABEL
        least = math.inf
        for _ in range(_SUBSTITUTES):
            label = self.labels[self.used + self.rng.below(len(self.labels) - self.used)]
            total = 0.0
            for item in range(self.length):
                if self.label_of(row, item) == closed:
                    total += self.costs[item, label]
            if total <= least:
                chosen = label
                least = total
        return chosen

    @compiled
    def _cheapest(self, item: int, closed: int, opened: int) -> int:
        """Among equals the opened label is taken, and otherwise any."""
        costs = self.costs[item]
        chosen = opened
        start = self.rng.below(self.used)
        for i in range(self.used):
            label = self.labels[(start + i) % self.used]
            if label != closed and (chosen == _NO_LABEL or costs[label] < costs[chosen]):
                chosen = label
        return chosen
