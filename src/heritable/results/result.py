"""What a run found."""

import copy
import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.constraint_table import Requirement
from heritable.extras import import_extra
from heritable.files import replacing
from heritable.native import FloatRows, Floats, WordRows, Words
from heritable.pool import COST, OBJECTIVES, VIOLATION
from heritable.results.constraints import (
    Standing,
    by_name,
    note_of,
    split,
    typical,
    with_whole_arrays,
)
from heritable.results.evaluations import Evaluations
from heritable.results.history import by_evaluation, history_columns
from heritable.results.records import DROPPED, Failed, Note, Records
from heritable.results.stages import StageReport
from heritable.spaces.base import Space, keys_of
from heritable.strategies.migration import Individuals


class _Failure(NamedTuple):
    x: Any
    error: str  # the exception's type and message
    nfev: int  # evaluations made by then


class Failure(_Failure):
    traceback = ""  # beside the tuple, which programs unpack as three


@dataclass(kw_only=True)
class Packed:
    """The bulk of a result, which stays as the engine holds it until it is asked for.

    Unpacked bits take eight times the memory. A run that goes on appends to `failures` and `notes`.
    """

    signs: Floats  # an objective times its sign is a cost
    best: WordRows | None  # one row, which may have a violation and no score
    answer: Individuals  # the best point that has a score, or the front
    members: Individuals
    requirements: list[Requirement]
    answer_values: dict[bytes, Note]  # the constraints by a genome's bytes; the notes go first
    early_values: dict[str, list[Any]]  # each constraint's first in the run
    rates: dict[str, tuple[int, float]]  # each rate's column in a member, or 0 and its value
    failures: list[Failed]
    failure_count: int
    log: Records
    notes: dict[int, Note]  # by row of the log
    is_partial: bool  # whether the log lacks some evaluations
    history_names: list[str]
    history_blocks: list[FloatRows]  # to be stacked


@dataclass(kw_only=True, eq=False, repr=False)
class Result:
    """A search as it stood at one moment. Reading it never calls the fitness.

    x, fun: the best point evaluated and its fitness; None and NaN if nothing has scored.
    nfev, nit: evaluations and generations.
    invalid: evaluations that failed, or gave NaN or an infinitely bad score.
    feasible, violation: whether `x` meets the constraints, and by how much it misses them.
    success: false if `x` is not feasible, the run was cut off, or it missed its target.
    message: why the run ended, and what was noticed of the fitness.
    noisy, fun_error: whether the fitness was treated as noisy. If so, `fun` is a mean of fresh
        evaluations, or a model's estimate, and `fun_error` its standard error; otherwise NaN.
    changes: how often the fitness was seen or said to change.
    repeatable: False if a point did not repeat its score, True if all did that were scored
        again, and None if none was.
    stages: what ran, in order, each with its `method`, `evaluations` and `reason`.
    notes: on each option that could not be honoured, and why. They end the message too.
    seed: repeats the run.
    restarted: whether it came from a checkpoint that could not be continued step for step.
    problem: the built-in problem that was solved, if any.
    objective_names: the keys of the directions, if those were a dict.
    """

    space: Space
    directions: tuple[str, ...]
    fun: float
    fun_error: float
    violation: float
    nfev: int
    nit: int
    invalid: int
    success: bool
    message: str
    noisy: bool
    changes: int
    repeatable: bool | None
    seed: int
    restarted: bool
    problem: Any
    is_slow: bool  # whether the history and the plots show each evaluation, not each generation
    stages: list[StageReport]
    notes: list[str]
    packed: Packed
    objective_names: tuple[str, ...] = ()

    @property
    def direction(self) -> str:
        return self.directions[0]

    @property
    def feasible(self) -> bool:
        return self.violation == 0

    @cached_property
    def x(self) -> Any:
        best = self.packed.best
        return None if best is None else self.space.present(self.space.decode(best)[0])

    @cached_property
    def population(self) -> Any:
        """The members' points: an array with a row each, or a list for dicts and choices."""
        return self.space.points_of(self.packed.members.words)

    @cached_property
    def scores(self) -> Floats:
        """The members' fitness; NaN where it was unusable."""
        costs = self.packed.members.scores[:, COST]
        return np.where(costs < np.inf, self.packed.signs[0] * costs + 0.0, np.nan)

    @cached_property
    def rates(self) -> dict[str, Floats]:
        """The members' own rates, by the names that `history` gives their means."""
        floats = self.packed.members.words.view(np.float64)
        return {
            name: floats[:, column].copy()
            if 0 < column < floats.shape[1]
            else np.full(len(floats), math.nan if column else value)
            for name, (column, value) in self.packed.rates.items()
        }

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        """Columns by name, with a row per generation; long runs are thinned evenly."""
        packed = self.packed
        rows = np.vstack(packed.history_blocks)
        if self.is_slow and len(packed.log) == self.nfev and len(rows):
            calls = packed.log.take(packed.log.order_of_calls())
            rows = by_evaluation(packed.history_names, rows, calls.ranked_violations, calls.costs)
        return history_columns(packed.history_names, rows, packed.signs[0])

    @cached_property
    def evaluations(self) -> Evaluations:
        """Every point that was evaluated or known, with its outcome, in the order of the calls.

        Where they were not kept, it has the answer and the population.
        """
        packed = self.packed
        records = packed.log
        if not len(records) and packed.is_partial:
            return self._table(self._records(packed.answer, packed.members), [], True)
        notes = [packed.notes.get(row, {}) for row in range(len(records))] if packed.notes else []
        table = self._table(records, notes, packed.is_partial)
        is_in_order = (np.diff(records["number"]) >= 0).all()  # then the rows need no copy
        return table if is_in_order else table.take(records.order_of_calls())

    def _table(self, records: Records, notes: list[Note], is_partial: bool) -> Evaluations:
        notes = with_whole_arrays(notes, self._requirements)
        return Evaluations(
            self.space, records, notes, is_partial, self._requirements, self.objective_names
        )

    def _records(self, *groups: Individuals) -> Records:
        """Records made from individuals' scores, which know nothing of their calls."""
        signs = self.packed.signs
        width = self.space.width
        scores = np.vstack([group.scores for group in groups])
        costs = scores[:, OBJECTIVES:] if len(signs) > 1 else scores[:, [COST]]
        records = Records.zeros(len(scores), width, signs)
        records["genome"][:] = np.vstack([group.words[:, :width] for group in groups])
        records["objectives"][:] = signs * costs + 0.0
        records["violation"][:] = scores[:, VIOLATION]
        records["seconds"][:] = np.nan
        records["changes"][:] = self.changes
        return records

    def answer_table(self) -> Evaluations:
        """The best point, or the front, with the outputs and constraints that it gave."""
        records = self._records(self.packed.answer)
        notes = [self._note_at(genome) for genome in records["genome"]]
        return self._table(records, notes, False)

    @cached_property
    def _requirements(self) -> dict[str, Requirement]:
        return by_name(self.packed.requirements)

    @cached_property
    def _answer_rows(self) -> dict[int, list[int]]:
        """The rows of the log that have notes on the answer's points, by those points' keys."""
        packed, log = self.packed, self.packed.log
        # A run that goes on adds to the notes.
        rows = np.array([row for row in packed.notes.copy() if row < len(log)], np.int64)
        keys = keys_of(self.space, log.rows[rows])
        wanted = np.isin(keys, keys_of(self.space, self._answer_genomes()))
        by_key: dict[int, list[int]] = {}
        for key, row in zip(keys[wanted].tolist(), rows[wanted].tolist(), strict=True):
            by_key.setdefault(key, []).append(row)
        return by_key

    def _answer_genomes(self) -> WordRows:
        """Those of `x`, which may have a violation and no score."""
        packed = self.packed
        words = packed.answer.words if len(packed.signs) > 1 or packed.best is None else packed.best
        return np.ascontiguousarray(words[:, : self.space.width])

    def _note_at(self, genome: Words) -> Note:
        """The latest whole one. Under noise, each constraint is the median of that point's."""
        packed = self.packed
        genome = np.ascontiguousarray(genome)
        rows = self._answer_rows.get(int(keys_of(self.space, genome[None])[0]), [])
        scored = [row for row in rows if "error" not in packed.notes[row]] or rows
        whole = [row for row in scored if DROPPED not in packed.notes[row]]
        kept = packed.answer_values.get(genome.tobytes(), {})
        if not whole:
            return kept | packed.notes[rows[-1]] if rows else kept
        changes = packed.log["changes"]
        latest = [row for row in whole if changes[row] == changes[whole[-1]]]
        if not (self.noisy and self._requirements):
            return packed.notes[latest[-1]]
        each = [note_of(split(packed.notes[row], self._requirements)[0]) for row in latest]
        return packed.notes[latest[-1]] | typical(each)

    @cached_property
    def standings(self) -> list[Standing]:
        """Each constraint that has a value at the answer, with its margins."""
        if not (requirements := self._requirements):
            return []
        notes = with_whole_arrays(list(map(self._note_at, self._answer_genomes())), requirements)
        each = [split(note, requirements)[0] for note in notes]
        early = self.packed.early_values
        return [
            Standing(one, [values.get(one, math.nan) for values in each], early.get(name, []))
            for name, one in requirements.items()
            if any(one in values for values in each)
        ]

    @cached_property
    def constraints(self) -> dict[str, Any]:
        """Each constraint's value at `x`, by name: a float, or an array if it gave several."""
        return {one.requirement.name: copy.copy(one.points[0]) for one in self.standings}

    @cached_property
    def active(self) -> list[str]:
        """The names of the constraints that bind at `x` or are broken, and of all equalities.

        One binds if its margin is within a thousandth of how far it ranged early in the run.
        """
        return [one.requirement.name for one in self.standings if one.are_active.any()]

    def top(self, count: int, apart: float = 0.0) -> Evaluations:
        """The best distinct points, best first.

        apart: no two are closer than this, in the measure of `history["diversity"]`.
        """
        best = self.packed.best
        winner = best[0, : self.space.width] if self.noisy and best is not None else None
        return self.evaluations.top(count, apart, winner)

    @cached_property
    def failures(self) -> list[Failure]:
        """Each evaluation that raised, with its `x`, `error`, `nfev` and `traceback`.

        It has the first 10,000 at most, and the tracebacks of the first 1,000.
        """
        failures = []
        failed = self.packed.failures[: self.packed.failure_count]
        for own in sorted(failed, key=lambda own: own.nfev):
            x = self.space.present(self.space.decode(own.genome[None])[0])
            failures.append(failure := Failure(x, own.error, own.nfev))
            failure.traceback = own.traceback
        return failures

    def summary(self) -> dict[str, Any]:
        """The main fields by name, as `heritable run --json` prints them."""
        names = ["message", "success", "fun", "x", "nfev", "nit", "seed"]
        names += ["violation"] * (0 < self.violation < math.inf) + ["invalid"] * (self.invalid > 0)
        names += ["fun_error"] * self.noisy + ["changes"] * (self.changes > 0)
        if self.objective_names:
            names += ["objective_names"]
        if self.constraints:
            names += ["constraints", "active"]
        return {name: getattr(self, name) for name in names}

    # What the methods below need takes long to import, so it loads on first use.

    def __repr__(self) -> str:
        from heritable.plots.answer import Answer

        return str(Answer(self))

    def importance(self) -> dict[str, float]:
        """Each variable's share of the score's variation over the region searched.

        It is estimated from `evaluations`, and includes what a variable does jointly with others.
        """
        from heritable.results.importance import importance

        table = self.evaluations.distinct()
        return importance(self.space, table.genomes, table.records.costs)

    def to_pandas(self) -> Any:
        """The history as a DataFrame; `evaluations.to_pandas()` has the points."""
        return import_extra("pandas", "Result.to_pandas").DataFrame(self.history)

    def plot(self) -> Any:
        """A Matplotlib figure of progress, the rates that changed, and any route or residuals."""
        from heritable.plots.run import plot_run

        return plot_run(self)

    def report(self, path: str | os.PathLike[str], title: str = "heritable run") -> None:
        """Write one self-contained HTML page: the answer, plots, diversity and failures."""
        from heritable.plots.report import page

        with replacing(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(page(self, title))

    def _repr_html_(self) -> str:
        from heritable.plots.report import notebook_view

        return notebook_view(self)
