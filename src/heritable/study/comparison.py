"""Several algorithms over many seeds, compared per evaluation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from tqdm import tqdm

from heritable.checks import instance, one_of, whole
from heritable.engine.optimize import maximize, minimize, solve
from heritable.native import FloatRows, Ints
from heritable.problems.base import Problem
from heritable.results.result import Result
from heritable.strategies.base import Algorithm
from heritable.study.estimates import median_of
from heritable.study.text import aligned

_CHECKPOINTS = 200  # spaced evenly, and as many again spaced geometrically
_MOST_SEEDS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Print it for a table.

    evaluations: the counts at which the runs are compared, ending with the budget.
    best: for each algorithm, the best fitness so far, with a row per seed and a column per count.
        It is infinitely bad until a run's first population has scored.
    to_target: for each algorithm, the evaluations that each seed took to reach the target;
        infinite if it did not. Empty if there was no target.
    """

    direction: str
    seeds: list[int]
    evaluations: Ints
    best: dict[str, FloatRows]
    to_target: dict[str, Any]

    def table(self, evaluations: int | None = None) -> list[dict[str, Any]]:
        """A row per algorithm, best first, at the budget or the last count within `evaluations`."""
        limit = self.evaluations[-1] if evaluations is None else evaluations
        column = np.searchsorted(self.evaluations, whole("evaluations", limit, 1), "right") - 1
        sign = 1 if self.direction == "min" else -1
        rows = []
        for name, curves in self.best.items():
            found = curves[:, column]
            best, worst = np.sort(found)[[0, -1]][::sign].tolist()
            row = {"algorithm": name, "median": median_of(found), "best": best, "worst": worst}
            if self.to_target:
                times = np.where(self.to_target[name] <= limit, self.to_target[name], np.inf)
                row["reached target"] = int(np.isfinite(times).sum())
                row["evaluations to target"] = median_of(times)
            rows.append(row)
        last = "evaluations to target" if self.to_target else "median"
        return sorted(rows, key=lambda row: (sign * row["median"].value, row[last].value))

    def __repr__(self) -> str:
        return (
            f"Best fitness after {self.evaluations[-1]:,} evaluations, over {len(self.seeds)} "
            f"seeds; 95% intervals in brackets\n{aligned(self.table(), 6)}"
        )

    def plot(self) -> Any:
        """A Matplotlib figure of the median best fitness against evaluations."""
        from heritable.plots.canvas import fit_scale, new_figure
        from heritable.study.curves import Curve

        figure, (axes,) = new_figure(panel=(6.4, 4.2))
        curves = [Curve(name, self.evaluations, median_of(b)) for name, b in self.best.items()]
        lines = [curve.draw(axes) for curve in curves]
        medians = np.concatenate([c.y.value[np.isfinite(c.y.value)] for c in curves])
        fit_scale(axes, medians)
        axes.set(xlabel="evaluations", ylabel="best fitness so far", xscale="log")
        axes.set_title(f"Median of {len(self.seeds)} seeds, with its 95% interval")
        axes.legend(handles=lines, frameon=False)
        return figure


def compare(
    fitness: Callable[[Any], Any],
    space: Any = None,
    *,
    algorithms: Mapping[str, Algorithm | None],
    max_evals: int,
    seeds: int | Iterable[int] = 10,
    direction: str | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Run each algorithm once per seed, with the same budget of evaluations.

    fitness, space: as for `minimize`; or a built-in problem alone.
    algorithms: by name. None stands for the default.
    seeds: how many, counting from 0, or the seeds themselves.
    direction: "min" or "max"; for a problem, its own.
    options: passed on to `minimize`, such as `target` or `vectorized`.
    """
    instance("algorithms", algorithms, Mapping, 'a dict such as {"default": None, "GA": GA()}')
    whole("the number of algorithms", len(algorithms), 1)
    for name, algorithm in algorithms.items():
        instance(f"algorithms[{name!r}]", algorithm, Algorithm | None, "an algorithm or None")
    if clashing := options.keys() & {"algorithm", "seed", "checkpoint"}:
        raise TypeError(f"compare makes many runs, so it takes no {min(clashing)!r}")
    if not isinstance(seeds, Iterable):
        seeds = range(whole("seeds", seeds, 1, _MOST_SEEDS))
    seeds = [whole("seeds", seed) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("seeds must be one or more different numbers")
    budget = whole("max_evals", max_evals, 1)
    direction, run = _runner(fitness, space, direction)

    spacings = [spaced(1, budget, _CHECKPOINTS) for spaced in (np.linspace, np.geomspace)]
    counts = np.unique(np.rint(spacings).astype(np.int64))
    best: dict[str, list[Any]] = {name: [] for name in algorithms}
    times: dict[str, list[float]] = {name: [] for name in algorithms}
    # Seeds come first, so that an algorithm that does not suit the space fails at once.
    jobs = list(product(seeds, algorithms))
    hidden = None if progress is None else not progress
    for seed, name in tqdm(jobs, unit="run", delay=1, disable=hidden):
        result = run(
            algorithm=algorithms[name], seed=seed, max_evals=budget, progress=False, **options
        )
        best[name].append(_best_so_far(result, counts))
        times[name].append(result.nfev if result.success else np.inf)
    timed = times if options.get("target") is not None else {}
    return Comparison(
        direction,
        seeds,
        counts,
        {name: np.array(rows) for name, rows in best.items()},
        {name: np.array(values, float) for name, values in timed.items()},
    )


def _runner(fitness: Any, space: Any, direction: str | None) -> tuple[str, Callable[..., Result]]:
    if space is None:
        problem = instance("without a space, the fitness", fitness, Problem, "a built-in problem")
        one_of("direction", direction or problem.direction, [problem.direction])
        return problem.direction, lambda **options: solve(problem, **options)
    direction = one_of("direction", direction or "min", ("min", "max"))
    optimize = minimize if direction == "min" else maximize
    return direction, lambda **options: optimize(fitness, space, **options)


def _best_so_far(result: Result, counts: Ints) -> Any:
    """The history's last word at or before each count, so that no run gets credit early."""
    nothing = np.inf if result.direction == "min" else -np.inf
    rows = np.searchsorted(result.history["nfev"], counts, "right")
    return np.r_[nothing, result.history["best"]][rows]
