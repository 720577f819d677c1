"""Each constraint is a column of the evaluations, so it needs a name and a length of its own."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from heritable.constraint_table import Requirement
from heritable.errors import ScoreError
from heritable.evaluators.outcome import Reading
from heritable.evaluators.requirements import TOLD_VIOLATION, ByPoint
from heritable.results.constraints import note_of
from heritable.spaces import List, Named, Space, Tree

_ADVICE = "give a number for every constraint each time, also where it holds"


class Layout(NamedTuple):
    """What the calls so far have returned, and so every later one must."""

    sizes: dict[str, int]
    keys: frozenset[str] = frozenset()  # the names that an `Outcome` gives

    def joined(self, other: "Layout") -> "Layout":
        """Raises ScoreError if they disagree."""
        if self.keys and other.keys and self.keys != other.keys:
            name = min(self.keys ^ other.keys)
            raise ScoreError(
                f"the constraint {name!r} is in some outcomes and not in others; {_ADVICE}"
            )
        for name, size in other.sizes.items():
            if (usual := self.sizes.get(name, size)) != size:
                raise ScoreError(
                    f"the length of {name!r} changed from {usual} to {size}; {_ADVICE}"
                )
        return Layout(self.sizes | other.sizes, self.keys or other.keys)


def refuse_variables(requirements: Iterable[Requirement], space: Space, error: type) -> None:
    variables = set(space.names) if isinstance(space, Named) else set()
    for requirement in requirements:
        if requirement.name in variables and requirement != TOLD_VIOLATION:
            raise error(f"{requirement.name!r} names both a constraint and a variable; rename one")


def _places_to_check(reading: Reading) -> Iterable[int]:
    """Points whose values came as columns are all alike, so one with a score stands for them."""
    if isinstance(reading.constraints, ByPoint):
        return [int(np.isfinite(reading.objectives[:, 0]).argmax())]
    return range(len(reading.objectives))


class ConstraintNames:
    """Those of one run. The next may well have other constraints by the same names."""

    def __init__(self, space: Space) -> None:
        # Where points differ in their parts, so may their constraints.
        self._are_comparable = not any(
            variable.gate is not None or isinstance(variable.space, List | Tree)
            for variable in space.variables
        )
        self.layout = Layout({})
        self._space = space
        self._met: set[Requirement] = set()

    def check(self, reading: Reading, is_strict: bool) -> list[Requirement]:
        """Returns the requirements that are new.

        If they are malformed, it raises ScoreError and remembers nothing of them.
        """
        is_strict &= self._are_comparable
        layout = self.layout
        for keys in reading.outcome_keys if is_strict else ():
            if keys != layout.keys:
                layout = layout.joined(Layout({}, keys))
        each = reading.constraints or []
        new: dict[Requirement, None] = {}
        for place in _places_to_check(reading):
            sizes = {}
            for requirement, value in each[place].items():
                size = 1 if isinstance(value, float) else value.size
                if size != layout.sizes.get(requirement.name):
                    sizes[requirement.name] = size
                if requirement not in self._met:
                    new[requirement] = None
            # A call that gives up may return one number in place of its constraints.
            if sizes and is_strict and math.isfinite(reading.objectives[place, 0]):
                layout = layout.joined(Layout(sizes))
        for outputs, values in zip(reading.outputs or (), each, strict=False):
            if shared := note_of(values).keys() & outputs.keys():
                name = min(shared)
                raise ScoreError(f"{name!r} names both a constraint and an output; rename one")
        if new:
            refuse_variables(new, self._space, ScoreError)
            self._met.update(new)
        self.layout = layout
        return list(new)
