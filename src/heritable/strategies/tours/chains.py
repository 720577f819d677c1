"""Lin and Kernighan's chains of exchanges, with a 3-opt move as each link."""

import math

import numpy as np
from numba import uint64

from heritable.native import Ints, Struct, compiled, virtual
from heritable.strategies.tours.neighbours import Neighbours
from heritable.strategies.tours.ring import Ring

MOST_LINKS = 10
_REACH = 1000  # steps along the tour; a move that spans more is too dear to make on trial
_BREADTH = 5  # neighbours tried for the second new edge


class Chains(Struct):
    """A move drops the edges t1-t2, t3-t4 and t5-t6, and adds t2-t3, t4-t5 and t6-t1.

    Distances are always read from an even t to an odd one. If they depend on direction, chains
    must run against the tour, and use only the move that reverses nothing.
    """

    ring: Ring
    neighbours: Neighbours
    touched: Ints  # the cities whose edges the last chain changed
    touched_count: int
    stamps: Ints  # the last chain to touch each city
    stamp: int
    end: int  # t6 of the last move made, or -1 if none was
    closed: bool  # whether that move left the tour shorter

    def __init__(self, ring: Ring, neighbours: Neighbours) -> None:
        self.ring = ring
        self.neighbours = neighbours
        self.touched = np.zeros(6 * MOST_LINKS, np.int64)
        self.stamps = np.zeros(len(ring.order), np.int64)

    @virtual
    def shorten(self, t2: int, way: int, links: int, debt: float) -> float:
        """Look for a shorter tour without the edge that reaches t2 this way; returns the gain.

        The change will be taken back unless gains reach `debt`, so only then may it be a dear one.
        """
        ring, t1 = self.ring, self.ring.after(t2, -way)
        kept = ring.flips
        gain = self.neighbours.distances.between(t2, t1)
        self.stamp = self.stamp + 1
        self.touched_count = 0
        for link in range(links):
            gain = self._link(t1, t2, way, gain, debt, link + 1 < links)
            if self.closed:
                return gain
            t2 = self.end
            if t2 < 0:
                break
        if ring.flips > kept:
            ring.undo(kept)
        return 0.0

    @compiled
    def _link(self, t1: int, t2: int, way: int, gain: float, debt: float, goes_on: bool) -> float:
        """Make the first move that closes with a gain, or else the most promising one."""
        ring, near, stamps, stamp = self.ring, self.neighbours, self.stamps, self.stamp
        distances, cities, lengths = near.distances, near.cities, near.lengths
        symmetric = near.symmetric
        least = near.tolerance
        beyond = len(stamps) - _REACH
        most = -math.inf
        best = (-1, -1, -1, -1)
        work = 1
        self.closed = True
        for i in range(cities.shape[1]):
            t3 = cities[uint64(t2), i]
            g1 = gain - lengths[uint64(t2), i]
            if g1 <= least:
                break
            to_t3 = ring.steps(t2, t3, way)
            if t3 == t1 or (symmetric and to_t3 == 1):
                continue
            for side in range(-1 if symmetric else 1, 2, 2):
                t4 = ring.after(t3, side * way)
                g2 = g1 + distances.between(t4, t3)
                dear = _REACH < to_t3 < beyond
                if side < 0:
                    saved = g2 - distances.between(t4, t1)
                    if saved > least + debt * dear:
                        self._move(t1, t2, t3, t4, t4, t4, way)
                        return saved
                fresh = stamps[uint64(t3)] != stamp or stamps[uint64(t4)] != stamp
                for j in range(min(cities.shape[1], _BREADTH)):
                    t5 = cities[uint64(t4), j]
                    g3 = g2 - lengths[uint64(t4), j]
                    if g3 <= least:
                        break
                    to_t5 = ring.steps(t2, t5, way)
                    inside = to_t5 < to_t3
                    if t5 == t3 or t5 == t1 or (side > 0 and not inside):  # noqa: SIM109
                        continue
                    far = dear or _REACH < to_t5 < beyond
                    for turn in range(1 + (side > 0 and symmetric and t5 != t2)):
                        t6 = ring.after(t5, way if inside and not turn else -way)
                        if t6 == t4:
                            continue
                        g4 = g3 + distances.between(t6, t5)
                        work = work + 1
                        saved = g4 - distances.between(t6, t1)
                        if saved > least + debt * far:
                            ring.work += work
                            self._move(t1, t2, t3, t4, t5, t6, way)
                            return saved
                        if goes_on and g4 > most and fresh and not far:  # noqa: SIM102
                            if stamps[uint64(t5)] != stamp or stamps[uint64(t6)] != stamp:
                                most = g4
                                best = (t3, t4, t5, t6)
        ring.work += work
        self.closed = False
        self.end = best[3]
        if self.end >= 0:
            self._move(t1, t2, best[0], best[1], best[2], best[3], way)
        return most

    @compiled
    def _move(self, t1: int, t2: int, t3: int, t4: int, t5: int, t6: int, way: int) -> None:
        """With t6 the same as t4, this is a 2-opt move."""
        ring = self.ring
        if t4 != ring.after(t3, way):
            ring.flip(t2, t4, way)
            ring.flip(t4, t6, way)
        elif t6 == ring.after(t5, way):
            ring.swap(t2, t5, t6, t3, way)
        else:
            ring.flip(t2, t6, way)
            ring.flip(t5, t3, way)
        for city in (t1, t2, t3, t4, t5, t6):
            self.stamps[city] = self.stamp
            self.touched[self.touched_count] = city
            self.touched_count += 1
