"""Non-dominated sorting, with less violation ahead of everything else."""

import math

import numpy as np
from numba import uint64

from heritable.native import (
    FloatRows,
    Floats,
    IntRows,
    Ints,
    Struct,
    WordRows,
    Words,
    compiled,
    virtual,
)
from heritable.native.machine import choose
from heritable.operators.fronts.sorting import Sorter
from heritable.pool import COST, OBJECTIVES, VIOLATION, Pool
from heritable.spaces.bits import flip_bit


class _ByScores(Sorter):
    """Breaks ties by violation, then by each cost in turn, and perhaps by the genome."""

    pool: Pool
    rows: Ints
    by_genome: bool

    def __init__(self, pool: Pool, rows: Ints, by_genome: bool) -> None:
        super().__init__(len(rows))
        self.pool = pool
        self.rows = rows
        self.by_genome = by_genome

    @compiled
    def wins_tie(self, later: int, earlier: int) -> bool:
        scores = self.pool.scores
        a = self.rows[later]
        b = self.rows[earlier]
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


class Ranking(Struct):
    """Sorts the candidates in `rows` into fronts.

    Each gets a place in the order of violation, first cost, second cost and so on, which puts it
    after all that dominate it. Of candidates with equal scores, the earlier in `rows` dominates the
    later, so a front never holds the same costs twice. With `by_genome` the genome decides.
    """

    pool: Pool
    rows: Ints
    sorter: Sorter
    candidates: Ints  # at each place
    ranks: Ints
    costs: FloatRows  # a row per objective
    orders: IntRows  # for each objective, the places by rising cost
    fronts: IntRows  # the same, one front after another
    starts: Ints  # where each front begins in those
    keys: Floats
    scratch: IntRows

    def __init__(self, pool: Pool, capacity: int, by_genome: bool) -> None:
        self.pool = pool
        self.rows, self.candidates, self.ranks = np.zeros((3, capacity), np.int64)
        self.sorter = _ByScores(pool, self.rows, by_genome)
        self.scratch = np.zeros((2, capacity), np.int64)
        self.keys = np.zeros(capacity)
        self.orders, self.fronts = np.zeros((2, pool.objectives, capacity), np.int64)
        self.costs = np.zeros((pool.objectives, capacity))
        self.starts = np.zeros(capacity + 2, np.int64)
        self.transient = tuple(self._fields)

    def order(self, count: int) -> None:
        """Fill the later rows of `orders`."""
        raise NotImplementedError

    def rank_stretch(self, start: int, stop: int, first: int, needed: int) -> int:
        """Rank places of equal violation from front `first` on, and return the next front."""
        raise NotImplementedError

    @virtual
    def rank(self, count: int, needed: int) -> None:
        """Find fronts that hold `needed` candidates or more. The rest may be lumped in one."""
        self._place(count)
        self.order(count)
        scores, rows, candidates = self.pool.scores, self.rows, self.candidates
        start, fronts = 0, 0
        while start < count:  # a stretch of equal violation at a time
            stop, violation = start, scores[rows[candidates[start]], VIOLATION]
            while stop < count and scores[uint64(rows[candidates[stop]]), VIOLATION] == violation:
                stop += 1
            start, fronts = stop, self.rank_stretch(start, stop, fronts, needed)
        self._list_fronts(count, fronts)

    @compiled(inline=True)
    def _place(self, count: int) -> None:
        scores, rows, costs = self.pool.scores, self.rows, self.costs
        for i in range(uint64(count)):
            row = uint64(rows[i])
            self.keys[i] = scores[row, COST] if scores[row, VIOLATION] == 0 else math.inf
        self.sorter.sort(self.keys[:count], self.candidates)
        for i in range(uint64(count)):
            row = uint64(rows[uint64(self.candidates[i])])
            usable = scores[row, VIOLATION] < math.inf  # otherwise a cost may be NaN
            for k in range(len(costs)):
                costs[k, i] = scores[row, OBJECTIVES + k] if usable else math.inf
            self.orders[0, i] = i

    @compiled(inline=True)
    def _list_fronts(self, count: int, fronts: int) -> None:
        ranks = self.ranks
        starts = self.starts
        ends = self.scratch[0]
        for front in range(fronts + 1):
            starts[front] = 0
        for place in range(uint64(count)):
            starts[uint64(ranks[place] + 1)] += 1
        for front in range(fronts):
            starts[front + 1] += starts[front]
        for k in range(len(self.orders)):
            for front in range(fronts):
                ends[front] = starts[front]
            order, listed = self.orders[k], self.fronts[k]
            for i in range(uint64(count)):
                front = uint64(ranks[uint64(order[i])])
                listed[uint64(ends[front])] = order[i]
                ends[front] += 1


class _OfTwo(Ranking):
    @compiled(inline=True)
    def order(self, count: int) -> None:
        for i in range(count):  # within a front, the second cost falls as the first rises
            self.orders[1, i] = count - 1 - i

    @compiled(inline=True)
    def rank_stretch(self, start: int, stop: int, first: int, needed: int) -> int:
        """Only a front's latest member can dominate a point (Jensen, 2003)."""
        seconds = self.costs[1]
        lowest = self.keys
        fronts = first
        for i in range(uint64(start), uint64(stop)):
            low, high = first, fronts
            while low < high:
                middle = (low + high) >> 1
                dominated = lowest[uint64(middle)] <= seconds[i]
                low = choose(dominated, middle + 1, low)
                high = choose(dominated, high, middle)
            self.ranks[i] = low
            lowest[uint64(low)] = seconds[i]
            fronts = max(fronts, low + 1)
        return fronts


class _OfMore(Ranking):
    """A point's dominators are those that come before it in every objective's order."""

    by_cost: Sorter
    dominators: WordRows  # for each place, a bit for every place
    marked: Words  # clear between uses

    def __init__(self, pool: Pool, capacity: int, by_genome: bool) -> None:
        super().__init__(pool, capacity, by_genome)
        self.by_cost = Sorter(capacity)
        self.marked = np.zeros(capacity // 64 + 1, np.uint64)
        self.dominators = np.zeros((capacity, len(self.marked)), np.uint64)

    @compiled(inline=True)
    def order(self, count: int) -> None:
        earlier = self.marked
        dominators = self.dominators
        words = uint64(count // 64 + 1)
        for k in range(1, len(self.costs)):
            order = self.orders[k]
            everyone = uint64(-1 if k == 1 else 0)
            self.by_cost.sort(self.costs[k][:count], order)
            for i in range(uint64(count)):
                place = uint64(order[i])
                for w in range(words):
                    dominators[place, w] = (dominators[place, w] | everyone) & earlier[w]
                flip_bit(earlier, order[i])
            for w in range(words):
                earlier[w] = 0
        for i in range(count):  # the first order is that of the places; later words go unread
            dominators[i, i >> 6] &= (uint64(1) << uint64(i & 63)) - uint64(1)

    @compiled(inline=True)
    def rank_stretch(self, start: int, stop: int, first: int, needed: int) -> int:
        """Take off those with no dominator left, a front at a time."""
        dominators, unranked = self.dominators, self.marked
        waiting, cursors = self.scratch[0], self.scratch[1]  # the word of each one's last dominator
        left = stop - start
        front = first
        for i in range(left):  # latest first, so that one's leaving frees nobody in its own round
            waiting[i] = stop - 1 - i
            cursors[i] = (stop - 1 - i) >> 6
            flip_bit(unranked, start + i)
        while left:
            lumped = stop - left >= needed
            staying = 0
            for i in range(uint64(left)):
                place, w = waiting[i], cursors[i]
                while w >= start >> 6 and not dominators[place, uint64(w)] & unranked[uint64(w)]:
                    w -= 1
                if w >= start >> 6 and not lumped:
                    waiting[uint64(staying)] = place
                    cursors[uint64(staying)] = w
                    staying += 1
                else:
                    self.ranks[uint64(place)] = front
                    flip_bit(unranked, place)
            left = staying
            front = front + 1
        return front


def ranking_for(pool: Pool, capacity: int, by_genome: bool = False) -> Ranking:
    return (_OfTwo if pool.objectives == 2 else _OfMore)(pool, capacity, by_genome)
