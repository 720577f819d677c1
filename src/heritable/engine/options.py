"""The keywords of `minimize` and its kin, grouped by who reads them."""

import os
from collections.abc import Callable
from typing import Any, TypedDict

from heritable.engine.stopping import Rules
from heritable.results.result import Result
from heritable.strategies.base import Algorithm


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
    on_error: str
    retries: int
    workers: Any
    timeout: float | None
    asynchronous: bool
    callback: Callable[[Result], Any] | None
    progress: bool | None


class Options(SearchOptions, RunOptions, total=False):
    pass


def stopping_rules(options: Any) -> Rules:
    return Rules(**{name: options.get(name) for name in StopOptions.__annotations__})
