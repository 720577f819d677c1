"""The state of a search, and the steps that every way of driving it shares."""

import math
from collections.abc import Callable

import numpy as np
from numba import uint64

from heritable.engine.archive import Archive, FrontArchive
from heritable.engine.history import History
from heritable.engine.rechecks.base import Watch
from heritable.engine.rechecks.closing import Closing
from heritable.evaluators.base import RECORDED, SCORED, WAITING, Sheet
from heritable.native import FloatRows, Floats, Struct, WordRows, compiled, python, virtual
from heritable.pool import COST, OBJECTIVES, TIMES_EVALUATED, VIOLATION, Batch, Pool, ahead
from heritable.strategies.base import Algorithm, Strategy, Task


class Search(Struct):
    pool: Pool
    strategy: Strategy
    batch: Batch
    watch: Watch
    closing: Closing
    archive: Archive
    sheet: Sheet
    history: History
    sign: float  # fitness times this is cost
    signs: Floats  # the same for each objective
    batch_number: int
    nfev: int
    invalid: int  # evaluations that gave no usable score
    recorded: int  # the candidates of the batch before this one are all recorded
    last_gain: int  # the generation that found the best point
    improved: bool
    settled: bool  # whether the strategy has been told anything of the present fitness

    def __init__(
        self,
        algorithm: Algorithm,
        task: Task,
        directions: tuple[str, ...],
        watch: Callable[[Task, Strategy, Batch], Watch],
    ) -> None:
        self.pool, self.strategy = task.pool, algorithm.start(task)
        self.batch = Batch(task.pool, self.strategy.largest_batch)
        self.watch, self.closing = watch(task, self.strategy, self.batch), Closing()
        thinning = getattr(self.strategy, "thinning", None)  # of fronts, if it finds them
        if len(directions) > 1 and not thinning:
            raise ValueError(f"{algorithm!r} takes one objective, not {len(directions)}")
        self.archive = FrontArchive(task.pool, self.strategy, thinning) if thinning else Archive()
        task.pool.allocate()
        self.sheet = Sheet(task.pool, self.batch)
        self.history = History(task.pool, self.strategy, self.archive)
        self.signs = np.array([-1.0 if direction == "max" else 1.0 for direction in directions])
        self.sign = self.signs[0]

    def values_of(self, scores: FloatRows) -> FloatRows:
        """What the fitness returned for each row, and then its violation, as on the sheet."""
        costs = scores[:, OBJECTIVES:] if len(self.signs) > 1 else scores[:, [COST]]
        return np.column_stack([self.signs * costs, scores[:, VIOLATION]])

    @property
    def calls(self) -> int:
        """What users know as `nfev`."""
        return self.nfev + self.closing.calls

    def reported_scores(self) -> Floats:
        """The violation and cost of the best point, as far as they are known."""
        correction = self.closing.correction(self.nfev)
        return self.watch.scores_of(self.pool.best) if correction is None else correction

    @property
    def has_best(self) -> bool:
        return bool(self.pool.scores[self.pool.best, COST] < np.inf)

    @compiled
    def ask(self) -> None:
        if self.watch.active:
            self.watch.ask(self.nfev)
        else:
            self.strategy.ask(self.batch)
        self.recorded, self.batch_number = 0, self.batch_number + 1
        states = self.sheet.states
        for i in range(self.batch.count):
            states[i] = WAITING

    @virtual  # Python calls it too, and this way it is compiled only once
    def record(self, start: int, stop: int) -> None:
        """Turn the new fitness values in a range of the batch into scores, and count them."""
        pool, rows, scores = self.pool, self.batch.rows, self.pool.scores
        states, values, sign = self.sheet.states, self.sheet.values, self.sign
        best, count, invalid, last = pool.best, 0, 0, uint64(pool.objectives)
        least_violation, least_cost = scores[best, VIOLATION], scores[best, COST]
        for i in range(uint64(start), uint64(stop)):
            if states[i] == SCORED:
                row, violation, cost = uint64(rows[i]), values[i, last], sign * values[i, 0]
                usable = (cost < math.inf) & (violation < math.inf)  # not NaN or infinitely bad
                for k in range(scores.shape[1] - OBJECTIVES):
                    scores[row, OBJECTIVES + k] = self.signs[k] * values[i, k]
                    usable &= scores[row, OBJECTIVES + k] < math.inf
                if not usable:
                    violation, cost, invalid = math.inf, math.inf, invalid + 1
                scores[row, VIOLATION], scores[row, COST] = violation, cost
                scores[row, TIMES_EVALUATED], states[i], count = 1, RECORDED, count + 1
                if usable and last > 1:
                    self.archive.offer(row)
                if ahead(violation, cost, least_violation, least_cost):
                    best, least_violation, least_cost = rows[i], violation, cost
        self.nfev, self.invalid = self.nfev + count, self.invalid + invalid
        if best != pool.best and not self.watch.owns_best:
            pool.copy(best, pool.best)
            self.improved = True

    @compiled
    def tell(self) -> None:
        watch = self.watch
        if watch.active:
            watch.tell()
        else:
            self.strategy.tell(self.batch)
        if watch.saw_change:
            self.forget_scores()
            return
        if self.improved or watch.gaining:
            self.last_gain, self.improved = self.strategy.generation, False
        self.settled = True
        if self.pool.objectives > 1:
            self.archive.note_told(self.nfev)
        self.history.note(self.batch.count, self.nfev, self.invalid)
        self.batch.count = self.recorded = 0

    def take_back(self, genomes: WordRows, values: FloatRows) -> None:
        """After `forget_scores`, let the old answer compete again with new values, uncounted."""
        counts = self.nfev, self.invalid
        for genome, own in zip(genomes, values, strict=True):
            self.pool.words[self.batch.rows[0], : len(genome)] = genome
            self.sheet.values[0], self.sheet.states[0] = own, SCORED
            self.record(0, 1)
        self.nfev, self.invalid = counts

    @python
    def forget_scores(self) -> None:
        self.strategy.forget_scores()
        self.pool.scores[self.pool.best, [VIOLATION, COST]] = np.inf
        self.archive.clear()
        self.watch.forget()
        self.closing.forget()
        self.watch.saw_change, self.last_gain = False, self.strategy.generation
        self.batch.count = self.recorded = 0
        self.settled = False
        self.history.mark_change()
