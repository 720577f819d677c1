"""Choosing a front under noise, and measuring it afresh.

The points that no single score dominates are the luckiest, so their scores promise too much. A race
halves the field by the means of new scores. Its last round chooses nothing, and alone is reported.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from heritable.engine.rechecks.record import MeasuredFront, Point, Score
from heritable.engine.rechecks.watch import NEVER, Routine, Watch
from heritable.native import FloatRows, Floats, Ints, WordRows, Words
from heritable.pool import COST, OBJECTIVES, VIOLATION
from heritable.results.compromise import shortfalls
from heritable.spaces import Box, Space
from heritable.spaces.normal_form import is_continuous
from heritable.strategies.base import Task

_SHARE = 0.2  # of the evaluations since the last race
_FIRST_END = 200  # of a race, if there is no budget. Then one ends each time the run has doubled
_LEAST_GROWTH = 1.5  # of the run, for a race that is to replace the last one
_ROUNDS = (1 / 5, 1 / 4, 1)  # each one's share of the evaluations that the race has left
_FEWEST_SAMPLES = 2  # that give a standard error
_FEWEST_ROWS = 8
_FEWEST_ENTRANTS = 16  # that a first round must try; a shorter race has only its last round
_ERROR_PER_GAP = 0.5  # the standard error that is wanted, as a share of the gap between rows
_NEIGHBOURS = 8  # in a blend
_REFERENCE = 1.1  # of the hypervolume, in shares of each objective's range
_RAYS = 512


@dataclass
class Entrant:
    """A point in a race."""

    point: Point
    stored: Floats  # the row of scores that it came with, which may owe much to luck
    ticket: int
    fresh: list[Floats] = field(default_factory=list)

    @property
    def usable(self) -> FloatRows:
        rows = np.array(self.fresh).reshape(-1, len(self.stored))
        return rows[rows[:, COST] < math.inf]

    @property
    def scores(self) -> Floats:
        """The mean costs, and the median violation. A point that mostly fails has none."""
        usable = self.usable
        if not self.fresh:
            return self.stored
        if 2 * len(usable) < len(self.fresh):
            return np.full(len(self.stored), math.inf)
        means: Floats = usable.mean(axis=0)
        means[VIOLATION] = np.quantile(usable[:, VIOLATION], 0.5, method="higher")
        return means


@dataclass
class FrontRaces(Routine):
    """Holds a race at the end of the budget, or else each time the run has doubled."""

    end: int  # of the next race, in evaluations
    last_end: int = 0
    entrants: list[Entrant] = field(default_factory=list)
    rounds: int = 0  # that have begun in this race
    unsent: list[int] = field(default_factory=list)  # tickets
    unheard: int = 0
    size: int = 0  # of the last round's field
    front: MeasuredFront | None = None

    is_noisy = True

    @classmethod
    def within(cls, budget: int | None) -> "FrontRaces":
        return cls(budget or _FIRST_END)

    # When to race

    def begin_stage(self, watch: Watch, task: Task) -> None:
        self._schedule(watch)

    def expect_end(self, watch: Watch, end: int) -> None:
        if not self.entrants and end >= _LEAST_GROWTH * self.last_end:
            self.end = end
            self._schedule(watch)

    def forget(self, watch: Watch) -> None:
        self.front = None
        self.last_end = _spent(watch)
        if self.end <= self.last_end:
            self.end = self.last_end + _FIRST_END
        self._close(watch)

    def _wait(self, watch: Watch) -> int:
        """The evaluations before the next race. The clock also counts what guards turn away."""
        return self.end - int(_SHARE * (self.end - self.last_end)) - _spent(watch)

    def _schedule(self, watch: Watch) -> None:
        if not self.entrants:
            watch.due = watch.deadline = watch.clock + self._wait(watch)

    def _close(self, watch: Watch) -> None:
        for entrant in self.entrants:
            watch.record.close(entrant.ticket)
        self.entrants = []
        self.unsent = []
        self.rounds = 0
        self._schedule(watch)

    # Sending

    def attend(self, watch: Watch) -> int:
        if not self.entrants and self._wait(watch) > 0:
            self._schedule(watch)
            return 0
        if not self.entrants:
            self._enter(watch)
        if not self.unsent:
            self._begin_round(watch)
        if not self.unsent:
            self._finish(watch)
            return 0
        tickets = self.unsent[: max(watch.wanted, 1)]
        del self.unsent[: len(tickets)]
        # No round waits for the last scores of another, as candidates would use up its budget.
        watch.due = watch.lost_at() if self.is_measuring and not self.unsent else 0
        return watch.send(tickets)

    def _enter(self, watch: Watch) -> None:
        """The last front, the points that no score dominates, the members, and blends of them."""
        pool = watch.pool
        members = np.zeros(pool.row_count, np.int64)
        members = members[: watch.strategy.members(members)]
        groups = [(self.front.genomes, self.front.scores)] if self.front else []
        groups.append(watch.ledger.archive.front())
        groups.append((pool.words[members, : pool.space.width], pool.scores[members]))
        genomes, scores = map(np.vstack, zip(*groups, strict=True))
        _, firsts = np.unique(genomes, axis=0, return_index=True)
        firsts = np.sort(firsts[np.isfinite(scores[firsts]).all(axis=1)])
        rows = firsts[best_for_a_front(scores[firsts], len(firsts))]
        genomes, scores = genomes[rows], scores[rows]
        field_size = int(_ROUNDS[0] * (self.end - _spent(watch)))
        blends = _blends(pool.space, genomes, scores, field_size // 2)
        if field_size < _FEWEST_ENTRANTS:
            self.rounds = len(_ROUNDS) - 1
            self.size = field_size = _FEWEST_ENTRANTS
            blends = []
        kept = field_size - len(blends)
        pairs = [*zip(genomes[:kept], scores[:kept], strict=True), *blends]
        for genome, stored in pairs:
            point = Point(genome, Score.of(stored))
            self.entrants.append(Entrant(point, stored, watch.record.open(point)))
        watch.deadline = NEVER

    def _begin_round(self, watch: Watch) -> None:
        left = self.end - _spent(watch)
        if self.rounds == len(_ROUNDS) or not self.entrants or left <= 0:
            return
        calls = max(int(_ROUNDS[self.rounds] * left), 1)
        self.rounds += 1
        if self.rounds == 2:
            self.size = _rows_worth_measuring(self.entrants, left - calls)
            self._keep(watch, min(2 * self.size, calls))
        elif self.is_measuring:
            self._keep(watch, min(self.size, max(calls // _FEWEST_SAMPLES, 1)))
            for entrant in self.entrants:
                entrant.fresh = []
        tickets = [entrant.ticket for entrant in self.entrants]
        self.unsent = np.resize(tickets, calls).tolist()
        self.unheard = calls

    def _keep(self, watch: Watch, count: int) -> None:
        """They get new tickets, so that a late score of one round is not counted in the next."""
        scores = np.array([entrant.scores for entrant in self.entrants])
        for entrant in self.entrants:
            watch.record.close(entrant.ticket)
        self.entrants = [self.entrants[place] for place in best_for_a_front(scores, count)]
        for entrant in self.entrants:
            entrant.ticket = watch.record.open(entrant.point)

    # Hearing

    @property
    def is_measuring(self) -> bool:
        return self.rounds == len(_ROUNDS)

    def hear_row(self, watch: Watch, ticket: int, scores: Floats) -> None:
        for entrant in self.entrants:
            if entrant.ticket == ticket:
                entrant.fresh.append(scores.copy())
        self.unheard -= 1
        if not self.unheard and self.is_measuring:
            self._finish(watch)

    def _finish(self, watch: Watch) -> None:
        self.front = self.measured_front()
        self.last_end = _spent(watch)
        self.end = max(2 * self.last_end, self.last_end + _FIRST_END)
        self._close(watch)

    def measured_front(self) -> MeasuredFront | None:
        """The run may end at any moment, so a last round counts once it has been round twice."""
        heard = sum(len(entrant.fresh) for entrant in self.entrants)
        if not (self.is_measuring and heard >= _FEWEST_SAMPLES * len(self.entrants)):
            return self.front
        return _front_of(self.entrants) or self.front


def _spent(watch: Watch) -> int:
    ledger = watch.ledger
    return ledger.nfev + ledger.waiting + ledger.away


def _front_of(entrants: list[Entrant]) -> MeasuredFront | None:
    """Those of the least violating whose means no other's dominate, by rising first cost."""
    entrants = [one for one in entrants if one.fresh and np.isfinite(one.scores).all()]
    if not entrants:
        return None
    scores = np.array([entrant.scores for entrant in entrants])
    rows = np.flatnonzero(scores[:, VIOLATION] == scores[:, VIOLATION].min())
    import moocore  # which takes long to import

    rows = rows[moocore.is_nondominated(scores[rows, OBJECTIVES:])]
    rows = rows[np.argsort(scores[rows, COST], kind="stable")]
    samples = [entrants[row].usable[:, OBJECTIVES:] for row in rows]
    return MeasuredFront(
        genomes=np.array([entrants[row].point.genome for row in rows]),
        scores=scores[rows],
        errors=np.array([_standard_errors(own) for own in samples]),
        samples=min(map(len, samples)),
    )


def _standard_errors(samples: FloatRows) -> Floats:
    if len(samples) < _FEWEST_SAMPLES:
        return np.full(samples.shape[1], math.nan)
    errors: Floats = samples.std(axis=0, ddof=1) / math.sqrt(len(samples))
    return errors


def _rows_worth_measuring(entrants: list[Entrant], calls: int) -> int:
    """So many that the error of each is in proportion to the gaps between them.

    With n rows those are deviation * sqrt(n / calls), and n ** (-1 / (objectives - 1)).
    """
    most = max(calls // _FEWEST_SAMPLES, 1)
    heard = [one for one in entrants if one.fresh and np.isfinite(one.scores).all()]
    if not heard:
        return most
    stored = np.array([one.stored[OBJECTIVES:] for one in heard])
    fresh = np.array([one.scores[OBJECTIVES:] for one in heard])
    spans = np.ptp(fresh, axis=0)
    deviation = (np.median(abs(fresh - stored), axis=0) / np.where(spans > 0, spans, 1)).max()
    if not deviation:
        return most
    dimensions = len(spans) - 1  # of the front. Luck has room in each, so they share the error
    exponent = 1 / 2 + 1 / dimensions
    count = (_ERROR_PER_GAP / dimensions * math.sqrt(calls) / deviation) ** (1 / exponent)
    return int(min(max(count, _FEWEST_ROWS), most))


def best_for_a_front(scores: FloatRows, count: int) -> Ints:
    """So many rows, each adding the most hypervolume to those before it; then the infeasible.

    The volume is a mean over rays from the reference point (Zhang and Golovin, 2020), which is
    cheap for any number of objectives. When no row adds any, the rest begin another front.
    """
    are_fit = (scores[:, VIOLATION] == 0) & np.isfinite(scores).all(axis=1)
    rows, others = np.flatnonzero(are_fit), np.flatnonzero(~are_fit)
    order: list[int] = []
    if len(rows):
        costs = scores[rows, OBJECTIVES:]
        rays = abs(np.random.default_rng(0).normal(size=(_RAYS, costs.shape[1])))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        room = (_REFERENCE - shortfalls(costs)).clip(0)
        volumes = (room[:, None] / rays).min(axis=2) ** costs.shape[1]
        covered = np.zeros(_RAYS)
        while len(rows) and len(order) < count:
            gains = (volumes - covered).clip(0).sum(axis=1)
            if covered.any() and not gains.any():
                covered[:] = 0
                continue
            place = int(gains.argmax())
            order.append(rows[place])
            covered = np.maximum(covered, volumes[place])
            rows, volumes = np.delete(rows, place), np.delete(volumes, place, axis=0)
    order += others[np.argsort(scores[others, VIOLATION], kind="stable")].tolist()
    return np.array(order[:count], np.int64)


def _blends(
    space: Space, genomes: WordRows, scores: FloatRows, count: int
) -> list[tuple[Words, Floats]]:
    """For each of the first rows, the mean of its neighbours on the front, and its own scores.

    Noise hides how far each has strayed from the true front, but they stray in all directions.
    """
    if not isinstance(space, Box) or space.whole or len(genomes) < 2 * _NEIGHBOURS:
        return []
    places = shortfalls(scores[:, OBJECTIVES:])
    genes = genomes.view(np.float64)
    blends = {}
    for row in range(min(count, len(genomes))):
        nearest = np.argsort(((places - places[row]) ** 2).sum(axis=1))[:_NEIGHBOURS]
        mean = genes[np.sort(nearest)].mean(axis=0).clip(space.low, space.high)
        blend = np.where(is_continuous(space), mean, genes[row]).view(np.uint64)
        blends[blend.tobytes()] = blend, scores[row]
    return list(blends.values())
