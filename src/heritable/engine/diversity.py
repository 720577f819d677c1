"""How far apart a population's members are, from 0 for clones to at most 1."""

from heritable.native import Ints, Struct, compiled
from heritable.pool import Pool
from heritable.spaces.distance import Distance

_MOST_PAIRS, _MEMBERS_PER_PAIR = 32, 25  # a sample, so that it costs little beside breeding


class Diversity(Struct):
    pool: Pool
    distance: Distance

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.distance = Distance(pool.space)

    @compiled
    def of(self, members: Ints, size: int) -> float:
        """The mean over pairs spread evenly through the population."""
        pool = self.pool
        half = size // 2
        total = 0.0
        pairs = min(half, _MOST_PAIRS, 2 + size // _MEMBERS_PER_PAIR)
        for pair in range(pairs):
            one = pair * half // pairs
            a = pool.genome(members[one])
            b = pool.genome(members[one + half])
            total += self.distance.of(a, b)
        return total / max(pairs, 1)
