"""A child of edge assembly, held as a few changes to its first parent."""

import math

import numpy as np
from numba import uint64

from heritable.native import Int32s, Struct, compiled, virtual
from heritable.native.machine import view
from heritable.strategies.tours.cycles import Cycles
from heritable.strategies.tours.neighbours import Neighbours


class Child(Struct):
    """Cuts divide the parent into stretches, whose end ports are linked anew into subtours.

    Making a child takes time for its changes and its smaller subtours, not for the whole tour.
    """

    neighbours: Neighbours
    cycles: Cycles
    links: Int32s  # the port that each port is joined to
    cuts: Int32s  # the places after which the parent's edge is cut
    cut_count: int
    is_cut: Int32s
    stretch_at: Int32s  # for the ports at cuts; stretch s follows cut s
    subtours: Int32s  # of each stretch
    sizes: Int32s  # of each subtour
    inside: Int32s  # marks the cities of the subtour being merged
    listed: Int32s  # its places

    def __init__(self, neighbours: Neighbours, cycles: Cycles) -> None:
        self.neighbours = neighbours
        self.cycles = cycles
        n = len(cycles.places)
        ports = np.arange(2 * n, dtype=np.int32)
        self.links = (ports - 1 + 2 * (ports & 1)) % (2 * n)
        self.stretch_at = ports
        self.cuts, self.is_cut, self.subtours = np.zeros((3, n), np.int32)
        self.sizes, self.inside, self.listed = np.zeros((3, n), np.int32)

    @compiled(inline=True)
    def facing(self, port: int) -> int:
        """The port that the parent joins this one to."""
        other = port - 1 + 2 * (port & 1)
        ports = len(self.links)
        return other + ports * ((other < 0) - (other == ports))

    @virtual
    def reset(self) -> None:
        for i in range(self.cut_count):
            port = 2 * self.cuts[i] + 1
            other = self.facing(port)
            self.links[port] = other
            self.links[other] = port
            self.is_cut[port >> 1] = 0
        self.cut_count = 0

    @virtual
    def take(self, cycle: int) -> None:
        """Exchange the first parent's edges in a cycle for the second parent's."""
        ports, bounds = self.cycles.ports, self.cycles.bounds
        start, stop = bounds[cycle], bounds[cycle + 1]
        for i in range(start + 1, stop, 2):
            self._link(ports[i], ports[i + 1 if i + 1 < stop else start])

    @compiled
    def _link(self, port: int, other: int) -> None:
        self.links[port] = other
        self.links[other] = port
        for end in (port, other):
            place = uint64((end if end & 1 else self.facing(end)) >> 1)
            if not self.is_cut[place]:
                self.is_cut[place] = 1
                self.cuts[self.cut_count] = place
                self.cut_count += 1

    @virtual
    def mend(self, parent: Int32s) -> None:
        """Join the smallest subtour to another as cheaply as possible, until one is left."""
        stretches = self.cut_count
        subtours = self.subtours
        sizes = self.sizes
        n = len(parent)
        count = self._label()
        for _ in range(count - 1):
            smallest = 0
            for subtour in range(count):
                if sizes[subtour] < sizes[smallest]:
                    smallest = subtour
            size, listed, inside = 0, self.listed, self.inside
            for s in range(stretches):
                if subtours[s] == smallest:
                    for unwrapped in range(self.cuts[s] + 1, self._last(s, stretches) + 1):
                        place = uint64(unwrapped - n * (unwrapped >= n))
                        listed[uint64(size)] = place
                        inside[uint64(parent[place])] = 1
                        size += 1
            place = self._merge(parent, view(listed, 0, size, np.int32))
            for i in range(size):
                inside[uint64(parent[uint64(listed[i])])] = 0
            stretch = stretches - 1
            for s in range(stretches):
                if self.cuts[s] < place:
                    stretch = s
            host = subtours[stretch]
            for s in range(stretches):
                subtours[s] = host if subtours[s] == smallest else subtours[s]
            sizes[host] = sizes[host] + size
            sizes[smallest] = n

    @compiled(inline=True)
    def _last(self, stretch: int, stretches: int) -> int:
        """The last place of a stretch, counted on past the end of the parent."""
        return self.cuts[stretch + 1] if stretch + 1 < stretches else self.cuts[0] + len(self.cuts)

    @compiled(inline=True)
    def _label(self) -> int:
        """Find the subtour of each stretch, and count the subtours."""
        cuts, stretches, stretch_at, count = self.cuts, self.cut_count, self.stretch_at, 0
        for i in range(1, stretches):  # an insertion sort, as there are few
            cut, j = cuts[i], i
            while j and cuts[uint64(j - 1)] > cut:
                cuts[uint64(j)] = cuts[uint64(j - 1)]
                j = j - 1
            cuts[uint64(j)] = cut
        for s in range(stretches):
            stretch_at[2 * cuts[s] + 1] = s - 1 if s else stretches - 1
            stretch_at[self.facing(2 * cuts[s] + 1)] = s
            self.subtours[s] = -1
        for first in range(stretches):
            s, port, size = first, 0, 0
            while self.subtours[s] < 0:
                last = self._last(s, stretches)
                self.subtours[s] = count
                size = size + last - cuts[s]
                if port & 1:
                    port = self.links[self.facing(2 * cuts[s] + 1)]
                else:
                    port = self.links[2 * cuts[s + 1 if s + 1 < stretches else 0] + 1]
                s = stretch_at[port]
            if size:
                self.sizes[count] = size
                count = count + 1
        return count

    @compiled(inline=True)
    def _merge(self, parent: Int32s, subtour: Int32s) -> int:
        """Exchange an edge of the subtour and one outside it; returns a place of the latter."""
        near, links, inside = self.neighbours, self.links, self.inside
        cities, places = near.cities, self.cycles.places
        best = (math.inf, 0, 0)
        for place in subtour:
            city = uint64(parent[uint64(place)])
            for i in range(cities.shape[1]):
                if not inside[uint64(cities[city, i])]:
                    other = places[uint64(cities[city, i])]
                    offer = self._cheapest(parent, place, other, near.lengths[city, i])
                    best = offer if offer[0] < best[0] else best
        if best[0] == math.inf:  # it has no neighbour outside
            place = subtour[self.cycles.rng.below(len(subtour))]
            for other in range(len(parent)):
                if not inside[parent[other]]:
                    length = near.distances.between(parent[place], parent[other])
                    offer = self._cheapest(parent, place, other, length)
                    best = offer if offer[0] <= best[0] else best
        _, port, other = best
        mate, other_mate = links[port], links[other]
        self._link(port, other)
        self._link(mate, other_mate)
        return other >> 1

    @compiled
    def _cheapest(
        self, parent: Int32s, place: int, other: int, length: float
    ) -> tuple[float, int, int]:
        """The cost and the ports of the best exchange that adds an edge between two places."""
        distances, links = self.neighbours.distances, self.links
        # One-way edges lead from odd ports to even ones.
        sides = 2 if self.neighbours.symmetric else 1
        city = parent[uint64(place)]
        other_city = parent[uint64(other)]
        best = (math.inf, 0, 0)
        for side in range(sides):
            port = 2 * place + 1 - side
            mate = parent[uint64(links[uint64(port)] >> 1)]
            opened = length - distances.between(city, mate)
            for other_port in range(2 * other, 2 * other + sides):
                other_mate = parent[uint64(links[uint64(other_port)] >> 1)]
                cost = opened + distances.between(other_mate, mate)
                cost -= distances.between(other_mate, other_city)
                best = (cost, port, other_port) if cost < best[0] else best
        return best

    @virtual
    def write(self, parent: Int32s, tour: Int32s) -> None:
        links, port = self.links, 1
        for i in range(len(tour)):
            tour[i] = parent[uint64(port >> 1)]
            port = links[uint64(port)] ^ 1
