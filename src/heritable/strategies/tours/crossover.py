"""Edge assembly crossover (Nagata and Kobayashi, INFORMS Journal on Computing 25(2), 2013)."""

import numpy as np

from heritable.native import Int32s, Struct, compiled, virtual
from heritable.rng import Rng
from heritable.strategies.tours.child import Child
from heritable.strategies.tours.cycles import Cycles
from heritable.strategies.tours.frequencies import EdgeFrequencies
from heritable.strategies.tours.neighbours import Neighbours

_NO_LOSS = 1e-9


class EdgeAssembly(Struct):
    """Each child is the first parent with one cycle of the second parent's edges, mended."""

    neighbours: Neighbours
    frequencies: EdgeFrequencies
    cycles: Cycles
    child: Child
    rng: Rng
    untried: Int32s
    children: int
    keeps_diversity: bool

    def __init__(
        self,
        neighbours: Neighbours,
        frequencies: EdgeFrequencies,
        rng: Rng,
        children: int,
        keeps_diversity: bool,
    ) -> None:
        self.children = children
        self.keeps_diversity = keeps_diversity
        count = neighbours.distances.count
        self.neighbours = neighbours
        self.frequencies = frequencies
        self.rng = rng
        self.cycles = Cycles(count, neighbours.symmetric, rng)
        self.child = Child(neighbours, self.cycles)
        self.untried = np.zeros(count, np.int32)

    @virtual
    def mate(self, first: Int32s, second: Int32s, tour: Int32s, is_member: bool) -> bool:
        """Write the best child into `tour`, if any is shorter than the first parent.

        The best gains most; if the parent is a member, most for the diversity that it costs.
        """
        cycles, child, untried = self.cycles, self.child, self.untried
        cycles.find(first, second)
        for i in range(cycles.count):
            untried[i] = i
        best = 0.0
        for left in range(cycles.count, max(cycles.count - self.children, 0), -1):
            drawn = self.rng.below(left)
            cycle, untried[drawn] = untried[drawn], untried[left - 1]
            child.take(cycle)
            child.mend(first)
            gain, entropy = self._judge(first)
            merit = gain / max(-entropy, _NO_LOSS) if is_member and self.keeps_diversity else gain
            if gain > self.neighbours.tolerance and merit > best:
                best = merit
                child.write(first, tour)
            child.reset()
        return best > 0

    @compiled(inline=True)
    def _judge(self, parent: Int32s) -> tuple[float, float]:
        """How much shorter the child is, and the entropy it would add in its parent's place."""
        child, distances, frequencies = self.child, self.neighbours.distances, self.frequencies
        gain = entropy = 0.0
        for i in range(child.cut_count):
            leaving = 2 * child.cuts[i] + 1
            entering = child.facing(leaving)
            start, end = parent[leaving >> 1], parent[entering >> 1]
            gain += distances.between(start, end)
            entropy += frequencies.entropy_change(start, end, -1)
            for port in (leaving, entering):
                other = child.links[port]
                if port < other:  # each new edge once, and from its leaving port if it has one
                    start, end = parent[port >> 1], parent[other >> 1]
                    if other & 1:
                        start, end = end, start
                    gain -= distances.between(start, end)
                    entropy += frequencies.entropy_change(start, end, 1)
        return gain, entropy
