"""All that an `Optimizer` knows, and the two steps that every way of driving it shares."""

from dataclasses import replace
from typing import Any

import numpy as np

from heritable.engine.adoption import adopt
from heritable.engine.archive import Archive, FrontArchive
from heritable.engine.history import History
from heritable.engine.known import Known
from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import CHANGE, Watch
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.slots import RECHECK, RECORDED
from heritable.errors import ScoreError
from heritable.native import Ints, Struct, WordRows, python, virtual
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.spaces.base import Space, keys_of
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.default import Default
from heritable.strategies.migration import Host, Individuals, order_of

_SLOW_BUDGET = 1000  # evaluations so few that each is reported


class Search(Struct):
    """The ledger lasts as long as the search. A restart replaces the other fields."""

    ledger: Ledger
    pool: Pool
    strategy: Strategy
    watch: Watch
    history: History
    last_gain: int  # the generation that found the best point
    settled: bool  # whether the strategy has been told anything of the present fitness
    is_stale: bool  # whether the fitness itself has said that it changed

    def __init__(
        self,
        algorithm: Algorithm,
        task: Task,
        directions: tuple[str, ...],
        told: Expectations,
        expected: Expectations | None = None,
    ) -> None:
        told.check(algorithm, task)
        self.algorithm = algorithm
        self.directions = directions
        self.seed = task.seed
        self.told = told
        self.expected = expected or told  # the second includes what was noticed
        self.signs = np.array([-1.0 if direction == "max" else 1.0 for direction in directions])
        self.ledger = Ledger(self.signs, task.seed)
        self._begin_space(task.space)
        self._build(task)
        self.seconds = 0.0  # of search, over all runs
        self.last_ids: Ints = np.zeros(0, np.int64)  # of the user's last ask
        self.problem: Any = None  # the built-in problem last run, whose cities a plot may draw
        self.restarted = False  # from a checkpoint that could not be continued step for step
        self.unverified = False  # the scores come from a checkpoint, perhaps of another fitness
        self.signature: str | None = None  # of the code that gave them
        self.refuted_at: int | None = None  # the count of evaluations, if they proved stale

    def _begin_space(self, space: Space) -> None:
        self.ledger.begin_space(space)
        memory = self.ledger.memory
        memory.recalls = memory.remembers = bool(self.algorithm.reuse_scores)
        self.stored_members: Individuals | None = None  # until a restart has scored its own
        self.unchecked: list[Known] = []  # until a run holds them against its constraints
        self.former_answers: WordRows = np.zeros((0, space.width), np.uint64)

    def _build(self, task: Task) -> None:
        self.task = task = replace(task, pool=Pool(task.space, len(self.directions)))
        pool, ledger, expected = task.pool, self.ledger, self.expected
        strategy = expected.algorithm(self.algorithm).start(task)
        batch = Batch(pool, strategy.largest_batch)
        watch = expected.watch(self.algorithm, task, strategy, ledger)
        thinning = getattr(strategy, "thinning", None)  # of fronts, if it finds them
        if pool.objectives > 1 and not thinning:
            raise ValueError(f"{self.algorithm!r} takes one objective, not {pool.objectives}")
        ledger.serve(pool, batch, FrontArchive(pool, strategy, thinning) if thinning else Archive())
        ledger.explores = isinstance(self.algorithm, Default)
        # A strategy that works from a problem's structure knows better than to repeat itself.
        if expected.varies or expected.changing or task.structure:
            ledger.memory.recalls = ledger.memory.remembers = False
        self.pool = pool
        self.strategy = strategy
        self.watch = watch
        self.settled = False
        self.history = History(strategy, ledger)

    @property
    def has_best(self) -> bool:
        """A point with a violation and no score will do, unless every call has failed."""
        violation, cost = self.pool.scores[self.pool.best, : COST + 1].tolist()
        has_only_failed = self.ledger.nfev > 0 and not self.ledger.has_scored
        return cost < np.inf or (violation < np.inf and not has_only_failed)

    @property
    def is_slow(self) -> bool:
        """Whether to report each evaluation, and not each generation."""
        task = self.task
        is_short = 0 < (task.budget or 0) <= _SLOW_BUDGET and not task.structure
        is_expensive = is_short if task.expensive is None else task.expensive
        return is_expensive and isinstance(self.algorithm, Default)

    def member_rows(self) -> Ints:
        rows = self.history.members
        return rows[: self.strategy.members(rows)]

    def members(self) -> Individuals:
        """The population; or if the search is within its first batch, what that has scored."""
        if not self.settled and self.stored_members:
            return self.stored_members
        rows = self.member_rows()
        ledger = self.ledger
        if not (self.settled or rows.size):
            rows = ledger.rows[ledger.slots_in(RECORDED)]
        return Individuals.of(self.pool, rows)

    def answer(self) -> Individuals:
        """The front, or else the best point."""
        if self.pool.objectives > 1:
            return Individuals(*self.ledger.archive.front())
        rows = [self.pool.best] * bool(self.pool.scores[self.pool.best, COST] < np.inf)
        return Individuals(self.pool.words[rows, : self.pool.space.width], self.pool.scores[rows])

    @virtual
    def ask(self) -> None:
        """Open entries: the watch's re-evaluations if any are due, or else candidates."""
        ledger, watch, batch = self.ledger, self.watch, self.ledger.batch
        watch.clock = max(watch.clock, ledger.nfev - ledger.final_checks)
        waiting = ledger.waiting
        if watch.clock >= watch.due and watch.attend():
            return
        if ledger.twins:
            ledger.settle_twins(True)
        if ledger.credit > 0 or not ledger.open_unseen(watch.wanted):
            ledger.repay_batch(0)
            self.strategy.ask(batch)
            watch.wanted = batch.count
            if watch.clock < watch.deadline:
                batch.count = min(batch.count, watch.deadline - watch.clock)
            first = ledger.open_batch()
            if ledger.memory.recalls:
                ledger.recall_from(first)
        watch.clock += ledger.waiting - waiting

    @virtual
    def tell(self) -> bool:
        """Pass on what has been scored. Returns whether that began a new generation.

        Candidates reach the strategy in order of id, when there are as many as it last asked for.
        """
        ledger, watch, batch = self.ledger, self.watch, self.ledger.batch
        generation, was_settled = self.strategy.generation, self.settled
        if ledger.answered:
            self.hear_rechecks()
        if watch.saw_change or self.is_stale:
            self.forget_scores()
            return False
        if ledger.twins and ledger.arrived + ledger.twins >= watch.wanted:
            ledger.settle_twins(False)
        while ledger.arrived >= watch.wanted:
            if watch.screens and watch.holds_back():
                continue
            ledger.collect(watch.wanted)
            self.strategy.tell(batch)
            self.note_told(watch.wanted)
        return self.strategy.generation > generation or self.settled > was_settled

    @virtual
    def note_told(self, count: int) -> None:
        ledger = self.ledger
        if ledger.improved or self.watch.gaining:
            self.last_gain = self.strategy.generation
            ledger.improved = False
        self.settled = True
        ledger.batch.count = 0
        if self.pool.objectives > 1:
            ledger.archive.note_told(ledger.nfev)
        self.history.note(count)

    @virtual
    def hear_rechecks(self) -> None:
        ledger, first, left = self.ledger, self.ledger.used, self.ledger.answered
        while left:
            first -= 1
            left -= ledger.kinds[first] == RECHECK and ledger.states[first] == RECORDED
        for slot in range(first, ledger.used):
            if ledger.kinds[slot] == RECHECK and ledger.states[slot] == RECORDED:
                self.watch.receive(ledger.rows[slot], ledger.labels[slot])
                ledger.answered -= 1
                ledger.close(slot)

    @python
    def forget_scores(self) -> None:
        self.strategy.forget_scores()
        self.ledger.forget()
        self.watch.forget()
        self.watch.saw_change = False
        self.last_gain = self.strategy.generation
        self.settled = self.unverified = self.is_stale = False
        self.stored_members = None
        self.unchecked = []
        self.history.due_generation = self.history.due_nfev = 0

    def refuse_rounding(self, is_final: bool) -> None:
        """Huge whole scores may be penalties. They are at fault once they are the best."""
        cost = self.pool.scores.item(self.pool.best, COST)
        is_at_fault = 2**53 <= abs(cost) < np.inf and (cost < 0 or is_final)
        if is_at_fault and self.ledger.saw_integers and not self.ledger.saw_fractions:
            raise ScoreError(
                f"the best score, about {self.signs[0] * cost:.3g}, is a whole number past "
                "2**53, where scores are rounded; subtract a constant, or return a float"
            )

    # Restarts, which keep the counts, the log and the history

    def restart(self, task: Task, answer: Individuals | None = None) -> None:
        history, generation = self.history, self.strategy.generation
        self._build(task)
        self.strategy.generation = self.last_gain = generation
        self.history.continue_from(history.names, history.rows, history.spacing)
        if answer is not None:
            self.take_answer(answer)

    def take_answer(self, answer: Individuals) -> None:
        if len(answer.words):
            pool = self.pool
            pool.words[pool.best, : pool.space.width] = answer.words[0]
            pool.scores[pool.best] = answer.scores[0]
            self.ledger.archive.restore(*answer)

    def adapt(self) -> bool:
        """If the watch has noticed noise or a change, go on with a search that is built for it."""
        old = self.watch
        if not old.noticed:
            return False
        self.expected = self.expected.after(old.noticed)
        rows = [old.anchor]
        best = Individuals(self.pool.words[rows, : self.pool.space.width], self.pool.scores[rows])
        if old.noticed == CHANGE:
            self.ledger.forget()
        initial = self.task.initial if old.starts_afresh else best.words
        self.restart(replace(self.task, initial=initial), best)
        self.watch.take_over(old)
        return True

    def move_to(self, space: Space, structure: Any, kept: Any) -> None:
        """Carry the population over to another space of the same kind."""
        before, members = self.task.space, self.member_rows()[: self.strategy.most_carried]
        seed = int(np.random.default_rng([self.seed, self.ledger.changes]).integers(2**63))
        genomes = adopt(self.pool.words[members], before, space, kept, seed)
        task = replace(self.task, pool=Pool(space), seed=seed, initial=genomes, structure=structure)
        if kept is not None or repr(space) != repr(before):
            self._begin_space(space)
        self.restart(task)

    def add(self, known: Known) -> None:
        """A strategy that is under way takes them as migrants. Any other starts from them."""
        ledger, pool, width = self.ledger, self.pool, self.pool.space.width
        scores = ledger.add_known(*known)
        self.unchecked.append(known)
        order = order_of(scores)
        order = order[scores[order, VIOLATION] < np.inf]
        ledger.memory.recalls = True
        if not len(order):
            return
        if self.settled and isinstance(self.strategy, Host):
            words = np.tile(pool.words[pool.best], (len(order), 1))  # for its rate genes
            words[:, :width] = known.genomes[order]
            ledger.repay_batch(0)
            self.strategy.welcome(Individuals(words, scores[order]), ledger.batch)
            return
        earlier = pool.words[self.member_rows()] if self.settled else self.task.initial
        genomes = self._best_first(np.vstack([earlier[:, :width], known.genomes[order]]))
        most = self.algorithm.most_initial
        self.restart(replace(self.task, initial=genomes[:most]), self.answer())
        ledger.memory.recalls = True
        ledger.credit = ledger.credit + most

    def _best_first(self, genomes: WordRows) -> WordRows:
        """The distinct ones: those with no score in their order, and then the rest by score."""
        memory = self.ledger.memory
        keys, firsts = np.unique(keys_of(self.pool.space, genomes), return_index=True)
        rows = np.array([memory.look_up(key) for key in keys])
        scores = np.where(rows[:, None] < 0, -np.inf, memory.rows[rows, 1:].view(np.float64))
        return genomes[firsts[np.lexsort((firsts, scores[:, COST], scores[:, VIOLATION]))]]
