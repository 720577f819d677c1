"""Weights that sum to a total."""

import math
from typing import Any

import numpy as np

from heritable.checks import number, whole
from heritable.native import FloatRows, Floats, Word, Words, compiled
from heritable.native.machine import address_of, array_at
from heritable.rng import Rng
from heritable.spaces.base import CLIPPED, INSIDE, INVALID, Intervals, Measure
from heritable.spaces.bounds import describe, spread
from heritable.spaces.box import Box

MOST_SHARES = 100_000
_ROUNDING = 1e-13  # of the scale, by which a sum may miss the total
_EMPTYING = 0.3  # With `most`, this share of transfers takes all of a weight.
_LENIENCE = 1e-6  # of the scale, by which a weight that a user gives may be off


class Shares(Box):
    """`n` weights that sum to `total`. The fitness receives a float64 array.

    Each lies from `low` to `high`, which are numbers or one per weight. With `most`, no more than
    so many are above zero, and `low` is then the least weight of those that are.
    """

    # Any genes in the box stand for a point, so every search for real numbers works here. Genes
    # that already are a point stand for themselves.
    total: float
    lowest: Floats
    highest: Floats
    most: int
    is_sparse: bool  # whether `most` was given
    scale: float

    def __init__(
        self, n: int, total: float = 1, low: Any = 0, high: Any = None, most: int | None = None
    ) -> None:
        n = whole("n", n, 1, MOST_SHARES)
        self.total = number("total", total, -1e100, 1e100)
        self.is_sparse = most is not None
        self.most = n if most is None else whole("most", most, 1)
        self.most = min(self.most, n)
        self.lowest = spread("low", low, (n,))
        self.highest = np.full(n, np.inf) if high is None else spread("high", high, (n,))
        self.scale = abs(self.total) + np.abs(self.lowest).max() * self.most or 1.0
        self._check()
        self.low = np.zeros(n) if self.is_sparse else self.lowest
        self.high = np.clip(self.total - (self.low.sum() - self.low), self.lowest, self.highest)
        self.window_low = self.low
        self.window_high = self.high
        self._lay_out(n, 64, np.dtype((np.float64, (n,))))

    def _check(self) -> None:
        low, high, total = self.lowest, self.highest, self.total
        if (low > high).any():
            raise ValueError(f"low is above high for weight {np.argmax(low > high)}")
        if self.is_sparse and (low.min() < 0 or total <= 0):
            raise ValueError("with most, low must be at least 0 and total above 0")
        if not self._workable_counts().size:
            which = (
                f"any {self.most} weights, or of any fewer," if self.is_sparse else "the weights"
            )
            raise ValueError(f"low and high must let the sum of {which} be the total, {total:g}")

    def _workable_counts(self) -> Any:
        """The numbers k for which any k of the weights can make up the total."""
        slack = _ROUNDING * self.scale
        floors = np.sort(self.lowest)[::-1].cumsum()
        ceilings = np.sort(self.highest).cumsum()
        counts = 1 + np.flatnonzero(
            (floors <= self.total + slack) & (ceilings >= self.total - slack)
        )
        return counts[counts <= self.most if self.is_sparse else counts == self.most]

    def __repr__(self) -> str:
        settings = [
            f", total={self.total:.12g}" * (self.total != 1),
            f", low={describe(self.lowest)}" * bool(self.lowest.any()),
            f", high={describe(self.highest)}" * bool(np.isfinite(self.highest).any()),
            f", most={self.most}" * self.is_sparse,
        ]
        return f"Shares({self.length}{''.join(settings)})"

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return self.lowest, self.highest

    @property
    def intervals(self) -> Intervals:
        return Intervals(self.lowest, self.high, hides_zeros=True)

    @property
    def neighbour_count(self) -> int:
        return max(self.most * self.length // 2, 1)

    def new_measure(self) -> Measure:
        return _MovedWeight(self)

    @property
    def is_coded(self) -> bool:
        return True

    @property
    def point_count(self) -> float:
        """It is finite where the bounds leave the chosen weights no freedom."""
        n = self.length
        low = self.lowest
        high = self.high
        slack = _ROUNDING * self.scale
        if not self.is_sparse:
            room = min(self.total - low.sum(), high.sum() - self.total)
            return 1.0 if room <= slack or np.count_nonzero(low < high) < 2 else math.inf
        if self.most > 1 and (np.ptp(low) or np.ptp(high)):
            return math.inf
        counts = self._workable_counts()
        room = np.minimum(self.total - counts * low[0], counts * high[0] - self.total)
        if (room > slack).any() or np.minimum(counts, n - counts).max() > 32:
            return math.inf
        return float(sum(math.comb(n, count) for count in counts.tolist()))

    @compiled
    def repair(self, weights: Floats) -> None:
        """Make any numbers a point of the space."""
        total, count, is_inside = 0.0, 0, True
        for i in range(len(weights)):
            weights[i] = weight = weights[i] if self.low[i] < weights[i] < 1e200 else self.low[i]
            total = total + weight
            count = count + (weight != 0)
            is_inside &= weight == self.low[i] or self.lowest[i] <= weight <= self.high[i]
        if not (is_inside and count <= self.most and self._is_total(total)):
            self._rescale(weights)

    @compiled(inline=True)
    def _is_total(self, total: float) -> bool:
        return abs(total - self.total) <= _ROUNDING * self.scale

    @compiled(allocates=True)
    def _choose_held(self, weights: Floats, held: Any) -> None:
        """Hold the largest weights, and as many others as it takes to have room for the total."""
        floor, ceiling, count = 0.0, 0.0, 0
        positive = np.flatnonzero(weights)  # most are usually zero, and need no sorting
        ranked = positive[np.argsort(-weights[positive])]
        for i in np.concatenate((ranked, np.flatnonzero(weights == 0))):
            is_wanted = weights[i] > self.lowest[i] / 2
            is_needed = ceiling < self.total and not self._is_total(ceiling)
            fits = floor + self.lowest[i] < self.total or self._is_total(floor + self.lowest[i])
            held[i] = (is_wanted or is_needed) and fits and count < self.most
            if held[i]:
                floor = floor + self.lowest[i]
                ceiling = ceiling + self.high[i]
                count = count + 1

    @compiled(allocates=True)
    def _rescale(self, weights: Floats) -> None:
        """Share out the total in proportion to each weight's excess over its low. What a weight
        cannot take goes to the others, and at last to those that had no excess."""
        low = self.lowest
        high = self.high
        n = len(weights)
        is_open = np.ones(n, np.bool_)
        excess = np.zeros(n)
        left = self.total
        if self.is_sparse:
            self._choose_held(weights, is_open)
        for i in range(n):
            excess[i] = max(weights[i] - low[i], 0.0) * is_open[i]
            weights[i] = low[i] * is_open[i]
            left -= weights[i]
        while left > _ROUNDING * self.scale:
            whole_excess = 0.0
            for i in range(n):
                whole_excess += excess[i]
            if whole_excess == 0:
                for i in range(n):
                    excess[i] = (high[i] - low[i]) * is_open[i]
                    whole_excess += excess[i]
            offered = left
            for i in range(n):
                weight = low[i] + excess[i] / whole_excess * offered
                if excess[i] and weight >= high[i] - _ROUNDING * self.scale / n:
                    weights[i] = high[i]
                    excess[i] = 0.0
                    is_open[i] = False
                    left -= high[i] - low[i]
            if left == offered:  # none has reached its high
                for i in range(n):
                    weights[i] += excess[i] / whole_excess * offered if excess[i] else 0.0
                return

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        """Exponential draws are uniform on the simplex once they are rescaled. With `most`, the
        number of weights to draw is itself uniform."""
        genes = self.genes(genome)
        wanted = 1 + rng.below(self.most) if self.is_sparse else self.most
        for i in range(len(genes)):
            genes[i] = 0.0
            if rng.below(len(genes) - i) < wanted:
                genes[i] = self.lowest[i] + self.scale * rng.exponential()
                wanted = wanted - 1
        self.repair(genes)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        genes = self.genes(genome)
        weights = array_at(flat, self.length, np.float64)
        for i in range(len(genes)):
            weights[i] = genes[i]
        self.repair(weights)

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        genes = self.genes(genome)
        weights = array_at(flat, self.length, np.float64)
        for i in range(len(genes)):
            genes[i] = weights[i]
        self.repair(genes)
        found = INSIDE
        for i in range(len(genes)):
            if not abs(genes[i] - weights[i]) <= _LENIENCE * self.scale:
                found = max(found, CLIPPED if math.isfinite(weights[i]) else INVALID)
        return found

    @compiled(allocates=True)
    def key(self, genome: Words) -> Word:
        weights = np.empty(self.length, np.uint64)
        self.unpack(genome, address_of(weights))
        return self._hash_words(weights)

    @compiled
    def transfer(self, genome: Words, sigma: float, rng: Rng) -> None:
        """Move about `sigma` times an even share from one weight to another.

        Half the time the other is one of those at their low. If it then needs a place among the
        `most`, it takes the place and the whole weight of the first.
        """
        genes = self.genes(genome)
        held = 0
        self.repair(genes)
        for i in range(len(genes)):
            held += genes[i] > self.low[i]
        if held == 0 or len(genes) == 1:
            return
        source = self._pick(genes, True, held, -1, rng)
        amount = sigma * abs(rng.normal()) * self.scale / held
        if self.is_sparse and rng.uniform() < _EMPTYING:
            amount = math.inf
        if held == 1 or (held < len(genes) and rng.below(2)):
            target = self._pick(genes, False, len(genes) - held, -1, rng)
            amount = (
                math.inf if held == self.most else max(amount, self.lowest[target] - genes[target])
            )
        else:
            target = self._pick(genes, True, held - 1, source, rng)
        amount = min(amount, genes[source] - self.low[source], self.high[target] - genes[target])
        genes[source], genes[target] = genes[source] - amount, genes[target] + amount
        self.repair(genes)

    @compiled
    def _pick(self, genes: Floats, is_held: bool, count: int, skipped: int, rng: Rng) -> int:
        """One of the `count` weights that are above their low, or else at it."""
        rank = rng.below(count)
        for i in range(len(genes)):
            rank -= (genes[i] > self.low[i]) == is_held and i != skipped
            if rank < 0:
                return i
        return 0


class _MovedWeight(Measure):
    """The share of the total that must be moved to turn one set of weights into the other."""

    space: Shares
    weights: FloatRows

    def __init__(self, space: Shares) -> None:
        super().__init__(space)
        self.space = space
        self.weights = np.zeros((2, space.length))

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x = self.weights[0]
        y = self.weights[1]
        low = self.space.low
        self.space.unpack(a, address_of(x))
        self.space.unpack(b, address_of(y))
        moved = movable = 0.0
        for i in range(len(x)):
            moved = moved + abs(x[i] - y[i])
            movable = movable + (x[i] - low[i]) + (y[i] - low[i])
        return moved and moved / movable
