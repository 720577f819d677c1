"""The optima that descents have reached, so that later ones look elsewhere."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Struct, compiled
from heritable.pool import COST, VIOLATION
from heritable.strategies.numeric.genes import Genes, boxes_of

_MOST_KEPT, _MOST_WORDS = 500, 2**15  # of optima, and as many of starts
_SAME = 1e-3  # the distance within which two ends are one optimum, in windows
_BOWL_ERROR = 0.25  # how far a slope may be from a quadratic bowl's, as a fraction
_NEARLY_BEST = 0.02  # the lag that halves an optimum's quality, as a share of `hill`
_TIED = 1e-6  # and the lag within which it ties with the champion
_PATIENCE = 5  # descents without a new tie, for each tie so far
_SETTLED = 1e-7  # a lag or a gain so small a share of `hill` is not worth polishing
_DRAWS = 10  # for one start
_HILLS = 15  # the latest that were measured
_BETWEEN = 0.1  # the share of starts that lie between two optima
_CROSSED = 0.5  # of the others, the share bred from optima, once several are nearly best
_JITTER = 0.01  # of such a start, in the units of the genes


class Basins(Struct):
    """Holds feasible points only. When it is full, the worst optimum and the oldest start go."""

    genes: Genes
    champion: int
    optima: FloatRows  # positions; the first `count` are in use
    costs: Floats
    count: int
    starts: FloatRows  # a ring
    started: int
    hills: Floats  # a ring: how far a point between two optima lay above the worse of them
    measured: int
    hill: float  # a low one, as high ones may be a penalty's walls; 0 if most were no hills
    idle: int  # descents since one found a new tie

    # These describe the descent under way.
    first_cost: float  # NaN until its first gradient at a feasible point
    last_cost: float  # at its last gradient
    bowl: int  # the optimum whose bowl its last gradient fitted, or -1
    is_repeat: bool  # whether it was found to head for a known optimum
    is_settled: bool  # whether it has come as near to an optimum as an alternative needs
    foot: float  # if it began between two optima, the cost of the worse; otherwise NaN

    def __init__(self, genes: Genes, champion: int) -> None:
        self.genes = genes
        self.champion = champion
        capacity = max(min(_MOST_KEPT, _MOST_WORDS // genes.count), 2)
        self.optima, self.starts = np.zeros((2, capacity, genes.count))
        self.costs = np.zeros(capacity)
        self.hills = np.zeros(_HILLS)
        self.foot = math.nan
        # With other integers or choices, the same reals may lie in another basin.
        self.can_compare = len(genes.reals) == genes.count and bool(boxes_of(genes.pool.space))

    def forget(self) -> None:
        self.count = self.started = self.measured = self.idle = 0
        self.hill = 0.0
        self.foot = math.nan

    def begin_descent(self) -> None:
        self.first_cost = self.last_cost = math.nan
        self.bowl = -1
        self.is_repeat = self.is_settled = False

    @compiled
    def note_gradient(self, row: int, gradient: Floats, scales: Floats) -> None:
        """Find out whether a descent, now at `row`, has settled, or repeats an earlier one.

        In a quadratic bowl, the tangent falls twice as far as the cost on the way to the bottom.
        Two gradients in a row that fit the nearest optimum in this way are taken to lead there.
        """
        pool = self.genes.pool
        if pool.scores[row, VIOLATION] > 0:
            return
        position = self.genes.position(row)
        cost = pool.cost(row)
        if math.isnan(self.first_cost):
            self.first_cost = cost
        lag = cost - pool.cost(self.champion)
        gain = self.last_cost - cost
        self.last_cost = cost
        self.is_settled = gain > 0 and 0 < min(lag, gain) < _SETTLED * self.hill
        nearest = self._nearest(position)
        previous = self.bowl
        self.bowl = -1
        if nearest >= 0 and cost > self.costs[nearest]:
            expected = 2 * (cost - self.costs[nearest])
            fall = self._fall(position, self.optima[nearest], gradient, scales)
            if abs(fall - expected) < _BOWL_ERROR * expected:
                self.bowl = nearest
                self.is_repeat = nearest == previous

    @compiled
    def _fall(self, start: Floats, end: Floats, gradient: Floats, scales: Floats) -> float:
        """How far the tangent at `start` falls on the way to `end`."""
        reals = self.genes.reals
        fall = 0.0
        for k in range(len(reals)):
            i = reals[k]
            fall += gradient[k] * (start[i] - end[i]) / scales[i]
        return fall

    @compiled
    def _nearest(self, position: Floats) -> int:
        """The nearest optimum, or -1 if there is none."""
        optima = self.optima
        nearest = -1
        least = math.inf
        for j in range(self.count):
            squares = 0.0
            for i in range(len(position)):
                squares += (optima[j, i] - position[i]) ** 2
            if squares < least:
                nearest = j
                least = squares
        return nearest

    def note_end(self, row: int, scales: Floats) -> float:
        """Keep a descent's end. Returns its novelty: 1 for a new optimum as good as the best."""
        self._note_hill()
        self.idle += 1
        cost = float(self.genes.pool.scores[row, COST])
        if self.is_repeat or not self.can_compare or not math.isfinite(self.first_cost + cost):
            return 0.0
        position = self.genes.positions()[row].copy()
        place = self._nearest(position)
        is_new = place < 0 or np.linalg.norm((self.optima[place] - position) / scales) > _SAME
        if is_new:
            place = self._make_room()
        if not cost < self.costs[place]:
            return 0.0
        self.optima[place] = position
        self.costs[place] = cost
        if not is_new:
            return 0.0
        if self._lags()[place] < _TIED:
            self.idle = 0
        return float(self._qualities()[place])

    @property
    def promise(self) -> float:
        """From 0 to 1: near 1 while descents go on finding optima that tie with the champion.

        The champion is then likely to be a global optimum, so that only alternatives are left.
        """
        ties = np.count_nonzero(self._lags() < _TIED) - 1
        return math.exp(-self.idle / (_PATIENCE * ties)) if ties > 0 else 0.0

    def _note_hill(self) -> None:
        height = self.first_cost - self.foot
        self.foot = math.nan
        if math.isfinite(height):
            self.hills[self.measured % _HILLS] = height
            self.measured += 1
            hills = self.hills[: self.measured]
            self.hill = hills[hills > 0].min() if np.median(hills) > 0 else 0.0

    def _make_room(self) -> int:
        """A vacant place, or else that of the worst optimum."""
        if self.count < len(self.costs):
            self.costs[self.count] = math.inf
            self.count += 1
        return int(self.costs[: self.count].argmax())

    def _lags(self) -> Floats:
        """How far each optimum is behind the champion, in hills.

        Ends with no hills between them are only where descents stalled in one valley, and count
        for nothing: the hill-valley test (Ursem, 1999).
        """
        if not 0 < self.hill < math.inf:
            return np.full(self.count, math.inf)
        best = self.genes.pool.scores[self.champion, COST]
        return np.asarray((self.costs[: self.count] - best) / self.hill)

    def _qualities(self) -> Floats:
        """For each optimum, 1 if it is as good as the champion, and less the further it lags."""
        return 1 / (1 + (self._lags() / _NEARLY_BEST) ** 2)

    def choose_start(self, rng: np.random.Generator) -> Floats:
        """Of a few draws, the furthest from every known optimum and earlier start."""
        qualities = self._qualities()
        has_parents = np.count_nonzero(qualities > 0.5) > 1
        if self.count > 1 and (not self.measured or rng.random() < _BETWEEN):
            draws = self._between(rng)
        elif has_parents and rng.random() < _CROSSED:
            draws = self._crossed(qualities, rng)
        else:
            draws = self._random(rng)
        start: Floats = draws[self._most_remote(draws)]
        self.starts[self.started % len(self.starts)] = start
        self.started += 1
        return start

    @compiled
    def _most_remote(self, draws: FloatRows) -> int:
        starts = min(self.started, len(self.starts))
        furthest = 0
        widest = 0.0
        for d in range(len(draws)):
            from_optima = _squared_gap(draws[d], self.optima, self.count)
            gap = min(from_optima, _squared_gap(draws[d], self.starts, starts))
            if gap > widest:
                furthest = d
                widest = gap
        return furthest

    def _random(self, rng: np.random.Generator) -> FloatRows:
        genes = self.genes
        draws = genes.corner + rng.random((_DRAWS, genes.count))
        # Within huge bounds, nearly all random points are far from any value that was meant.
        if rng.random() < 0.5:
            draws *= np.minimum(genes.scales_at(np.zeros(genes.count)), 1)
        return draws

    def _between(self, rng: np.random.Generator) -> FloatRows:
        """Points on the way from the best optimum to another. The start's cost measures a hill."""
        order = self.costs[: self.count].argsort(kind="stable")
        other = rng.choice(order[1:])
        self.foot = self.costs[other]
        way = self.optima[other] - self.optima[order[0]]
        return np.asarray(self.optima[order[0]] + rng.uniform(0.25, 0.75, (_DRAWS, 1)) * way)

    def _crossed(self, qualities: Floats, rng: np.random.Generator) -> FloatRows:
        """Uniform crossovers of good optima, which reach basins too small for random starts."""
        genes = self.genes
        chosen = rng.choice(self.count, _DRAWS + 1, p=qualities / qualities.sum())
        parent = self.optima[chosen[0]]
        mates = self.optima[chosen[1:]]
        draws = np.where(rng.random(mates.shape) < 0.5, parent, mates)
        draws += _JITTER * genes.scales_at(parent) * rng.normal(size=draws.shape)
        return draws.clip(genes.floor, genes.ceiling)


@compiled
def _squared_gap(position: Floats, others: FloatRows, count: int) -> float:
    """To the nearest of `count` others. The box wraps around, or corners would seem remote."""
    least = math.inf
    for j in range(count):
        squares = 0.0
        for i in range(len(position)):
            offset = others[j, i] - position[i]
            squares += (offset - np.rint(offset)) ** 2
        least = min(least, squares)
    return least
