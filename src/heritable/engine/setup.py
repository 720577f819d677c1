"""From the user's arguments to what a search is built from."""

import contextlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import config

from heritable.checks import instance, one_of, whole
from heritable.constraint_table import Requirement
from heritable.distances import Distances
from heritable.evaluators.constraints import read_constraints
from heritable.evaluators.objective_names import Names, read_objective_names
from heritable.native import WordRows
from heritable.parallel.choose import crew_for
from heritable.plan import Facts
from heritable.problems.base import Problem
from heritable.spaces import Named, Space, as_space
from heritable.spaces.normal_form import NormalForm, as_given, normal_form
from heritable.strategies.base import Algorithm, Ensemble

Directions = str | Sequence[str] | Mapping[str, str]  # a dict names the objectives


@dataclass(frozen=True)
class Setup:
    """What a stage needs besides the facts, which only choose it."""

    form: NormalForm
    directions: tuple[str, ...]
    seed: int
    initial: WordRows  # in the normal form, and perhaps with the columns of an earlier pool
    threads: int
    structure: Any = None  # what a built-in problem knows of its space, such as `Distances`
    objective_names: Names = ()

    @property
    def is_tour(self) -> bool:
        return isinstance(self.structure, Distances) and self.directions == ("min",)


def space_and_structure(given: Any) -> tuple[Space, Any]:
    if isinstance(given, Problem):
        return given.space, given.structure
    return as_space(given), None


def form_for(space: Space, algorithm: Algorithm | None) -> NormalForm:
    """An explicit algorithm runs exactly as written, and so on the space as it was given."""
    if isinstance(algorithm, Ensemble):
        algorithm = algorithm.algorithm
    return normal_form(space) if algorithm is None else as_given(space)


def read_setup(
    given: Any, direction: Directions | None, options: Mapping[str, Any]
) -> tuple[Setup, Facts]:
    """`given` is a space or a problem. Bad options raise an error that names them."""
    if direction is None:
        direction = given.direction if isinstance(given, Problem) else "min"
    by_name = direction if isinstance(direction, Mapping) else {}
    if by_name:
        direction = list(by_name.values())
    listed: Any = direction if isinstance(direction, list | tuple) and direction else [direction]
    directions = tuple(one_of("direction", one, ("min", "max")) for one in listed)
    algorithm = options.get("algorithm")
    instance("algorithm", algorithm, Algorithm | None, "an algorithm such as GA()")
    seed = _whole_or_none(options, "seed", 0)
    space, structure = space_and_structure(given)
    form = form_for(space, algorithm)
    setup = Setup(
        form=form,
        directions=directions,
        seed=secrets.randbits(32) if seed is None else seed,
        initial=form.from_given(genomes_given(space, options.get("initial"), "initial")),
        threads=_whole_or_none(options, "threads", 1, 4096) or config.NUMBA_NUM_THREADS,
        structure=structure,
        objective_names=read_objective_names(by_name, space),
    )
    facts = Facts(
        space=form.space,
        objectives=len(directions),
        algorithm=algorithm,
        budget=_whole_or_none(options, "budget", 1),
        batch_size=_whole_or_none(options, "batch_size", 1, 10**7),
        expensive=one_of("expensive", options.get("expensive"), (None, True, False)),
        noisy=instance("noisy", options.get("noisy"), bool | None, "True, False or None"),
        changing=instance("changing", options.get("changing"), bool | None, "True, False or None"),
        is_tour=setup.is_tour,
        has_residuals=bool(options.get("has_residuals")),
        has_constraints=bool(requirements_in(options)),
        **batch_facts(options),
    )
    return setup, facts


def requirements_in(options: Mapping[str, Any]) -> list[Requirement]:
    return [constraint.requirement for constraint in read_constraints(options.get("constraints"))]


def batch_facts(options: Mapping[str, Any]) -> dict[str, Any]:
    workers = options.get("workers")
    return {
        "vectorized": bool(options.get("vectorized")),
        "workers": 0 if workers is None else crew_for(workers, None).size,
        "asynchronous": bool(options.get("asynchronous")),
    }


def _whole_or_none(options: Mapping[str, Any], name: str, *limits: int) -> int | None:
    value = options.get(name)
    return None if value is None else whole(name, value, *limits)


def genomes_given(space: Space, points: Any, name: str) -> WordRows:
    """The argument `name` is one point, or a list, tuple, array or DataFrame of them."""
    if hasattr(points, "to_dict") and isinstance(space, Named):
        points = points.to_dict("records") if points.ndim == 2 else points.to_dict()
    elif hasattr(points, "__array__"):
        points = np.asarray(points)[()]
    listed = isinstance(points, list | tuple) or np.ndim(points) > 0
    if points is None or (listed and len(points) == 0):
        return np.zeros((0, space.width), np.uint64)
    if listed and space.is_array:
        listed = np.ndim(points[0]) >= len(space.dtype.shape)
    elif listed and not space.is_numeric:
        with contextlib.suppress(ValueError):  # a choice's value may itself be a sequence
            return space.encode([points], name)
    return space.encode(points if listed else [points], name)
