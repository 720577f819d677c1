"""What a run found."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.engine.failures import Failure
from heritable.engine.history import history_columns
from heritable.engine.rechecks.findings import repeatable
from heritable.engine.search import Search
from heritable.evaluators.base import RECORDED
from heritable.extras import import_extra
from heritable.native import Floats, WordRows
from heritable.pool import COST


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
    problem: the built-in problem that was solved, if any.
    """

    problem: Any = None

    def __init__(
        self, search: Search, seed: int, message: str, success: bool, failures: list[Failure]
    ) -> None:
        pool, history = search.pool, search.history
        invalid = search.invalid + search.closing.invalid
        self.violation, cost = search.reported_scores().tolist()
        self.feasible = self.violation == 0
        self.seed, self.success = seed, success and self.feasible
        self.message = message + "; no point met the constraints" * (0 < self.violation < math.inf)
        self._failures, self._failure_count = failures, len(failures)
        self.nfev, self.nit, self.invalid = search.calls, search.strategy.generation, invalid
        self.direction = "min" if search.sign > 0 else "max"
        self.space, self._sign = pool.space, search.sign
        self.fun, self.fun_error = math.nan, search.watch.error
        self.noisy, self.changes = search.watch.noisy, history.changes
        self.repeatable = repeatable(search)
        self._best = self._latest = None
        members = history.members[: history.measure(search.calls, invalid)]
        if not search.settled and not members.size:  # it ended within its first batch
            batch = search.batch
            members = batch.rows[: batch.count][search.sheet.states[: batch.count] == RECORDED]
        if search.has_best:
            self.fun = search.sign * cost + 0.0
            self._best, self._latest = pool.words[[pool.best]], history.latest.copy()
            self._latest[history.names.index("best")] = cost
        # Genomes stay packed until asked for: unpacked bits take eight times the memory.
        self._genomes, self._scores = pool.words.take(members, 0), pool.scores.take(members, 0)
        self._rates = {name: (r.column, r.value) for name, r in search.strategy.rates.items()}
        self._names, self._rows = history.names, history.rows
        if search.closing.calls and history.count and self._latest is not None:
            ends_here = history.rows[-1, history.names.index("nfev")] == search.nfev
            self._rows = history.rows[: history.count - int(ends_here)]  # the latest replaces it

    @cached_property
    def x(self) -> Any:
        return None if self._best is None else self.space.present(self.space.decode(self._best)[0])

    @cached_property
    def population(self) -> Any:
        """The members' points: an array with a row each, or a list for dicts and choices."""
        return self._points(self._genomes)

    def _points(self, genomes: WordRows) -> Any:
        flats = self.space.decode(genomes)
        return flats if self.space.is_numeric else [self.space.present(flat) for flat in flats]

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
            name: floats[:, column].copy() if column else np.full(len(floats), value)
            for name, (column, value) in self._rates.items()
        }

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        """Columns by name, with a row per generation; long runs are thinned evenly."""
        return history_columns(self._names, self._rows, self._latest, self._sign)

    @cached_property
    def failures(self) -> list[Failure]:
        """Each evaluation that raised, with its point and error; the first 10,000 at most."""
        return [
            Failure(self.space.present(self.space.decode(genome[None])[0]), error, nfev)
            for genome, error, nfev in self._failures[: self._failure_count]
        ]

    def summary(self) -> dict[str, Any]:
        """The fields that are printed."""
        names = ["message", "success", "fun", "x", "nfev", "nit", "seed"]
        names += ["violation"] * (0 < self.violation < math.inf) + ["invalid"] * (self.invalid > 0)
        names += ["fun_error"] * self.noisy + ["changes"] * (self.changes > 0)
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        width = max(map(len, summary := self.summary()))
        with np.printoptions(threshold=100):
            lines = [f"{name:>{width}}: {value}" for name, value in summary.items()]
        return "\n".join(line.replace("\n", "\n" + " " * (width + 2)) for line in lines)

    # The libraries behind the methods below take long to import, so they load on first use.

    def to_pandas(self) -> Any:
        """The history as a DataFrame."""
        return import_extra("pandas", "Result.to_pandas").DataFrame(self.history)

    def plot(self) -> Any:
        """A Matplotlib figure of progress and rates, and of the route for a `TSP`."""
        from heritable.plots.run import plot_run

        return plot_run(self)

    def report(self, path: str | os.PathLike[str], title: str = "heritable run") -> None:
        """Write one self-contained HTML page: the answer, plots, diversity and failures."""
        from heritable.plots.report import page

        Path(path).write_text(page(self, title), "utf-8", "backslashreplace")

    def _repr_html_(self) -> str:
        from heritable.plots.report import notebook_view

        return notebook_view(self)
