"""The keywords of `minimize` and its kin, grouped by who reads them."""

import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, TypeVar, get_args

from heritable.engine.stopping import Rules
from heritable.results.result import Result
from heritable.strategies.base import Algorithm

_Function = TypeVar("_Function", bound=Callable[..., Any])


class SearchOptions(TypedDict, total=False):
    algorithm: Algorithm | None
    seed: int | None
    initial: Any
    known: Any
    batch_size: int | None
    expensive: bool | None
    keep_evaluations: bool | None
    threads: int | None
    noisy: bool | None
    changing: bool | None
    checkpoint: str | os.PathLike[str] | None


class StopOptions(TypedDict, total=False):
    max_evals: int | None
    max_generations: int | None
    max_time: float | None
    target: float | None
    patience: int | None


class RunOptions(StopOptions, total=False):
    vectorized: bool
    constraints: Any
    on_error: Literal["raise", "skip"]
    retries: int
    workers: Any
    timeout: float | None
    asynchronous: bool
    callback: Callable[[Result], Any] | None
    progress: bool | None


class Options(SearchOptions, RunOptions, total=False):
    pass


# Any other option is None unless it is given.
_DEFAULTS = {"vectorized": False, "on_error": "raise", "retries": 0, "asynchronous": False}


def option(options: Mapping[str, Any], name: str) -> Any:
    return options.get(name, _DEFAULTS.get(name))


def spells_out_options(function: _Function) -> _Function:
    """Show `help` and notebooks each keyword in place of `**options: Unpack[...]`.

    The function still takes any keyword, so that it can suggest the right one for a misspelt one.
    """
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    (keywords,) = get_args(options.annotation)
    for name, annotation in keywords.__annotations__.items():
        default = _DEFAULTS.get(name)
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def stopping_rules(options: Any) -> Rules:
    return Rules(**{name: options.get(name) for name in StopOptions.__annotations__})
