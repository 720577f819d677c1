"""Non-dominated sorting, with less violation ahead of everything else."""

import math

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Ints, compiled
from heritable.native.machine import choose
from heritable.operators.fronts.sorting import Sorter
from heritable.pool import COST, OBJECTIVES, VIOLATION, Pool

END = -1


class Ranking(Sorter):
    """Sorts the candidates in `rows` into fronts, each a list in rising order of the first cost.

    Of candidates with equal scores, the earlier in `rows` dominates the later, so a front never
    holds the same costs twice. With `by_genome` the genome decides, whatever their order.
    """

    pool: Pool
    rows: Ints
    firsts: Ints  # each front's first candidate
    nexts: Ints  # the candidate after each in its front, or END
    costs: FloatRows  # a row per objective; these and `ranks` are in sorted order
    ranks: Ints
    scratch: Ints
    by_genome: bool

    transient = (*Sorter.transient, "rows", "firsts", "nexts", "costs", "ranks", "scratch")

    def __init__(self, pool: Pool, capacity: int, by_genome: bool = False) -> None:
        super().__init__(capacity)
        self.pool, self.by_genome = pool, by_genome
        self.rows, self.firsts, self.nexts = np.zeros((3, capacity), np.int64)
        self.ranks, self.scratch = np.zeros((2, capacity), np.int64)
        self.costs = np.zeros((pool.objectives, capacity))

    @compiled
    def wins_tie(self, later: int, earlier: int) -> bool:
        scores, a, b = self.pool.scores, self.rows[later], self.rows[earlier]
        if scores[a, VIOLATION] != scores[b, VIOLATION]:
            return scores[a, VIOLATION] < scores[b, VIOLATION]
        for column in range(OBJECTIVES, scores.shape[1]):
            if scores[a, column] != scores[b, column]:
                return scores[a, column] < scores[b, column]
        words = self.pool.words
        for i in range(self.pool.space.width if self.by_genome else 0):
            if words[a, i] != words[b, i]:
                return words[a, i] < words[b, i]
        return False

    @compiled
    def rank(self, count: int) -> None:
        scores, rows, costs = self.pool.scores, self.rows, self.costs
        for i in range(count):
            row = uint64(rows[i])
            self.keys[0, i] = scores[row, COST] if scores[row, VIOLATION] == 0 else math.inf
        order = self.items[self.order(count)]
        start, fronts = 0, 0
        while start < count:  # a stretch of equal violation at a time
            stop, violation = start, scores[rows[order[start]], VIOLATION]
            while stop < count and scores[uint64(rows[order[stop]]), VIOLATION] == violation:
                for k in range(1, len(costs)):
                    costs[k, stop] = scores[uint64(rows[order[stop]]), OBJECTIVES + k]
                stop += 1
            if len(costs) == 2:
                fronts = self._rank_pairs(start, stop, fronts)
            elif len(costs) == 3:
                fronts = self._rank_triples(start, stop, fronts)
            else:
                fronts = self._rank_any(start, stop, fronts)
            start = stop
        for front in range(fronts):
            self.firsts[front] = END
        for i in range(count - 1, -1, -1):
            front = uint64(self.ranks[i])
            self.nexts[uint64(order[i])], self.firsts[front] = self.firsts[front], order[i]

    @compiled(inline=True)
    def _rank_pairs(self, start: int, stop: int, first: int) -> int:
        """Only a front's latest member can dominate the next point, so bisect (Jensen, 2003)."""
        seconds, lowest, fronts = self.costs[1], self.costs[0], first
        for i in range(uint64(start), uint64(stop)):
            low, high = first, fronts
            while low < high:
                middle = (low + high) >> 1
                dominated = lowest[uint64(middle)] <= seconds[i]
                low, high = choose(dominated, middle + 1, low), choose(dominated, high, middle)
            self.ranks[i], lowest[uint64(low)], fronts = low, seconds[i], max(fronts, low + 1)
        return fronts

    @compiled
    def _rank_triples(self, start: int, stop: int, first: int) -> int:
        """Each front is a staircase in the last two costs, kept as a short linked list."""
        seconds, thirds, heads, links = self.costs[1], self.costs[2], self.firsts, self.scratch
        fronts = first
        for i in range(start, stop):
            second, third = seconds[uint64(i)], thirds[uint64(i)]
            low, high, before = first, fronts, END
            while low < high:
                middle = (low + high) >> 1
                step, following = END, heads[uint64(middle)]
                while following != END and seconds[uint64(following)] <= second:
                    step, following = following, links[uint64(following)]
                if step != END and thirds[uint64(step)] <= third:
                    low = middle + 1
                else:
                    high, before = middle, step
            if low == fronts:
                heads[low], fronts = END, fronts + 1
            after = heads[low] if before == END else links[before]
            while after != END and thirds[uint64(after)] >= third:  # steps that this one hides
                after = links[uint64(after)]
            self.ranks[i], links[i] = low, after
            if before == END:
                heads[low] = i
            else:
                links[before] = i
        return fronts

    @compiled
    def _rank_any(self, start: int, stop: int, first: int) -> int:
        """A point ranks just after the last of its dominators, which all come before it."""
        ranks, rivals, fronts, last = self.ranks, self.scratch, first, len(self.costs) - 1
        for i in range(uint64(start), uint64(stop)):
            source = ranks
            for k in range(1, last):
                costs, own = self.costs[k], self.costs[k, i]
                for j in range(uint64(start), i):
                    rivals[j] = source[j] | -np.int64(costs[j] > own)  # -1 for a non-dominator
                source = rivals
            costs, own, worst = self.costs[last], self.costs[last, i], first - 1
            for j in range(uint64(start), i):
                worst = max(worst, rivals[j] | -np.int64(costs[j] > own))
            ranks[i], fronts = worst + 1, max(fronts, worst + 2)
        return fronts
