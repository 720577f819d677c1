"""The optima found so far."""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct
from heritable.pool import COST, VIOLATION
from heritable.strategies.migration import order_of
from heritable.strategies.numeric.genes import Genes

_MOST_PEAKS, _MOST_WORDS = 60, 2**18
_SAME = 0.02  # the distance in each gene's range, as a root mean square, within which peaks merge
_MEMORY = 0.7  # of a running mean, per new value


class Peaks(Struct):
    """The first `count` rows are in use. A peak is *stale* until it is climbed after a change."""

    genes: Genes
    rows: Ints
    count: int
    stale: Ints
    gains: Floats  # by how much a climb after a change usually lowers each one's cost
    shift: float  # how far such a climb usually moves a peak

    def __init__(self, genes: Genes) -> None:
        self.genes = genes
        self.pool = genes.pool
        self.rows = self.pool.claim_rows(max(min(_MOST_PEAKS, _MOST_WORDS // genes.count), 2))
        self.stale = np.zeros(len(self.rows), np.int64)
        self.gains = np.zeros(len(self.rows))
        self.reach = _SAME * math.sqrt(genes.count)
        self.shift = self.reach / 2

    def ranking(self) -> Ints:
        scores = self.pool.scores[self.rows[: self.count]]
        return order_of(scores)

    def most_promising(self) -> tuple[int, bool]:
        """The stale peak to climb next, or -1, and whether it may well turn out the best."""
        stale = np.flatnonzero(self.stale[: self.count])
        if not stale.size:
            return -1, False
        scores = self.pool.scores[self.rows[: self.count]]
        gains = np.where(self.gains[stale] > 0, self.gains[stale], self.gains.max())
        first = np.lexsort((scores[stale, COST] - gains, scores[stale, VIOLATION]))[0]
        hope = scores[stale[first], COST] - 1.5 * gains[first]
        return int(stale[first]), bool(hope <= scores[self.ranking()[0], COST])

    def near(self, row: int, besides: int = -1) -> int:
        """The peak that a row's position belongs to, or -1."""
        positions = self.genes.positions()
        distances = np.square(positions[self.rows[: self.count]] - positions[row]).sum(axis=1)
        if 0 <= besides < self.count:
            distances[besides] = math.inf
        return int(distances.argmin()) if self.count and distances.min() < self.reach**2 else -1

    def note_climb(self, peak: int, row: int) -> None:
        """Learn from the climb that took a stale peak to `row`, and move the peak there."""
        old = self.rows[peak]
        positions = self.genes.positions()
        scores = self.pool.scores
        gain = float(scores[old, COST]) - float(scores[row, COST])
        if 0 < gain < math.inf:
            distance = min(float(np.linalg.norm(positions[old] - positions[row])), 4 * self.shift)
            self.shift = max(self.shift + (distance - self.shift) / 10, 1e-9)
            usual = self.gains[peak] or gain
            self.gains[peak] = _MEMORY * usual + (1 - _MEMORY) * gain

    def offer(self, row: int, peak: int = -1) -> None:
        """Keep a point as a new peak, or in the place of the worse one that it is near."""
        pool = self.pool
        other = self.near(row, peak)
        if not pool.scores[row, COST] < math.inf:
            return
        if other >= 0 and peak >= 0:  # two have run together; the spare one is left to be replaced
            pool.scores[self.rows[peak]] = math.inf
            self.stale[peak] = 0
        place = other if other >= 0 else peak
        if place < 0:
            place = int(self.ranking()[-1]) if self.count else 0
            vacant = self.count and pool.scores[self.rows[place], COST] == math.inf
            if not vacant and self.count < len(self.rows):
                place, self.count = self.count, self.count + 1
                pool.scores[self.rows[place]] = math.inf
            if pool.better(row, self.rows[place]):
                self.gains[place] = self.stale[place] = 0
        if pool.better(row, self.rows[place]):
            pool.copy(row, self.rows[place])

    def drop_vacant(self) -> None:
        """Put the peaks in order, best first, without those that have no score."""
        order = self.ranking()
        for table in (self.rows, self.gains, self.stale):
            table[: self.count] = table[order]
        self.count = int((self.pool.scores[self.rows[: self.count], COST] < math.inf).sum())
        self.gains[self.count :] = 0
