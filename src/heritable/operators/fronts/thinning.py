"""Thinning a front: drop the member that adds least, update the others, and repeat."""

import math
from typing import Annotated

import numpy as np
from numba import types, uint64
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, IntRows, Ints, Struct, compiled, virtual
from heritable.native.machine import choose, view
from heritable.operators.fronts.ranking import END, Ranking
from heritable.operators.fronts.sorting import Sorter
from heritable.pool import OBJECTIVES

DROPPED = math.inf  # as a worth, so that the least is never one that has gone
_INDISPENSABLE = 1e308
_LARGEST_COST = 1e150  # so that the product of two differences is finite
_ALONG_AXIS = np.float32(0.9999)  # just under 1, so that of two points on an axis the nearer wins

Singles = Annotated[NDArray[np.float32], types.float32[::1]]


class Thinning(Struct):
    """Works on one front at a time. Nothing here lasts from one front to the next."""

    count: int
    members: Ints  # as candidates of the ranking
    costs: FloatRows  # a row per objective
    worth: Floats
    keeps_ends: bool  # whether the best in each objective must stay; some rules always keep it
    tree: Ints  # a knock-out tree of the least worth; the members are its last half

    def __init__(self, objectives: int, capacity: int) -> None:
        self.members, self.tree = np.zeros(capacity, np.int64), np.zeros(2 * capacity, np.int64)
        self.costs, self.worth = np.zeros((objectives, capacity)), np.zeros(capacity)

    @property
    def transient(self) -> tuple[str, ...]:
        return tuple(self._fields)

    @virtual
    def thin(self, ranking: Ranking, front: int, keep: int) -> None:
        """List a front in `members` with each one's `worth`: DROPPED for all but `keep`."""
        scores, candidate, count = ranking.pool.scores, ranking.firsts[front], 0
        while candidate != END:
            self.members[count], row = candidate, uint64(ranking.rows[uint64(candidate)])
            for k in range(len(self.costs)):
                cost = scores[row, OBJECTIVES + k]
                cost = cost if cost < _LARGEST_COST else _LARGEST_COST  # NaN too
                self.costs[k, count] = max(cost, -_LARGEST_COST)
            candidate, count = ranking.nexts[uint64(candidate)], count + 1
        self.count, surplus = count, count - keep
        self.appraise(surplus)
        if surplus > 0:
            for i in range(count):
                self.tree[count + i] = i
            for node in range(count - 1, 0, -1):
                self._play(node)
            for _ in range(surplus):
                self.drop_least()

    @compiled
    def appraise(self, surplus: int) -> None:
        """Set every member's worth."""

    @compiled
    def drop_least(self) -> None:
        """Drop a member, and `revise` those whose worth changes."""

    @compiled(inline=True)
    def _play(self, node: int) -> None:
        left, right = self.tree[uint64(2 * node)], self.tree[uint64(2 * node + 1)]
        less = self.worth[uint64(right)] < self.worth[uint64(left)]
        self.tree[uint64(node)] = choose(less, right, left)

    @compiled
    def revise(self, member: int, worth: float) -> None:
        self.worth[member], node = worth, self.count + member
        while node > 1:
            node >>= 1
            self._play(node)


class Crowding(Thinning):
    """Worth is the sum, over objectives, of the gap between a member's two neighbours."""

    sorter: Sorter
    before: IntRows  # each member's neighbours along each objective, or END
    after: IntRows
    spans: Floats

    def __init__(self, objectives: int, capacity: int) -> None:
        super().__init__(objectives, capacity)
        self.sorter, self.spans = Sorter(capacity), np.zeros(objectives)
        self.before, self.after = np.zeros((2, objectives, capacity), np.int64)

    @compiled(inline=True)
    def _measure(self, member: int) -> float:
        total = 0.0
        for k in range(len(self.costs)):
            before, after = self.before[k, uint64(member)], self.after[k, uint64(member)]
            if self.spans[k] > 0:
                if before == END or after == END:
                    return _INDISPENSABLE
                gap = self.costs[k, uint64(after)] - self.costs[k, uint64(before)]
                total += gap / self.spans[k]
        return total

    @compiled
    def appraise(self, surplus: int) -> None:
        count, sorter = self.count, self.sorter
        for k in range(len(self.costs)):
            # The members come sorted by the first cost, which for two is the second's reverse.
            in_order, side = k == 0 or len(self.costs) == 2, 0
            for i in range(count):
                sorter.keys[0, i], sorter.items[0, i] = self.costs[k, i], count - 1 - i if k else i
            if not in_order:
                side = sorter.order(count)
            order, previous = sorter.items[side], END
            for i in range(count):
                member = uint64(order[i])
                self.before[k, member], previous = previous, order[i]
                self.after[k, member] = order[i + 1] if i + 1 < count else END
            self.spans[k] = self.costs[k, previous] - self.costs[k, order[0]]
        for i in range(count):
            self.worth[i] = self._measure(i)

    @compiled
    def drop_least(self) -> None:
        member, objectives = self.tree[1], len(self.costs)
        self.revise(member, DROPPED)
        for k in range(objectives):
            before, after = self.before[k, member], self.after[k, member]
            if before != END:
                self.after[k, before] = after
            if after != END:
                self.before[k, after] = before
        for k in range(1 if objectives == 2 else objectives):  # two share their neighbours
            for neighbour in (self.before[k, member], self.after[k, member]):
                if neighbour != END:
                    self.revise(neighbour, self._measure(neighbour))


class Areas(Crowding):
    """For two objectives: worth is the area that a member alone dominates."""

    @compiled(inline=True)
    def _measure(self, member: int) -> float:
        costs, at = self.costs, uint64(member)
        right, above = self.after[0, at], self.after[1, at]
        if right == END or above == END:
            return _INDISPENSABLE
        return (costs[0, uint64(right)] - costs[0, at]) * (costs[1, uint64(above)] - costs[1, at])


@compiled(inline=True)
def _least(values: Singles, count: int) -> int:
    """Where the least is. Floats of one sign order as their bits do, and integers vectorise."""
    bits, least = view(values, 0, count, np.uint32), np.int64(2**63 - 1)
    for j in range(uint64(count)):
        least = min(least, np.int64(bits[j]) << 32 | np.int64(j))
    return least & (2**32 - 1)


class ShiftedDistances(Thinning):
    """Worth is the distance to the nearest rival, counting only objectives where that is worse.

    So a member is cheap if another is close to it, or nearly dominates it.
    """

    # Single precision on scaled costs doubles the speed of the one hot loop.
    places: Annotated[NDArray[np.float32], types.float32[:, ::1]]
    barriers: Singles  # infinite for the dropped
    squares: Singles
    lengths: Singles  # squared, from the best in every objective
    nearest: Ints
    highest: Floats

    def __init__(self, objectives: int, capacity: int) -> None:
        super().__init__(objectives, capacity)
        self.places = np.zeros((objectives, capacity + 32), np.float32)
        self.barriers, self.squares, self.lengths = np.zeros((3, capacity + 32), np.float32)
        self.nearest = np.zeros(capacity, np.int64)
        self.highest = np.zeros(objectives + 1)

    @compiled
    def _measure(self, member: int) -> float:
        squares, source, zero = self.squares, self.barriers, np.float32(0)
        count = uint64((self.count + 31) & -32)  # whole vectors
        self.barriers[member] = math.inf
        for k in range(len(self.places)):
            places, own = self.places[k], self.places[k, member]
            for j in range(count):
                behind = places[j] - own
                behind = behind if behind > zero else zero
                squares[j] = source[j] + behind * behind
            source = squares
        self.barriers[member] = 0
        self.nearest[member] = nearest = _least(squares, count)
        return min(float(squares[nearest]), _INDISPENSABLE)

    @compiled
    def _keep_corners(self) -> None:
        """A front would shrink, as its rim is nearly dominated, but for those nearest the axes."""
        count, lengths, squares = uint64(self.count), self.lengths, self.squares
        for j in range(count):
            lengths[j] = 0
        for k in range(len(self.places)):
            places = self.places[k]
            for j in range(count):
                lengths[j] += places[j] * places[j]
        for k in range(len(self.places)):
            places = self.places[k]
            for j in range(count):
                squares[j] = lengths[j] - _ALONG_AXIS * places[j] * places[j]
            self.worth[_least(squares, count)] = _INDISPENSABLE

    @compiled
    def _scale(self, k: int) -> int:
        """Put objective `k` on a scale that a few outliers cannot set; returns its best member."""
        costs, count, best = self.costs[k], self.count, 0
        highest = self.highest[: min(len(self.highest), 1 + count // 8)]
        for i in range(len(highest)):
            highest[i] = -math.inf
        for i in range(count):
            best, cost = i if costs[i] < costs[best] else best, costs[i]
            if cost > highest[-1]:
                for j in range(len(highest)):
                    highest[j], cost = max(highest[j], cost), min(highest[j], cost)
        span = highest[-1] - costs[best] if highest[-1] > costs[best] else highest[0] - costs[best]
        for i in range(count):
            self.places[k, i] = min((costs[i] - costs[best]) / span, 1e15) if span > 0 else 0.0
        return best

    @compiled
    def appraise(self, surplus: int) -> None:
        count = self.count
        for i in range(count + 32):
            self.barriers[i] = 0 if i < count else math.inf
        for i in range(count):
            self.worth[i], self.nearest[i] = 0, i
        for k in range(len(self.costs)):
            best = self._scale(k)
            if self.keeps_ends:
                self.worth[best] = _INDISPENSABLE
        self._keep_corners()
        for i in range(count if surplus > 0 else 0):
            if self.worth[i] == 0:
                self.worth[i] = self._measure(i)

    @compiled
    def drop_least(self) -> None:
        # A drop only raises the worth of others, so theirs can wait until they seem the least.
        member = self.tree[1]
        while self.worth[member] < _INDISPENSABLE and self.barriers[self.nearest[member]] > 0:
            self.revise(member, self._measure(member))
            member = self.tree[1]
        self.revise(member, DROPPED)
        self.barriers[member] = math.inf
