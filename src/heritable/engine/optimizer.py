"""A search that the user steps: by ask and tell, or a stretch at a time."""

import copy
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from heritable.checks import known_keywords, whole
from heritable.engine import delivery, hints
from heritable.engine.conditions import Conditions, as_typed, read_fixed, rule_values
from heritable.engine.constraint_names import refuse_variables
from heritable.engine.exchange import NONE_LEFT, WANTS_ATTENTION, entry_points
from heritable.engine.known import Known, read_points
from heritable.engine.known_violations import under_constraints
from heritable.engine.options import RunOptions, spells_out_options
from heritable.engine.results import result_of
from heritable.engine.runner import Runner, with_lasting_constraints
from heritable.engine.setup import Directions, space_and_structure
from heritable.engine.slots import OUT
from heritable.evaluators.constraints import Guard, read_constraints
from heritable.evaluators.objective_names import in_order
from heritable.evaluators.outcome import Reading, are_floats, read
from heritable.evaluators.requirements import TOLD_VIOLATION
from heritable.evaluators.scores import as_score_rows
from heritable.native import Floats, Ints
from heritable.problems.base import Problem
from heritable.results.result import Result
from heritable.spaces import Space
from heritable.strategies.base import Algorithm, Ensemble
from heritable.strategies.surrogate.algorithm import ModelStrategy

_ID = np.dtype(np.int64)


class Optimizer:
    """A search over `space`, or over a built-in problem's space. Threads may share it.

    direction: "min" or "max"; for a problem, its own. Several objectives take a list of them, or a
        dict by name, and a score may then be a dict too.
    algorithm: a `GA`, for instance. Left out, one is chosen for the space.
    seed: makes the run repeatable. Left out, one is drawn and reported in the result.
    initial: a point or several, to be evaluated first.
    known: points with their scores, which are not evaluated again: an earlier result or its
        `evaluations`, a DataFrame or CSV file with the same columns, or (points, scores).
        If variables have been added since, pair it with their old values: (earlier, {"name": 0}).
    constraints: rules that can be checked without an evaluation, in any form that `minimize`
        takes. Only points that meet them are proposed.
    batch_size: how many candidates the default asks for at a time.
    budget: how many evaluations you expect to make, if you know. It stops nothing.
    expensive: True to model the fitness between evaluations. Left out, the budget decides.
    threads: for large populations; all cores if left out. A Numba fitness of yours is called
        from several only if you give a number. It never changes a result.
    noisy: True if a point's score is random. The result is then a mean of fresh evaluations,
        or on a small budget a model's estimate.
    changing: True if the fitness changes as the search goes on. If you say neither, a few points
        are asked for twice to find out; `changing=False` turns that off.
    keep_evaluations: whether `result.evaluations` has them all. Left out, it does unless the
        fitness is compiled and the run is long.
    checkpoint: a file that the search is saved to as it goes, and resumed from if it exists.
    """

    def __init__(
        self,
        space: Any,
        direction: Directions | None = None,
        *,
        algorithm: Algorithm | None = None,
        seed: int | None = None,
        initial: Any = None,
        known: Any = None,
        constraints: Any = None,
        batch_size: int | None = None,
        budget: int | None = None,
        expensive: bool | None = None,
        threads: int | None = None,
        noisy: bool | None = None,
        changing: bool | None = None,
        keep_evaluations: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        if changing is None and isinstance(space, Problem):
            changing = space.changing or (False if known is None else None)
        rules = None if constraints is None else {"rule": Guard(constraints)}
        options = {
            "constraints": rules,
            "algorithm": algorithm,
            "seed": seed,
            "initial": initial,
            "known": known,
            "batch_size": batch_size,
            "budget": budget,
            "expensive": expensive,
            "threads": threads,
            "noisy": noisy,
            "changing": changing,
            "keep_evaluations": keep_evaluations,
            "checkpoint": checkpoint,
        }
        runner = Runner(space, direction, options)
        runner.rules = rules
        self.__setstate__(runner)
        refuse_variables([rule.requirement for rule in self._rules], self.space, ValueError)

    def __setstate__(self, runner: Runner) -> None:
        self._runner = runner
        self._search = runner.search
        self._lock = runner.lock
        self._rules = read_constraints(runner.rules)
        self._has_islands = isinstance(runner.search.facts.algorithm, Ensemble)
        self._own = threading.local()  # each thread's last ids

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Other threads may go on, so all is copied at one moment. No copy is shallow."""
        with self._lock:
            return object.__new__, (Optimizer,), copy.deepcopy(self._runner)

    @property
    def space(self) -> Space:
        return self._search.space

    @property
    def seed(self) -> int:
        return self._search.seed

    @property
    def seconds(self) -> float:
        """How long its runs have searched, as `max_time` counts it."""
        return self._search.seconds

    @property
    def result(self) -> Result:
        with self._lock:
            return result_of(self._search, "running", success=True)

    def ask(self, count: int | None = None, *, fixed: Mapping[str, Any] | None = None) -> Any:
        """New candidates: an array with a row each, or a list if points are not arrays.

        count: exactly how many, any replicates among them. Left out, there is one batch.
        fixed: values by name that every one of them is to have.
        """
        with self._lock:
            search = self._runner.between_steps("ask")
            if self._has_islands:
                raise ValueError("Islands call the fitness themselves: use run, not ask and tell")
            space = search.pool.given
            if count is None and fixed is None and not (self._rules or self._fills_batches):
                ids, flats = self._next_batch()
            else:
                ids = self._order(count, fixed)
                flats = space.decode(search.ledger.given_genomes(search.ledger.slots_of(ids)))
            search.last_ids = self._own.ids = ids
            self._runner.save_if_due()
        points = space.present_each(flats)
        return as_typed(points, fixed) if fixed else points

    @property
    def _fills_batches(self) -> bool:
        """Where evaluations are dear, a replicate is not worth a round of its own."""
        search = self._search
        is_sized = search.plan.is_slow and search.facts.batch_size is not None
        return (is_sized and search.watch.screens) or isinstance(search.strategy, ModelStrategy)

    def _next_batch(self) -> tuple[Ints, Any]:
        """The ids and the flat forms of whatever the search asks for next."""
        search = self._search
        count = len(search.last_ids) or 1  # as a rule, there are as many as last time
        while True:
            ids = np.empty(count, _ID)
            flats = np.empty(count, search.pool.given.dtype)
            waiting = entry_points()[0](search, ids, id(flats))
            if waiting == count:
                return ids, flats
            if waiting == NONE_LEFT:
                search.begin(search.next_stage())
            else:
                count = waiting

    def _order(self, count: int | None, fixed: Mapping[str, Any] | None) -> Ints:
        search = self._search
        if count is None:
            count = search.stage.batch_size or (
                1 if search.facts.is_default else search.strategy.largest_batch
            )
        conditions = Conditions(search.pool.form, self._rules, read_fixed(fixed, self.space))
        return delivery.Delivery(search, whole("count", count, 1, 10**7), conditions).fill()

    def expect(self, points: Any) -> None:
        """Say that these points are being evaluated elsewhere, so that proposals keep away.

        They join `pending`, by whose ids their scores can be told. Any that lie well outside the
        space are left out.
        """
        with self._lock:
            search = self._runner.between_runs("expect")
            points = points if hasattr(points, "__len__") else list(points)
            placeholders = np.zeros(len(points))
            delivery.expect(search, read_points(points, placeholders, None, self.space, 1).genomes)
            self._runner.save_if_due()

    @property
    def ids(self) -> Ints:
        """The ids of the candidates that `ask` last returned, in this thread if it has asked."""
        return getattr(self._own, "ids", self._search.last_ids).copy()

    @property
    def pending(self) -> dict[int, Any]:
        """The candidates that have been asked and not told, by id."""
        with self._lock:
            out = self._search.ledger.away_entries(OUT)
            points = map(self.space.present, self.space.decode(out.genomes[~out.are_stale]))
            return dict(zip(out.ids[~out.are_stale].tolist(), points, strict=True))

    def tell(self, scores: Any, ids: Any = None, *, violations: Any = None) -> None:
        """Give the scores of the last batch in order, or of any candidates by their `ids`.

        A score may be an `Outcome`. `violations` says how far each candidate is from meeting the
        constraints: 0 or less if it does.
        """
        with self._lock:
            search = self._runner.between_steps("tell")
            keys = getattr(self._own, "ids", search.last_ids) if ids is None else _as_ids(ids)
            if not (count := len(keys)):
                if not search.ledger.next_id:
                    raise ValueError("tell was called before ask")
                return
            is_plain = violations is None and not self._rules and len(search.signs) == 1
            if is_plain and are_floats(scores, count):
                values = np.array(scores)[:, None]
                are_integers = False
            else:
                reading = self._take_reading(scores, keys, violations)
                values = reading.values
                are_integers = reading.are_integers
            if (answer := entry_points()[1](search, keys, values)) >= 0:
                raise ValueError(_why_not_out(keys, answer, search.ledger.next_id))
            if answer == WANTS_ATTENTION:
                search.ledger.take_note([], Reading(values, are_integers))
                if not self._runner.active:
                    search.adapt()
            self._runner.save_if_due()
            if are_integers:
                search.refuse_rounding(is_final=False)

    def _take_reading(self, scores: Any, ids: Ints, violations: Any) -> Reading:
        """Check what was told, and give the ledger whatever comes with the scores."""
        search = self._search
        ledger = search.ledger
        scores = in_order(scores, search.objective_names)
        reading = read(scores, len(ids), len(search.signs), "tell was given")
        if violations is not None:
            more = as_score_rows(violations, len(ids), 1, "violations is")[:, 0]
            reading = reading.under([{TOLD_VIOLATION: float(one)} for one in more])
        if self._rules and ledger.are_out(ids):
            genomes = ledger.given_genomes(ledger.slots_of(ids))
            reading = reading.under(rule_values(self._rules, self.space, genomes))
        has_more = reading.outputs or reading.constraints or reading.details
        if has_more and ledger.are_out(ids):
            ledger.take_note(ledger.slots_of(ids).tolist(), reading)
        return reading

    def add(self, points: Any, scores: Any, *, violations: Any = None) -> None:
        """Learn from points that were scored elsewhere. They do not count in `nfev`.

        `result.notes` tells of any that do not fit the space.
        """
        with self._lock:
            search = self._runner.between_runs("add")
            known = self._read_known(points, scores, violations)
            hints.add_known(search, self._under_rules(known))
            self._runner.save_if_due()

    def correct(self, points: Any, scores: Any, *, violations: Any = None) -> None:
        """Replace the scores that these points were given, such as one that was mistyped.

        Of a point's replicates the latest is replaced. Its violation stays, unless you give
        another or an `Outcome` with constraints. The counts and the history stay too.
        """
        with self._lock:
            search = self._runner.between_runs("correct")
            known = self._read_known(points, scores, violations)
            if known.notes:
                raise ValueError("correct was given a point that is not in the space")
            has_limits = violations is not None or bool(known.reading.constraints)
            hints.correct(search, self._under_rules(known), with_violations=has_limits)
            self._runner.save_if_due()

    def _read_known(self, points: Any, scores: Any, violations: Any) -> Known:
        scores = in_order(scores, self._search.objective_names)
        return read_points(points, scores, violations, self.space, len(self._search.signs))

    def _under_rules(self, known: Known) -> Known:
        return under_constraints(known, self.space, self._rules, vectorized=False)

    def predict(self, points: Any) -> tuple[Floats, Floats]:
        """The score that a model of the evaluations expects at each point, and its standard error.

        The error is of the mean score, so a single noisy one scatters more. Several objectives have
        a column each. It changes nothing in the search.
        """
        from heritable.engine.prediction import predict  # which few programs need

        with self._lock:
            return predict(self._search, points)

    @spells_out_options
    def run(self, fitness: Callable[[Any], Any], **options: Unpack[RunOptions]) -> Result:
        """Search on with `fitness`, as `minimize` does. The limits count from this call."""
        known_keywords(options, RunOptions.__annotations__)
        lasting = with_lasting_constraints(options)
        if rules := self._runner.rules:
            own = lasting["constraints"]
            lasting["constraints"] = rules if own is None else {**rules, "constraint": own}
        return self._runner.run(fitness, lasting, totals=False)

    def changed(self, space: Any = None, kept: Any = None) -> None:
        """Say that the fitness has changed, so that every score so far is stale.

        The population is scored again before it breeds. If the space or the problem has changed
        too, pass the new one: members keep their rate genes and the variables that remain.
        Those are the first ones, unless `kept` lists the old index of each, in their new order.
        """
        if space is None and kept is not None:
            raise ValueError("kept needs the new space as well")
        with self._lock:
            search = self._search
            if space is not None:
                self._runner.between_runs("changed(space)")
                search.move_to(*space_and_structure(space), kept)
            elif (
                self._runner.active and self._runner.active.is_in_step
            ):  # called by the fitness itself
                search.is_stale = True
                return
            search.forget_scores()
            self._runner.save_if_due()

    def save(self) -> None:
        """Write the checkpoint now. It is also written within seconds of an ask or a tell."""
        if self._runner.keeper is None:
            raise ValueError("save needs an Optimizer that was given checkpoint=")
        with self._lock:
            self._runner.keeper.save(self._runner.between_steps("save"))


class SingleTryOptimizer(Optimizer):
    """For a fitness that would fail again wherever it has failed: no point is asked for twice."""

    def __init__(self, space: Any, direction: str, **options: Any) -> None:
        super().__init__(space, direction, changing=False, **options)
        self._search.ledger.never_repeat_failures()


def _as_ids(ids: Any) -> Ints:
    given = np.array(ids, copy=None, ndmin=1)
    if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"ids must be whole numbers from Optimizer.ids, not {ids!r}")
    return np.ascontiguousarray(given, np.int64)


def _why_not_out(ids: Ints, place: int, next_id: int) -> str:
    if ids[place] in ids[:place]:
        return "ids names a candidate twice"
    if not next_id:
        return "tell was called before ask"
    cause = "has already been told" if 0 <= ids[place] < next_id else "was never asked"
    return f"candidate {ids[place]} {cause}"
