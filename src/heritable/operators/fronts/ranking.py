"""Non-dominated sorting, with less violation ahead of everything else."""

import math

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Floats, IntRows, Ints, Struct, WordRows, Words, compiled
from heritable.native.machine import choose
from heritable.operators.fronts.sorting import Sorter
from heritable.pool import COST, OBJECTIVES, VIOLATION, Pool


@compiled(inline=True)
def _flip(bits: Words, place: int) -> None:
    bits[uint64(place >> 6)] ^= uint64(1) << uint64(place & 63)


class _ByScores(Sorter):
    """Breaks ties by violation, then by each cost in turn, and perhaps by the genome."""

    pool: Pool
    rows: Ints
    by_genome: bool

    @compiled(inline=True)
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


class Ranking(Struct):
    """Sorts the candidates in `rows` into fronts.

    Each gets a place in the order of violation, first cost, second cost and so on, which puts it
    after all that dominate it. Of candidates with equal scores, the earlier in `rows` dominates the
    later, so a front never holds the same costs twice. With `by_genome` the genome decides.
    """

    pool: Pool
    rows: Ints
    by_scores: _ByScores
    by_cost: Sorter
    candidates: Ints  # at each place
    ranks: Ints
    costs: FloatRows  # a row per objective
    orders: IntRows  # for each objective, the places by rising cost
    fronts: IntRows  # the same, one front after another
    starts: Ints  # where each front begins in those
    dominators: WordRows  # for each place, a bit for every place; unused with two objectives
    marked: Words
    keys: Floats
    scratch: IntRows

    def __init__(self, pool: Pool, capacity: int, by_genome: bool = False) -> None:
        self.pool = pool
        self.rows, self.candidates, self.ranks = np.zeros((3, capacity), np.int64)
        self.by_scores, self.by_cost = _ByScores(capacity), Sorter(capacity)
        self.by_scores.pool, self.by_scores.rows = pool, self.rows
        self.by_scores.by_genome = by_genome
        self.scratch, self.keys = np.zeros((2, capacity), np.int64), np.zeros(capacity)
        self.orders, self.fronts = np.zeros((2, pool.objectives, capacity), np.int64)
        self.costs = np.zeros((pool.objectives, capacity))
        self.starts = np.zeros(capacity + 2, np.int64)
        self.marked = np.zeros(capacity // 64 + 1, np.uint64)
        self.dominators = np.zeros((capacity * (pool.objectives > 2), len(self.marked)), np.uint64)

    @property
    def transient(self) -> tuple[str, ...]:
        return tuple(self._fields)

    @compiled
    def rank(self, count: int, needed: int) -> None:
        """Find fronts that hold `needed` candidates or more. The rest may be lumped in one."""
        self._place(count)
        in_pairs = len(self.costs) == 2
        if not in_pairs:
            self._find_dominators(count)
        scores, rows, candidates = self.pool.scores, self.rows, self.candidates
        start, fronts = 0, 0
        while start < count:  # a stretch of equal violation at a time
            stop, violation = start, scores[rows[candidates[start]], VIOLATION]
            while stop < count and scores[uint64(rows[candidates[stop]]), VIOLATION] == violation:
                stop += 1
            if in_pairs:
                fronts = self._bisect(start, stop, fronts)
            else:
                fronts = self._peel(start, stop, fronts, needed)
            start = stop
        self._list_fronts(count, fronts)

    @compiled(inline=True)
    def _place(self, count: int) -> None:
        scores, rows, costs, orders = self.pool.scores, self.rows, self.costs, self.orders
        for i in range(uint64(count)):
            row = uint64(rows[i])
            self.keys[i] = scores[row, COST] if scores[row, VIOLATION] == 0 else math.inf
        self.by_scores.sort(self.keys[:count], self.candidates)
        for i in range(uint64(count)):
            candidate = self.candidates[i]
            for k in range(len(costs)):
                cost = scores[uint64(rows[uint64(candidate)]), OBJECTIVES + k]
                costs[k, i] = cost if cost < math.inf else math.inf  # never NaN
            # Within a front of two objectives, the second cost falls as the first rises.
            orders[0, i], orders[1, i] = i, count - 1 - np.int64(i)

    @compiled(inline=True)
    def _bisect(self, start: int, stop: int, first: int) -> int:
        """Of two objectives, only a front's latest member can dominate a point (Jensen, 2003)."""
        seconds, lowest, fronts = self.costs[1], self.keys, first
        for i in range(uint64(start), uint64(stop)):
            low, high = first, fronts
            while low < high:
                middle = (low + high) >> 1
                dominated = lowest[uint64(middle)] <= seconds[i]
                low, high = choose(dominated, middle + 1, low), choose(dominated, high, middle)
            self.ranks[i], lowest[uint64(low)], fronts = low, seconds[i], max(fronts, low + 1)
        return fronts

    @compiled(inline=True)
    def _find_dominators(self, count: int) -> None:
        """They are those that come earlier in every objective's order (Moreno et al., 2021)."""
        earlier, dominators, words = self.marked, self.dominators, uint64(count // 64 + 1)
        for k in range(1, len(self.costs)):
            order, everyone = self.orders[k], uint64(-1 if k == 1 else 0)
            self.by_cost.sort(self.costs[k][:count], order)
            for i in range(uint64(count)):
                place = uint64(order[i])
                for w in range(words):
                    dominators[place, w] = (dominators[place, w] | everyone) & earlier[w]
                _flip(earlier, order[i])
            for w in range(words):
                earlier[w] = 0
        for i in range(count):  # the first order is that of the places; later words go unread
            dominators[i, i >> 6] &= (uint64(1) << uint64(i & 63)) - uint64(1)

    @compiled(inline=True)
    def _peel(self, start: int, stop: int, first: int, needed: int) -> int:
        """Take off those with no dominator left, a front at a time."""
        dominators, unranked = self.dominators, self.marked
        waiting, cursors = self.scratch[0], self.scratch[1]  # the word of each one's last dominator
        left, front = stop - start, first
        for i in range(left):  # latest first, so that one's leaving frees nobody in its own round
            waiting[i], cursors[i] = stop - 1 - i, (stop - 1 - i) >> 6
            _flip(unranked, start + i)
        while left:
            lumped, staying = stop - left >= needed, 0
            for i in range(uint64(left)):
                place, w = waiting[i], cursors[i]
                while w >= start >> 6 and not dominators[place, uint64(w)] & unranked[uint64(w)]:
                    w -= 1
                if w >= start >> 6 and not lumped:
                    waiting[uint64(staying)], cursors[uint64(staying)] = place, w
                    staying += 1
                else:
                    self.ranks[uint64(place)] = front
                    _flip(unranked, place)
            left, front = staying, front + 1
        return front

    @compiled(inline=True)
    def _list_fronts(self, count: int, fronts: int) -> None:
        ranks, starts, ends = self.ranks, self.starts, self.scratch[0]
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
