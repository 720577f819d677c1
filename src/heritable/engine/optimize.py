"""One call for the usual case."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack, cast

from heritable.checks import instance, known_keywords
from heritable.details import LossName
from heritable.engine.options import Options, spells_out_options, stopping_rules
from heritable.engine.progress import Observer
from heritable.engine.runner import Runner, with_lasting_constraints
from heritable.engine.setup import Directions
from heritable.engine.stopping import Rules
from heritable.evaluators.constraints import read_constraints
from heritable.evaluators.residuals import SumOfSquares, read_loss
from heritable.native.kernels import notices
from heritable.problems.base import Problem
from heritable.results.fit import Fit
from heritable.results.front import Front
from heritable.results.result import Result
from heritable.spaces import as_space

_STRUCTURED_BUDGET = 20_000  # at any size, as each evaluation follows a search of its own


@spells_out_options
def minimize(fitness: Callable[[Any], Any], space: Any, **options: Unpack[Options]) -> Result:
    """Find the point of `space` where `fitness` is lowest.

    fitness: a function of one point, which may be compiled with `numba.njit`; or, with
        `vectorized=True`, a function of a batch that has a row per point.
    max_evals, max_generations, max_time, target, patience: the first to be met ends the run.
        `max_time` is in seconds of search, without compilation, and `patience` in generations
        without a gain. With none, the run ends after 20,000 evaluations, or more on large spaces.
    constraints: functions that are <= 0 where they hold, `Equal(function)`, `Guard(function)`,
        or SciPy's constraints. Any feasible point beats any infeasible one.
    on_error: "raise" ends the run with a `FitnessError`; "skip" ranks the point last.
    retries: how often a point whose evaluation raised is tried again first. Each try is counted.
    workers: where to evaluate: a count of processes (-1 for all cores), any
        `concurrent.futures.Executor`, or a Dask `Client`. Batches then suit them and the budget.
    timeout: seconds after which an evaluation is ended. It then fails.
    asynchronous: True keeps the workers busy when evaluations are of uneven length, by not
        waiting for whole batches. Such a run does not repeat exactly.
    checkpoint: a file that the run is saved to, and resumed from if it exists. The limits then
        count from the start of the whole run.
    callback: called with the `Result` after each generation, or after each evaluation of an
        expensive run. Returning True ends the run.
    progress: True or False to show or hide the bar. By default it shows in terminals and notebooks.
    algorithm, seed, initial, known, batch_size, expensive, threads, noisy, changing,
        keep_evaluations: as for `Optimizer`.
    """
    return optimize(fitness, space, "min", options)


@spells_out_options
def maximize(fitness: Callable[[Any], Any], space: Any, **options: Unpack[Options]) -> Result:
    """Find the point of `space` where `fitness` is highest. The options are those of `minimize`."""
    return optimize(fitness, space, "max", options)


@spells_out_options
def least_squares(
    residuals: Callable[[Any], Any],
    space: Any,
    *,
    loss: LossName = "linear",
    f_scale: float = 1.0,
    **options: Unpack[Options],
) -> Fit:
    """Find the point of `space` where the sum of the squared `residuals` is lowest.

    residuals: a function of one point that returns the model minus the data, as an array of any
        shape, or as the `fun` of an `Outcome`.
    loss: "soft_l1", "huber", "cauchy" or "arctan", as in SciPy, for data with outliers.
    f_scale: the size of residual beyond which such a loss gives way.

    The other options are those of `minimize`.
    """
    known_keywords(options, [*Options.__annotations__, "loss", "f_scale"])
    return cast(Fit, optimize(sum_of_squares(residuals, loss, f_scale), space, "min", options))


def sum_of_squares(residuals: Any, loss: LossName = "linear", f_scale: float = 1.0) -> SumOfSquares:
    instance("residuals", residuals, Callable, "a function")
    return SumOfSquares(residuals, read_loss(loss, f_scale))


@spells_out_options
def solve(problem: Problem, **options: Unpack[Options]) -> Result:
    """Optimise a built-in problem. The options are those of `minimize`."""
    instance("problem", problem, Problem, "one of heritable.problems")
    if options.get("algorithm") is None:
        if options.get("initial") is None:
            options["initial"] = problem.first_guess()
        if problem.structure and stopping_rules(options) == Rules():
            options["max_evals"] = _STRUCTURED_BUDGET
    return optimize(problem, problem, problem.direction, options)


@spells_out_options
def pareto(
    fitness: Callable[[Any], Any],
    space: Any,
    directions: Sequence[str] | Mapping[str, str] = ("min", "min"),
    **options: Unpack[Options],
) -> Front:
    """Find the best trade-offs between the objectives that `fitness` returns.

    `directions` has "min" or "max" for each objective. As a dict, such as {"mass": "min",
    "stiffness": "max"}, it names them too, and `fitness` may then return a dict. The options are
    those of `minimize`, except `target`, `patience` and `changing`.
    """
    known_keywords(options, [*Options.__annotations__, "directions"])
    if isinstance(directions, str) or len(directions) < 2:
        raise ValueError(f"directions must list two or more objectives, not {directions!r}")
    if not isinstance(directions, Mapping):
        directions = tuple(directions)
    return cast(Front, optimize(fitness, space, directions, options))


def optimize(
    fitness: Any,
    space: Any,
    direction: Directions,
    options: Options,
    observers: Sequence[Observer] = (),
) -> Result:
    known_keywords(options, Options.__annotations__)
    instance("the fitness", fitness, Callable, "a function")
    settings = with_lasting_constraints(options)
    constraints = read_constraints(settings["constraints"])
    known = settings.get("known")
    settings["observers"] = observers
    settings["has_residuals"] = isinstance(fitness, SumOfSquares)
    if settings.get("changing") is None and isinstance(fitness, Problem):
        is_in_doubt = constraints or known is not None
        settings["changing"] = fitness.changing or (None if is_in_doubt else False)
    if not isinstance(space, Problem):
        space = as_space(space)
    given = space.space if isinstance(space, Problem) else space
    settings["budget"] = stopping_rules(options).budget(given.length, 1)
    with notices(options.get("progress") is not False):
        runner = Runner(space, direction, settings)
    try:
        return runner.run(fitness, settings, totals=True)
    finally:
        runner.close()  # a traceback may keep it alive, and with it the checkpoint's lock
