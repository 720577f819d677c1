"""Improving one tour: descent to a local optimum, and kicks out of it."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, Struct, compiled, virtual
from heritable.rng import Rng
from heritable.strategies.tours.chains import MOST_LINKS, Chains
from heritable.strategies.tours.neighbours import Neighbours
from heritable.strategies.tours.ring import MOST_FLIPS, Ring

FEWEST_CITIES = 5  # that a kick needs
_LONGEST_STRETCH = 100  # that a kick moves
# A stray's detour, in distances to its fourth neighbour. The worst go first, or their long edges
# would draw other cities out of place.
_STRAYING = (8.0, 2.0)


class LinKernighan(Struct):
    """Looks only at the cities that are queued, which are those whose edges have changed."""

    ring: Ring
    neighbours: Neighbours
    chains: Chains
    rng: Rng
    queue: Int32s  # circular
    is_queued: Int32s
    front: int
    waiting: int
    site: int  # of the last kick, as a place in the ring

    def __init__(self, neighbours: Neighbours, rng: Rng) -> None:
        count = neighbours.distances.count
        self.ring = Ring(count)
        self.neighbours = neighbours
        self.rng = rng
        self.chains = Chains(self.ring, neighbours)
        self.queue, self.is_queued = np.zeros((2, count), np.int32)

    @virtual
    def load(self, tour: Int32s) -> None:
        self.ring.load(tour)
        for i in range(len(tour)):
            self.queue[i] = tour[i]
            self.is_queued[i] = 1
        self.front = 0
        self.waiting = len(tour)

    @virtual
    def relocate(self) -> None:
        """Move each city that is out of place next to a neighbour, disturbing nothing else."""
        ring = self.ring
        near = self.neighbours
        count = len(self.queue)
        for visit in range(len(_STRAYING) * count):
            city = visit % count
            before = ring.after(city, -1)
            after = ring.after(city, 1)
            saved = self._detour(before, city, after)
            if saved <= _STRAYING[visit // count] * near.lengths[city, 3]:
                continue
            cheapest = saved - near.tolerance
            host = -1
            for i in range(2 * near.cities.shape[1]):
                left = ring.after(near.cities[city, i >> 1], -(i & 1))
                if left != city and left != before:
                    detour = self._detour(left, city, ring.after(left, 1))
                    if detour < cheapest:
                        cheapest, host = detour, left
            if host >= 0:
                ring.swap(city, city, after, host, 1)
                ring.flips = 0

    @compiled
    def _detour(self, before: int, city: int, after: int) -> float:
        distances = self.neighbours.distances
        through = distances.between(before, city) + distances.between(city, after)
        return through - distances.between(before, after)

    @virtual
    def descend(self, links: int, work: int, debt: float) -> None:
        """Apply chains of up to so many links until none gains, or the work is spent.

        If the gains do not reach `debt`, the flips in the journal are taken back.
        """
        ring, chains, least = self.ring, self.chains, self.neighbours.tolerance
        deadline = ring.work + work
        while self.waiting and ring.work < deadline and ring.flips < MOST_FLIPS - 3 * MOST_LINKS:
            city = self._dequeue()
            gain = chains.shorten(city, -1, links, max(debt, 0.0))
            if gain == 0 and self.neighbours.symmetric:
                gain = chains.shorten(city, 1, links, max(debt, 0.0))
            if gain > 0:
                for i in range(chains.touched_count):
                    self._enqueue(chains.touched[i])
                debt -= gain
                if debt <= least:
                    ring.flips = 0
                if abs(debt) <= least:  # most likely the kick is undone
                    break
        if debt > least:
            ring.undo(0)
        while debt >= -least and ring.work < deadline and self.waiting:
            self._dequeue()
        ring.flips = 0

    @virtual
    def iterate(self, links: int, work: int) -> None:
        """Descend, then kick and descend again, keeping whatever is no longer."""
        deadline = self.ring.work + work
        while self.ring.work < deadline:
            self.descend(links, work, 0.0 if self.waiting else self._kick())

    @compiled
    def _kick(self) -> float:
        """A double bridge: put three short stretches in the opposite order. Returns the loss."""
        ring = self.ring
        distances = self.neighbours.distances
        count = len(self.queue)
        longest = min(_LONGEST_STRETCH, (count - 2) // 3)
        self.site = (self.site + 1 + self.rng.below(2 * longest)) % count  # near, so still cached
        before = ring.order[self.site]
        first = last = ring.after(before, 1)
        loss = -distances.between(before, first)
        for stretch in range(3):  # each goes to the front in turn
            start = ring.after(last, min(stretch, 1))
            end = ring.after(start, self.rng.below(longest))
            after = ring.after(end, 1)
            self._enqueue(start)
            self._enqueue(end)
            loss -= distances.between(end, after)
            if stretch:
                loss += distances.between(end, first)
                ring.swap(first, last, start, end, 1)
                first = start
            else:
                last = end
        after = ring.after(last, 1)
        self._enqueue(before)
        self._enqueue(after)
        return loss + distances.between(before, first) + distances.between(last, after)

    @compiled
    def _enqueue(self, city: int) -> None:
        if not self.is_queued[uint64(city)]:
            back = self.front + self.waiting
            self.queue[uint64(back - len(self.queue) * (back >= len(self.queue)))] = city
            self.is_queued[uint64(city)] = 1
            self.waiting = self.waiting + 1

    @compiled(inline=True)
    def _dequeue(self) -> int:
        city = self.queue[uint64(self.front)]
        self.front = self.front + 1 if self.front + 1 < len(self.queue) else 0
        self.is_queued[uint64(city)] = 0
        self.waiting = self.waiting - 1
        return city
