"""Finding out whether the order of integers means anything, before searching them."""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np

from heritable.native import FloatRows, Ints, compiled
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.box import Box
from heritable.strategies.base import Algorithm, CompiledStrategy, Streaming, Task
from heritable.strategies.discrete.relabellings import as_labels
from heritable.strategies.initial import NO_ROW, InitialPoints

PROBES = 60
_VALUES = 5  # of a profile, if its variable has so many
_ORDERED_SHARE = 0.85  # of the profiles; by chance, 13% of five values form a valley, 67% of three
_FILLER = -1  # in place of a point's number, for a random one that keeps a worker busy
_PATIENCE = 10  # batches of fillers, beyond which the missing scores are taken to be lost


def is_valley(profile: FloatRows) -> bool:
    """Whether scores, as rows of violation and cost, fall and then rise by several steps."""
    ranks = np.unique(profile, axis=0, return_inverse=True)[1].ravel()
    slopes = np.sign(np.diff(ranks))
    return bool(ranks.max() >= 2 and (np.diff(slopes[slopes != 0]) >= 0).all())


class Profiles(Algorithm):
    """Scores a few variables across their range, one at a time.

    Quantities nearly always give a profile with a single valley, and labels seldom do.
    """

    def start(self, task: Task) -> CompiledStrategy:
        return _Profiling(task, cast(Box, cast(Part, as_labels(task.space.parts)).space))


def _profiles(box: Box, rng: np.random.Generator) -> list[FloatRows]:
    profiles: list[FloatRows] = []
    for gene in rng.permutation(np.flatnonzero(box.high - box.low >= 2)):
        if sum(map(len, profiles)) + _VALUES > PROBES:
            break
        values = np.unique(np.linspace(box.low[gene], box.high[gene], _VALUES).round())
        # From one base, all items might prefer the same labels, such as the emptiest teams.
        base = box.low + np.floor(rng.random(box.length) * (box.high - box.low + 1))
        profiles.append(np.where(np.arange(len(base)) == gene, values[:, None], base))
    return profiles


class _Profiling(Streaming):
    pool: Pool
    rng: Rng
    points: InitialPoints  # the task's initial points, and then the probes
    scores: FloatRows  # the violation and cost of each of them
    heard: int
    fillers: int
    best: int  # a row
    number_column: int

    def __init__(self, task: Task, box: Box) -> None:
        self.pool = task.pool
        self.rng = task.rng(200)
        self.largest_batch = task.batch_size or 1
        self.rates = {}
        profiles = _profiles(box, np.random.default_rng(self.rng.key))
        self._lengths = [len(profile) for profile in profiles]
        points = np.vstack([task.initial[:, : box.width], np.vstack(profiles).view(np.uint64)])
        self.points = InitialPoints(replace(task, initial=points))
        self.scores = np.full((len(points), 2), math.inf)
        self.best = int(self.pool.claim_rows(1)[0])
        self.number_column = self.pool.claim_columns(1)

    @compiled
    def ask(self, batch: Batch) -> None:
        pool = self.pool
        batch.count = self.largest_batch
        for i in range(batch.count):
            row, number = batch.rows[i], self.points.sent
            if not self.points.write(row):
                pool.space.sample(pool.genome(row), self.rng)
                number = _FILLER
                self.fillers += 1
            pool.floats(row)[self.number_column] = number
        self.is_done = self.fillers > len(self.scores) + _PATIENCE * self.largest_batch

    @compiled
    def tell(self, batch: Batch) -> None:
        pool = self.pool
        for i in range(batch.count):
            row = batch.rows[i]
            if pool.better(row, self.best):
                pool.copy(row, self.best)
            number = int(pool.floats(row)[self.number_column])
            if number != _FILLER:
                self.scores[number, VIOLATION] = pool.scores[row, VIOLATION]
                self.scores[number, COST] = pool.cost(row)
                self.heard += 1
        self.is_done |= self.heard >= len(self.scores)
        self.count_told(batch.count)

    def findings(self) -> dict[str, Any]:
        probes = self.scores[-sum(self._lengths) :]
        profiles = np.split(probes, np.cumsum(self._lengths[:-1]))
        valleys = [is_valley(profile) for profile in profiles if (profile != profile[0]).any()]
        return {"are_ordered": bool(valleys) and bool(np.mean(valleys) >= _ORDERED_SHARE)}

    @compiled
    def forget_scores(self) -> None:
        self.pool.scores[self.best, VIOLATION] = self.pool.scores[self.best, COST] = math.inf
        self.points.start_over(NO_ROW)
        self.heard = self.fillers = 0
        self.is_done = False

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.best
        return 1 if self.pool.scores[self.best, VIOLATION] < math.inf else 0
