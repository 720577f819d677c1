"""What a run found."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.engine.evaluations import Evaluations, points_of
from heritable.engine.history import by_evaluation, history_columns
from heritable.engine.ledger import GUARD_WEIGHT
from heritable.engine.log import NUMBER, ranking
from heritable.engine.rechecks.findings import findings, repeatable
from heritable.engine.search import Search
from heritable.extras import import_extra
from heritable.native import FloatRows, Floats
from heritable.pool import COST, OBJECTIVES, VIOLATION
from heritable.spaces.base import keys_of

_RESTARTED = "; the search was restarted from the population of an older checkpoint"


class _Failure(NamedTuple):
    x: Any
    error: str  # the exception's type and message
    nfev: int  # evaluations made by then


class Failure(_Failure):
    traceback = ""  # beside the tuple, which programs unpack as three


class Result:
    """A search as it stood at one moment. Reading it never calls the fitness.

    x, fun: the best point evaluated and its fitness; None and NaN if nothing has scored.
    nfev, nit: evaluations and generations.
    invalid: evaluations that failed, or gave NaN or an infinitely bad score.
    feasible, violation: whether `x` meets the constraints, and by how much it misses them.
    success: false if `x` is not feasible, the run was cut off, or it missed its target.
    message: why the run ended, and what was noticed of the fitness.
    noisy, fun_error: whether the fitness was treated as noisy. If so, `fun` is a mean of fresh
        evaluations and `fun_error` its standard error, which is otherwise NaN.
    changes: how often the fitness was seen or said to change.
    repeatable: False if a point did not repeat its score, True if all did that were scored
        again, and None if none was.
    seed: repeats the run.
    restarted: whether it came from a checkpoint that could not be continued step for step.
    problem: the built-in problem that was solved, if any.
    """

    def __init__(self, search: Search, message: str, success: bool) -> None:
        pool, history, ledger, watch = search.pool, search.history, search.ledger, search.watch
        self.space = pool.space
        self._signs = search.signs
        self._sign = float(search.signs[0])
        self.direction = search.directions[0]
        self.seed = search.seed
        self.problem = search.problem
        self.nfev = ledger.nfev
        self.nit = search.strategy.generation
        self.invalid = ledger.invalid
        self.violation, cost = watch.reported_scores().tolist()
        if cost == math.inf and ledger.nfev == ledger.invalid == 0:  # guards let nothing through
            self.violation /= GUARD_WEIGHT
        self.feasible = self.violation == 0
        success &= not (watch.is_refuted and ledger.has_known and not watch.is_corrected)
        self.success = success and self.feasible
        self.restarted = search.restarted
        self.message = message + "; no point met the constraints" * (0 < self.violation < math.inf)
        self.message += findings(search) + _RESTARTED * self.restarted
        self.fun: Any = self._sign * cost + 0.0 if cost < math.inf else math.nan
        self.noisy = watch.noisy
        self.fun_error = watch.error
        self.changes = ledger.changes
        self.repeatable = repeatable(search)

        # Genomes stay packed until asked for: unpacked bits take eight times the memory.
        self._best = pool.words[[pool.best]] if search.has_best else None
        self._answer = search.answer()
        (self._genomes, self._scores) = search.members()
        self._rates = {name: (r.column, r.value) for name, r in search.strategy.rates.items()}
        self._failures = ledger.failures
        self._failure_count = len(ledger.failures)
        log = ledger.log
        self._log = log.rows
        self._notes = log.notes
        self._is_partial = log.is_partial or log.lacks_files
        self._names = history.names
        self._rows = history.rows
        self._latest = history.latest[:0]
        self._is_slow = search.is_slow and self.repeatable is not False and not self._is_partial
        if cost < math.inf:
            history.measure(ledger.nfev)
            self._latest = history.latest.copy()
            self._latest[history.names.index("best")] = cost
            searched = ledger.nfev - ledger.final_checks
            if history.count and self._rows[-1, history.names.index("nfev")] == searched:
                self._rows = self._rows[:-1]  # the latest row replaces it

    @cached_property
    def x(self) -> Any:
        return None if self._best is None else self.space.present(self.space.decode(self._best)[0])

    @cached_property
    def population(self) -> Any:
        """The members' points: an array with a row each, or a list for dicts and choices."""
        return points_of(self.space, self._genomes)

    @cached_property
    def scores(self) -> Floats:
        """The members' fitness; NaN where it was unusable."""
        costs = self._scores[:, COST]
        return np.where(costs < np.inf, self._sign * costs + 0.0, np.nan)

    @cached_property
    def rates(self) -> dict[str, Floats]:
        """The members' own rates, by the names that `history` gives their means."""
        floats = self._genomes.view(np.float64)
        return {
            name: floats[:, column].copy()
            if 0 < column < floats.shape[1]
            else np.full(len(floats), value)
            for name, (column, value) in self._rates.items()
        }

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        """Columns by name, with a row per generation; long runs are thinned evenly."""
        rows = np.vstack([self._rows, self._latest]) if self._latest.size else self._rows
        if self._is_slow and len(self._log) == self.nfev and len(rows):
            floats = self._log[:, self.space.width :].view(np.float64)
            floats = floats[np.argsort(floats[:, NUMBER], kind="stable")]
            costs = self._signs * floats[:, : len(self._signs)]
            rows = by_evaluation(self._names, rows, ranking(floats, self._signs)[1], costs)
        return history_columns(self._names, rows, self._sign)

    @cached_property
    def evaluations(self) -> Evaluations:
        """Every point that was evaluated or known, with its outcome, in the order of the calls.

        Where they were not kept, it has the answer and the population.
        """
        rows, notes = self._log, self._notes
        if not len(rows) and self._is_partial:
            rows = np.vstack(
                [self._as_log(*self._answer), self._as_log(self._genomes, self._scores)]
            )
        listed = [notes.get(row, {}) for row in range(len(self._log))] if notes else []
        table = Evaluations(self.space, self._signs, rows, listed, self._is_partial)
        return table.in_order_of_calls()

    def _as_log(self, genomes: Any, scores: FloatRows) -> Any:
        costs = scores[:, OBJECTIVES:] if len(self._signs) > 1 else scores[:, [COST]]
        others = np.tile([np.nan, 0, self.changes], (len(scores), 1))
        floats = np.column_stack([self._signs * costs + 0.0, scores[:, VIOLATION], others])
        return np.hstack([genomes[:, : self.space.width], floats.view(np.uint64)])

    def _answer_table(self) -> Evaluations:
        """The best point, or the front, with the outputs that the fitness gave there."""
        rows = self._as_log(*self._answer)
        notes = []
        if self._notes:
            # A run that goes on adds to the notes.
            noted = {row: note for row, note in self._notes.copy().items() if row < len(self._log)}
            logged = keys_of(self.space, self._log[list(noted)]).tolist()
            by_key = dict(zip(logged, noted.values(), strict=True))
            notes = [by_key.get(key, {}) for key in keys_of(self.space, rows).tolist()]
        return Evaluations(self.space, self._signs, rows, notes, False)

    def top(self, count: int, apart: float = 0.0) -> Evaluations:
        """The best distinct points, best first.

        apart: no two are closer than this, in the measure of `history["diversity"]`.
        """
        return self.evaluations.top(count, apart)

    @cached_property
    def failures(self) -> list[Failure]:
        """Each evaluation that raised, with its `x`, `error`, `nfev` and `traceback`.

        It has the first 10,000 at most, and the tracebacks of the first 1,000.
        """
        failures = []
        for own in sorted(self._failures[: self._failure_count], key=lambda own: own.nfev):
            x = self.space.present(self.space.decode(own.genome[None])[0])
            failures.append(failure := Failure(x, own.error, own.nfev))
            failure.traceback = own.traceback
        return failures

    def summary(self) -> dict[str, Any]:
        """The main fields by name, as `heritable run --json` prints them."""
        names = ["message", "success", "fun", "x", "nfev", "nit", "seed"]
        names += ["violation"] * (0 < self.violation < math.inf) + ["invalid"] * (self.invalid > 0)
        names += ["fun_error"] * self.noisy + ["changes"] * (self.changes > 0)
        return {name: getattr(self, name) for name in names}

    # What the methods below need takes long to import, so it loads on first use.

    def __repr__(self) -> str:
        from heritable.plots.answer import Answer

        return str(Answer(self))

    def importance(self) -> dict[str, float]:
        """Each variable's share of the score's variation over the region searched.

        It is estimated from `evaluations`, and includes what a variable does jointly with others.
        """
        from heritable.engine.importance import importance

        table = self.evaluations.distinct()
        return importance(self.space, table.genomes, self._signs * np.column_stack([table["fun"]]))

    def to_pandas(self) -> Any:
        """The history as a DataFrame; `evaluations.to_pandas()` has the points."""
        return import_extra("pandas", "Result.to_pandas").DataFrame(self.history)

    def plot(self) -> Any:
        """A Matplotlib figure of progress, the rates that changed, and the route of a `TSP`."""
        from heritable.plots.run import plot_run

        return plot_run(self)

    def report(self, path: str | os.PathLike[str], title: str = "heritable run") -> None:
        """Write one self-contained HTML page: the answer, plots, diversity and failures."""
        from heritable.plots.report import page

        Path(path).write_text(page(self, title), "utf-8", "backslashreplace")

    def _repr_html_(self) -> str:
        from heritable.plots.report import notebook_view

        return notebook_view(self)
