"""Thinning a front: drop the member that adds least, update the others, and repeat."""

import math
from typing import Annotated

import numpy as np
from numba import types, uint64
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, IntRows, Ints, Struct, compiled, virtual
from heritable.native.machine import choose, view
from heritable.operators.fronts.ranking import Ranking

DROPPED = math.inf  # as a worth, so that the least is never one that has gone
_END = -1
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
        self.members = np.zeros(capacity, np.int64)
        self.tree = np.zeros(2 * capacity, np.int64)
        self.costs = np.zeros((objectives, capacity))
        self.worth = np.zeros(capacity)
        self.transient = tuple(self._fields)

    @virtual
    def thin(self, ranking: Ranking, front: int, keep: int) -> None:
        """List a front in `members` with each one's `worth`: DROPPED for all but `keep`."""
        start = ranking.starts[front]
        self.count = count = ranking.starts[front + 1] - start
        places = ranking.fronts[0][start : start + count]
        for i in range(uint64(count)):
            place = uint64(places[i])
            self.members[i] = ranking.candidates[place]
            for k in range(len(self.costs)):
                self.costs[k, i] = max(min(ranking.costs[k, place], _LARGEST_COST), -_LARGEST_COST)
        self.appraise(ranking, start, count - keep)
        if count > keep:
            self._drop(count - keep)
            self.conclude()

    @compiled
    def appraise(self, ranking: Ranking, start: int, surplus: int) -> None:
        """Set every member's worth. The front begins at `start` of the ranking's lists."""

    def reappraise(self, member: int) -> float:
        """A member's worth now that others have gone, which is never less than it was."""
        raise NotImplementedError

    def remove(self, member: int) -> None:
        raise NotImplementedError

    @compiled(inline=True)
    def conclude(self) -> None:
        """Bring the worth of those that stay up to date, if that is cheap."""

    @compiled(inline=True)
    def _drop(self, surplus: int) -> None:
        """As worth only rises, a member's can stay out of date until it seems the least."""
        tree, worth, count = self.tree, self.worth, self.count
        for i in range(count):
            tree[count + i] = i
        for node in range(count - 1, 0, -1):
            left, right = tree[uint64(2 * node)], tree[uint64(2 * node + 1)]
            tree[uint64(node)] = choose(worth[uint64(right)] < worth[uint64(left)], right, left)
        while surplus:
            member = tree[1]
            least = self.reappraise(member)
            if least <= worth[member]:
                self.remove(member)
                least = DROPPED
                surplus = surplus - 1
            worth[member] = least
            node = uint64(count + member)
            while node > 1:
                rival = tree[node ^ uint64(1)]
                rivals_worth = worth[uint64(rival)]
                node = node >> uint64(1)
                tree[node] = member = choose(rivals_worth < least, rival, member)
                least = choose(rivals_worth < least, rivals_worth, least)


class Crowding(Thinning):
    """Worth is the sum, over objectives, of the gap between a member's two neighbours."""

    at_place: Ints  # the member at each place of the ranking
    before: IntRows  # each member's neighbours along each objective, or _END
    after: IntRows
    scales: Floats

    def __init__(self, objectives: int, capacity: int) -> None:
        super().__init__(objectives, capacity)
        self.at_place = np.zeros(capacity, np.int64)
        self.scales = np.zeros(objectives)
        self.before, self.after = np.zeros((2, objectives, capacity), np.int64)

    @compiled(inline=True)
    def reappraise(self, member: int) -> float:
        total = 0.0
        for k in range(len(self.costs)):
            before, after = self.before[k, uint64(member)], self.after[k, uint64(member)]
            if self.scales[k] > 0:
                if before == _END or after == _END:
                    return _INDISPENSABLE
                gap = self.costs[k, uint64(after)] - self.costs[k, uint64(before)]
                total += gap * self.scales[k]
        return total

    @compiled(inline=True)
    def appraise(self, ranking: Ranking, start: int, surplus: int) -> None:
        count, at_place = self.count, self.at_place
        for i in range(count):
            at_place[uint64(ranking.fronts[0, start + i])] = i
            self.worth[i] = 0
        for k in range(len(self.costs)):
            places = ranking.fronts[k]
            before = self.before[k]
            after = self.after[k]
            first = last = at_place[places[start]]
            for i in range(uint64(start + 1), uint64(start + count)):
                member = at_place[uint64(places[i])]
                before[uint64(member)], after[uint64(last)], last = last, member, member
            before[first] = after[last] = _END
            span = self.costs[k, last] - self.costs[k, first]
            self.scales[k] = 1 / max(span, 1e-300) if span > 0 else 0.0
        self.conclude()

    @compiled
    def conclude(self) -> None:
        for i in range(self.count):
            self.worth[i] = max(self.worth[i], self.reappraise(i))  # the dropped stay dropped

    @compiled(inline=True)
    def remove(self, member: int) -> None:
        for k in range(len(self.costs)):
            before, after = self.before[k, uint64(member)], self.after[k, uint64(member)]
            if before != _END:
                self.after[k, uint64(before)] = after
            if after != _END:
                self.before[k, uint64(after)] = before


class Areas(Crowding):
    """For two objectives: worth is the area that a member alone dominates."""

    @compiled(inline=True)
    def reappraise(self, member: int) -> float:
        costs = self.costs
        at = uint64(member)
        right, above = self.after[0, at], self.after[1, at]
        if right == _END or above == _END:
            return _INDISPENSABLE
        return (costs[0, uint64(right)] - costs[0, at]) * (costs[1, uint64(above)] - costs[1, at])


@compiled(inline=True)
def _least(values: Singles, count: int) -> int:
    """Where the least is. Floats of one sign order as their bits do, and integers vectorise."""
    bits = view(values, 0, count, np.uint32)
    least = np.uint32(2**32 - 1)
    where = np.uint32(count)
    for j in range(uint64(count)):
        least = min(least, bits[j])
    for j in range(uint64(count)):
        where = min(where, np.uint32(j) if bits[j] == least else np.uint32(count))
    return int(where)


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
        squares = self.squares
        barriers = self.barriers
        zero = np.float32(0)
        count = uint64((self.count + 31) & -32)  # whole vectors
        for j in range(count):
            squares[j] = barriers[j]
        squares[member] = math.inf
        for k in range(len(self.places)):
            places, own = self.places[k], self.places[k, member]
            for j in range(count):
                behind = places[j] - own
                behind = behind if behind > zero else zero
                squares[j] += behind * behind
        self.nearest[member] = nearest = _least(squares, count)
        return min(float(squares[nearest]), _INDISPENSABLE)

    @compiled
    def _keep_corners(self) -> None:
        """A front would shrink, as its rim is nearly dominated, but for those nearest the axes."""
        count = uint64(self.count)
        lengths = self.lengths
        squares = self.squares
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
        costs = self.costs[k]
        count = self.count
        best = 0
        highest = self.highest[: min(len(self.highest), 1 + count // 8)]
        for i in range(len(highest)):
            highest[i] = -math.inf
        for i in range(count):
            best = i if costs[i] < costs[best] else best
            cost = costs[i]
            if cost > highest[-1]:
                for j in range(len(highest)):
                    if cost > highest[j]:
                        highest[j], cost = cost, highest[j]
        span = highest[-1] - costs[best] if highest[-1] > costs[best] else highest[0] - costs[best]
        for i in range(count):
            self.places[k, i] = min((costs[i] - costs[best]) / span, 1e15) if span > 0 else 0.0
        return best

    @compiled
    def appraise(self, ranking: Ranking, start: int, surplus: int) -> None:
        count = self.count
        for i in range(count + 32):
            self.barriers[i] = 0 if i < count else math.inf
        for i in range(count):
            self.worth[i] = 0
            self.nearest[i] = i
        for k in range(len(self.costs)):
            best = self._scale(k)
            if self.keeps_ends:
                self.worth[best] = _INDISPENSABLE
        self._keep_corners()
        for i in range(count if surplus > 0 else 0):
            if self.worth[i] == 0:
                self.worth[i] = self._measure(i)

    @compiled(inline=True)
    def reappraise(self, member: int) -> float:
        lost_its_nearest = self.barriers[self.nearest[member]] > 0
        return self._measure(member) if lost_its_nearest else self.worth[member]

    @compiled(inline=True)
    def remove(self, member: int) -> None:
        self.barriers[member] = math.inf
