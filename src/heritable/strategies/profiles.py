"""Finding out whether the order of integers means anything, before searching them."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from heritable.native import FloatRows, Ints, compiled, python
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.rng import Rng
from heritable.spaces.box import Box
from heritable.strategies.base import Strategy, Streaming, Task
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Host, Individuals

PROBES = 60
_VALUES = 5  # of a profile, if its variable has so many
_ORDERED_SHARE = 0.85  # of the profiles; by chance, 13% of five values form a valley, 67% of three
_UNDECIDED, _NUMBERS, _LABELS = -1, 0, 1
_SEARCH, _FILLER = -2, -1  # tickets, besides the numbers of the initial points and the probes


def is_valley(profile: FloatRows) -> bool:
    """Whether scores, as rows of violation and cost, fall and then rise by several steps."""
    ranks = np.unique(profile, axis=0, return_inverse=True)[1].ravel()
    slopes = np.sign(np.diff(ranks))
    return bool(ranks.max() >= 2 and (np.diff(slopes[slopes != 0]) >= 0).all())


class OrderTest(Streaming):
    """Scores a few variables across their range, one at a time, and then runs one of two searches.

    Quantities nearly always give a profile with a single valley, and labels seldom do.
    """

    pool: Pool
    rng: Rng
    searches: list[Strategy]
    chosen: int
    points: InitialPoints  # the task's initial points, and then the probes
    profiles: FloatRows  # the violation and cost of each of them
    heard: int
    waited: int
    best: int
    ticket: int  # a column
    passed: Batch  # lists the candidates that are told to the search

    def __init__(self, task: Task, box: Box, numbers: Strategy, labels: Strategy) -> None:
        self.pool = task.pool
        self.rng = task.rng(200)
        self.largest_batch = task.batch_size or 1
        self.searches = [numbers, labels]
        self.chosen = _UNDECIDED
        self.rates = numbers.rates | labels.rates
        draws = np.random.default_rng(self.rng.key)
        probes = []
        self.lengths: list[int] = []  # of the profiles
        for gene in draws.permutation(np.flatnonzero(box.high - box.low >= 2)):
            if sum(self.lengths) + _VALUES > PROBES:
                break
            values = np.unique(np.linspace(box.low[gene], box.high[gene], _VALUES).round())
            # From one base, all items might prefer the same labels, such as the emptiest teams.
            base = box.low + np.floor(draws.random(box.length) * (box.high - box.low + 1))
            probes.append(np.where(np.arange(len(base)) == gene, values[:, None], base))
            self.lengths.append(len(values))
        points = np.vstack([task.initial[:, : box.width], np.vstack(probes).view(np.uint64)])
        self.points = InitialPoints(replace(task, initial=points))
        self.profiles = np.full((len(points), 2), math.inf)
        self.best = int(self.pool.claim_rows(1)[0])
        self.ticket = self.pool.claim_columns(1)
        self.passed = Batch(self.pool, self.largest_batch)

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, points = self.pool, self.points
        if self.chosen == _UNDECIDED and self.waited > len(points.points) + 10 * self.largest_batch:
            self._choose()  # some scores must be lost
        if self.chosen != _UNDECIDED:
            self.searches[self.chosen].ask(batch)
            for i in range(batch.count):
                pool.floats(batch.rows[i])[self.ticket] = _SEARCH - self.chosen
            return
        batch.count = self.largest_batch
        for i in range(batch.count):
            row, ticket = batch.rows[i], points.sent
            if not points.write(row):
                pool.space.sample(pool.genome(row), self.rng)
                ticket = _FILLER
                self.waited = self.waited + 1
            pool.floats(row)[self.ticket] = ticket

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, passed = self.pool, self.passed
        passed.count = 0
        for i in range(batch.count):
            row = batch.rows[i]
            ticket = int(pool.floats(row)[self.ticket])
            if ticket <= _SEARCH:
                passed.rows[passed.count] = row
                passed.count = passed.count + 1
            elif pool.better(row, self.best):
                pool.copy(row, self.best)
            if ticket >= 0:
                self.profiles[ticket, VIOLATION] = pool.scores[row, VIOLATION]
                self.profiles[ticket, COST] = pool.cost(row)
                self.heard = self.heard + 1
        if passed.count:
            self.searches[self.chosen].tell(passed)
        elif self.chosen == _UNDECIDED and self.heard >= len(self.profiles):
            self._choose()
        self.count_told(batch.count)

    @python
    def _choose(self) -> None:
        profiles = np.split(self.profiles[-sum(self.lengths) :], np.cumsum(self.lengths[:-1]))
        valleys = [is_valley(profile) for profile in profiles if (profile != profile[0]).any()]
        self.chosen = _NUMBERS if valleys and np.mean(valleys) >= _ORDERED_SHARE else _LABELS

    @compiled
    def forget_scores(self) -> None:
        self.pool.scores[self.best, VIOLATION] = self.pool.scores[self.best, COST] = math.inf
        if self.chosen == _UNDECIDED:
            self.points.start_over(NO_ROW)
            self.heard = self.waited = 0
        else:
            self.searches[self.chosen].forget_scores()

    @compiled
    def members(self, rows: Ints) -> int:
        count = 0 if self.chosen == _UNDECIDED else self.searches[self.chosen].members(rows)
        if count == 0 and self.pool.scores[self.best, VIOLATION] < math.inf:
            rows[0] = self.best
            count = 1
        return count

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        """Another island may have chosen the other search, whose rate genes mean nothing here."""
        ticket = migrants.words.view(np.float64)[0, self.ticket]
        if self.chosen != _UNDECIDED and ticket == _SEARCH - self.chosen:
            cast(Host, self.searches[self.chosen]).welcome(migrants, batch)
