"""All that an `Optimizer` knows, and the two steps that every way of driving it shares."""

from dataclasses import replace
from typing import Any

import numpy as np

from heritable.engine.adoption import adopt
from heritable.engine.archive import Archive, FrontArchive
from heritable.engine.checkpoints.signature import Signature
from heritable.engine.history import History
from heritable.engine.known import Known
from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.choose import watch_for
from heritable.engine.rechecks.watch import Watch
from heritable.engine.setup import Setup, form_for
from heritable.engine.slots import RECHECK, RECORDED
from heritable.engine.stages import Begun, Upcoming
from heritable.errors import ScoreError
from heritable.native import Ints, Struct, WordRows, Words, python, virtual
from heritable.plan import Facts, Stage, judge_noise, plan
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.spaces.base import Space
from heritable.strategies.base import CompiledStrategy
from heritable.strategies.migration import Individuals, ranked

_MOST_STAGES = 1000  # that are listed; any later ones count as part of the last
RUNNING = "running", True


class Search(Struct):
    """The ledger and the watch last for the whole search. Each stage has its own pool and strategy.

    Genomes are in the normal form here. `pool.form` turns them into those of the user's `space`.
    """

    ledger: Ledger
    pool: Pool
    strategy: CompiledStrategy
    watch: Watch
    history: History
    last_gain: int  # the generation that found the best point
    settled: bool  # whether the strategy has been told anything of the present fitness
    is_stale: bool  # whether the fitness itself has said that it changed
    has_new_hints: bool  # whether known scores have come since any were last tested

    plain = ("hints",)

    def __init__(self, setup: Setup, facts: Facts) -> None:
        self.directions = setup.directions
        self.objective_names = setup.objective_names
        self.seed = setup.seed
        self.signs = np.array([-1.0 if one == "max" else 1.0 for one in setup.directions])
        self.ledger = Ledger(self.signs, setup.seed)
        self.stages: list[Begun] = []
        self.notes: list[str] = []  # on options that could not be honoured, besides the plan's
        self.seconds = 0.0  # of search, over all runs
        self.ending = RUNNING  # the message and success that a save records
        self.last_ids: Ints = np.zeros(0, np.int64)  # of the user's last ask
        self.problem: Any = None  # the built-in problem last run, whose cities a plot may draw
        self.restarted = False  # from a checkpoint that could not be continued step for step
        self.unverified = False  # the scores come from a checkpoint, perhaps of another fitness
        self.signature: Signature | None = None  # of the code that gave them
        self.refuted_at: int | None = None  # the count of evaluations, if they proved stale
        self._begin_space(setup.form.given)
        first = Upcoming.of(setup, facts)
        self.watch = watch_for(facts, first.plan, self.ledger)
        self._install(first)

    def _begin_space(self, space: Space) -> None:
        self.ledger.begin_space(space)
        self.stored_members: Individuals | None = None  # until a stage has scored its own
        self.unchecked: list[Known] = []  # until a run holds them against its constraints
        self.hints: Words = np.zeros(0, np.uint64)  # the keys of points with unconfirmed scores
        self.former_answers: WordRows = np.zeros((0, space.width), np.uint64)

    def _install(self, upcoming: Upcoming) -> None:
        ledger = self.ledger
        self.setup = upcoming.setup
        self.facts = upcoming.facts
        self.plan = upcoming.plan
        self.task = upcoming.task
        pool, strategy = upcoming.task.pool, upcoming.strategy
        batch = Batch(pool, strategy.largest_batch)
        self.watch.serve(self.task, strategy, self.facts)
        archive = FrontArchive(pool, strategy) if strategy.front_keeping else Archive()
        ledger.serve(pool, batch, archive, explores=self.facts.is_default)
        if not (self.plan.reuses_scores and ledger.has_begun):  # a later doubt stands
            ledger.reuse_scores(self.plan.reuses_scores)
        self.pool = pool
        self.strategy = strategy
        self.settled = False
        self.history = History(strategy, ledger)
        self.list_stage(Begun(self.stage.method, upcoming.reason, ledger.nfev))

    def list_stage(self, begun: Begun) -> None:
        if self.stages and self.stages[-1].nfev == begun.nfev:  # it made no evaluation
            self.stages.pop()
        if len(self.stages) < _MOST_STAGES:
            self.stages.append(begun)

    @property
    def space(self) -> Space:
        """As the user gave it."""
        return self.pool.given

    @property
    def stage(self) -> Stage:
        return self.plan.stages[0]

    @property
    def has_best(self) -> bool:
        """A point with a violation and no score will do, unless every call has failed."""
        violation, cost = self.pool.scores[self.pool.best, : COST + 1].tolist()
        has_only_failed = self.ledger.nfev > 0 and not self.ledger.has_scored
        return cost < np.inf or (violation < np.inf and not has_only_failed)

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
        if front := self.watch.routine.measured_front():
            return Individuals(front.genomes, front.scores)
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
            if watch.takes_estimates:
                watch.take_estimate()
            batch.count = 0
            self.note_told(watch.wanted)
        return self.strategy.generation > generation or self.settled > was_settled

    @virtual
    def note_told(self, count: int) -> None:
        ledger = self.ledger
        if ledger.take_gain() or self.watch.gaining:
            self.last_gain = self.strategy.generation
        self.settled = True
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
                ledger.close_recheck(slot)

    @python
    def forget_scores(self) -> None:
        self.strategy.forget_scores()
        self.ledger.forget()
        self.watch.forget()
        self.last_gain = self.strategy.generation
        self.settled = self.unverified = self.is_stale = self.has_new_hints = False
        self.hints = self.hints[:0]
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

    # Stages

    def begin(self, upcoming: Upcoming) -> None:
        """The one way to go on with another search, or with the same one afresh.

        The counts, the evaluations, the history and the answer stay, and so does every entry that
        is away with a worker or the user.
        """
        old_pool, old_strategy, history = self.pool, self.strategy, self.history
        archive, generation = self.ledger.archive, self.strategy.generation
        best = self.without_columns(Individuals.of(old_pool, [old_pool.best]))
        members = self.without_columns(self.members())
        self._install(upcoming)
        self.strategy.generation = generation
        self.history.continue_from(history.names, history.rows, history.spacing)
        if self.pool.form is old_pool.form:  # or else the space has changed, and scores are stale
            self.stored_members = members if len(members.words) else None
            self.put_best(best)
            self.pool.constraints.values[self.pool.best] = old_pool.constraints.values[
                old_pool.best
            ]
            self.ledger.archive.continue_from(archive)
            if self.watch.record.deviation:
                self.strategy.follow(old_strategy, self.watch.record.loudness)

    def without_columns(self, individuals: Individuals) -> Individuals:
        """Those of this stage's strategy, such as rate genes."""
        return Individuals(individuals.words[:, : self.pool.space.width], individuals.scores)

    def put_best(self, best: Individuals) -> None:
        pool = self.pool
        pool.words[pool.best, : pool.space.width] = best.words[0]
        pool.scores[pool.best] = best.scores[0]

    def upcoming(self, initial: WordRows, reason: str | None = None, **news: Any) -> Upcoming:
        facts = replace(self.facts, spent=self.ledger.nfev - self.ledger.final_checks, **news)
        most = plan(facts).stages[0].algorithm.most_initial
        return Upcoming.of(replace(self.setup, initial=initial[:most]), facts, reason)

    def _starting_points(self) -> WordRows:
        """For the next stage: the best point, or for a front the population."""
        pool = self.pool
        if self.stage.is_diagnostic or pool.scores[pool.best, VIOLATION] == np.inf:
            return self.setup.initial
        rows = ranked(pool, self.member_rows()) if pool.objectives > 1 else [pool.best]
        return pool.words[rows, : pool.space.width]

    def next_stage(self) -> Upcoming:
        """What follows a strategy that is done."""
        return self.upcoming(self._starting_points(), **self.strategy.findings())

    def reconsider(self, **news: Any) -> None:
        """Take in facts that a run brings, and change the search if they call for another."""
        facts = replace(self.facts, **news)
        if facts == self.facts:
            return
        planned = plan(facts)
        stage = planned.stages[0]
        is_alike = stage.method == self.stage.method and stage.batch_size == self.stage.batch_size
        # Constraints withhold a problem's structure, and a resumed stage must be built as this was.
        is_as_constrained = facts.has_constraints == self.facts.has_constraints
        if is_alike and (is_as_constrained or self.setup.structure is None):
            self.facts = facts
            self.plan = planned
            return
        if self.ledger.has_begun:
            # The best of a handful of points is no better a start than the search's own.
            has_searched = self.ledger.nfev > self.pool.space.length
            initial = self._starting_points() if has_searched else self.setup.initial
            self.begin(self.upcoming(initial, **news))
        else:
            self.begin(Upcoming.of(self.setup, facts))
        if self.ledger.has_known:
            self.ledger.expect_known(self.stage.algorithm.most_initial)

    def adapt(self) -> bool:
        """Tell the plan what the run has found, and go on with the search that it calls for."""
        watch = self.watch
        if self.ledger.take_news():
            ledger = self.ledger
            kinds = {"has_constraints": ledger.requirements, "has_residuals": ledger.has_residuals}
            kinds["has_gradient"] = ledger.has_gradient
            self.reconsider(**{name: True for name, is_met in kinds.items() if is_met})
            if not watch.has_news:
                return True
        if not watch.has_news:
            return False
        restart = watch.take_news()
        news: dict[str, Any] = {}
        if watch.noisy:
            news["noise"] = judge_noise(self.facts, watch.noise())
        else:
            news["has_changed"] = self.facts.has_changed or watch.record.changes > 0
        facts = replace(self.facts, **news)
        planned = plan(facts)
        if restart is None and planned.stages[0].method == self.stage.method:
            self.facts = facts
            self.plan = planned
            watch.carry_on(facts)
            return True
        initial = (
            self.setup.initial if restart and not restart.keeps_answer else self.answer().words
        )
        self.begin(self.upcoming(initial, restart.reason if restart else None, **news))
        self.last_gain = self.strategy.generation
        return True

    def move_to(self, space: Space, structure: Any, kept: Any) -> None:
        """Carry the population over to another space of the same kind."""
        pool, before = self.pool, self.space
        members = pool.form.to_given(pool.words[self.member_rows()[: self.strategy.most_carried]])
        seed = int(np.random.default_rng([self.seed, self.ledger.changes]).integers(2**63))
        form = form_for(space, self.facts.algorithm)
        initial = form.from_given(adopt(members, before, space, kept, seed))
        setup = replace(self.setup, form=form, seed=seed, initial=initial, structure=structure)
        facts = replace(self.facts, space=form.space, is_tour=setup.is_tour, spent=0)
        facts = replace(facts, are_models_done=False, are_ordered=None)
        if plan(facts).stages[0].method != self.stage.method:  # which has other rate genes
            setup = replace(setup, initial=initial[:, : form.space.width].copy())
        upcoming = Upcoming.of(setup, facts, "the space changed")
        if kept is not None or repr(space) != repr(before):
            self._begin_space(space)
            self.ledger.reuse_scores(upcoming.plan.reuses_scores)
        self.stored_members = None
        self.begin(upcoming)
        self.last_gain = self.strategy.generation

    def welcome(self, migrants: Individuals) -> None:
        self.strategy.welcome(migrants, self.ledger.free_batch())
