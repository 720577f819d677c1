"""Giving each worker's copy of a random generator a stream of its own.

A noisy fitness that holds a seeded generator would otherwise draw the same noise on every worker,
and repeats of a point would pass for independent. This is sent to workers by value.
"""

import gc
import pickle
import random
import threading
from collections import deque
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_GENERATORS = random.Random, np.random.BitGenerator
_MOST_OBJECTS = 20_000  # that are searched for generators, nearest to the job first


class Reseeding:
    """A job whose generators are seeded afresh once it has been seen to advance them.

    Seeding them on arrival would change a fitness that repeats: one that draws its data on the
    first call, or that draws from a copy, as scikit-learn's `clone` does.
    """

    def __init__(self, job: Callable[..., Any]) -> None:
        self._job = job
        self._calls = 0
        self._lock = threading.Lock()
        self._unmoved = [(generator, _state(generator)) for generator in _generators(job)]

    def __call__(self, *arguments: Any) -> Any:
        answer = self._job(*arguments)
        with self._lock:
            self._calls += 1
            if self._calls.bit_count() == 1:  # ever more seldom, since most never move
                self._unmoved = [pair for pair in self._unmoved if not _reseed_if_moved(*pair)]
        return answer


def _state(generator: Any) -> bytes:
    is_pythons = isinstance(generator, random.Random)
    return pickle.dumps(generator.getstate() if is_pythons else generator.state)


def _reseed_if_moved(generator: Any, state: bytes) -> bool:
    if _state(generator) == state:
        return False
    if isinstance(generator, random.Random):
        generator.seed()
    else:
        generator.state = type(generator)().state
    return True


def _generators(job: Any) -> list[Any]:
    """The global generators, and those within the job's reach. Other tasks' are left alone."""
    pending = deque([job, random.random, np.random.random])
    met: dict[int, Any] = {}
    while pending and len(met) < _MOST_OBJECTS:
        if id(thing := pending.popleft()) not in met:
            met[id(thing)] = thing
            pending.extend(filter(gc.is_tracked, _used_by(thing)))
    found = [t for t in met.values() if issubclass(type(t), _GENERATORS)]
    return [generator for generator in found if not isinstance(generator, random.SystemRandom)]


def _used_by(thing: Any) -> list[Any]:
    """Of a module, only what a function names counts, or the search would cover the process."""
    kind = type(thing)
    if kind is FunctionType:
        names = _names(thing.__code__)
        scopes = [thing.__globals__]
        used = []
        for scope in scopes:
            used += (values := [scope[name] for name in names if name in scope])
            inner = (vars(value) for value in values if type(value) is ModuleType)
            scopes += [new for new in inner if all(new is not old for old in scopes)]
        return [*used, thing.__closure__, thing.__defaults__, thing.__kwdefaults__]
    is_data = kind in (list, tuple, dict, set) and len(thing) > _MOST_OBJECTS
    is_module = issubclass(kind, ModuleType) or (kind is dict and "__spec__" in thing)
    return [] if is_data or is_module or issubclass(kind, _GENERATORS) else gc.get_referents(thing)


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
