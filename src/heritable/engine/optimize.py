"""One call for the usual case."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from heritable.checks import instance, known_keywords
from heritable.engine.optimizer import Optimizer, SpaceSetting
from heritable.engine.result import Result
from heritable.engine.run import Callback
from heritable.engine.stopping import Rules
from heritable.native.cache import notices
from heritable.problems.base import Problem
from heritable.spaces import as_space
from heritable.strategies.base import Algorithm

_VECTORIZED_BATCH = 32


class _SearchOptions(TypedDict, total=False):
    algorithm: Algorithm | None
    seed: int | None
    initial: Any
    batch_size: int | None
    threads: int | None


class _StopOptions(TypedDict, total=False):
    max_evals: int | None
    max_generations: int | None
    max_time: float | None
    target: float | None
    patience: int | None


class Options(_SearchOptions, _StopOptions, total=False):
    vectorized: bool
    on_error: str
    callback: Callback | None
    progress: bool | None


def minimize(
    fitness: Callable[[Any], Any], space: SpaceSetting, **options: Unpack[Options]
) -> Result:
    """Find the point of `space` where `fitness` is lowest.

    fitness: a function of one point, which may be compiled with `numba.njit`; or, with
        `vectorized=True`, a function of a batch that has a row per point.
    max_evals, max_generations, max_time, target, patience: the first to be met ends the run.
        `max_time` is in seconds of search, without compilation, and `patience` in generations
        without a gain. With none, the run ends after 20,000 evaluations, or more on large spaces.
    on_error: "raise" ends the run with a `FitnessError`; "skip" ranks the point last.
    callback: called with the `Result` after each generation. Returning True ends the run.
    progress: True or False to show or hide the bar. By default it shows in terminals and notebooks.
    algorithm, seed, initial, batch_size, threads: as for `Optimizer`.
    """
    return _optimize(fitness, space, "min", options)


def maximize(
    fitness: Callable[[Any], Any], space: SpaceSetting, **options: Unpack[Options]
) -> Result:
    """Find the point of `space` where `fitness` is highest. The options are those of `minimize`."""
    return _optimize(fitness, space, "max", options)


def solve(problem: Problem, **options: Unpack[Options]) -> Result:
    """Optimise a built-in problem. The options are those of `minimize`."""
    instance("problem", problem, Problem, "one of heritable.problems")
    return _optimize(problem, problem, problem.direction, options)


def _optimize(
    fitness: Any, domain: SpaceSetting | Problem, direction: str, given: Options
) -> Result:
    options: dict[str, Any] = dict(given)
    known_keywords(options, Options.__annotations__)
    instance("the fitness", fitness, Callable, "a function")
    rules = Rules(**{name: options.get(name) for name in _StopOptions.__annotations__})
    settings = {name: options.pop(name, None) for name in _SearchOptions.__annotations__}
    if options.get("vectorized") and settings["batch_size"] is None:
        settings["batch_size"] = _VECTORIZED_BATCH
    space = domain.space if isinstance(domain, Problem) else as_space(domain)
    with notices(options.get("progress") is not False):
        optimizer = Optimizer(
            domain if isinstance(domain, Problem) else space,
            direction,
            budget=rules.budget(space.length, 1),
            **settings,
        )
    return optimizer.run(fitness, **options)
