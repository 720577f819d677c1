"""What `Optimizer.ask` requires of a point: the values of fixed variables, and the rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.constraint_table import Values
from heritable.evaluators.constraints import Constraint
from heritable.evaluators.requirements import violations_of
from heritable.native import WordRows, Words
from heritable.spaces import Named, Space
from heritable.spaces.normal_form import NormalForm


@dataclass(frozen=True)
class Conditions:
    """Its methods take genomes in the normal form."""

    form: NormalForm
    rules: tuple[Constraint, ...]
    fixed: dict[int, Words]  # by their offset in a genome of the user's space

    def hold(self, genomes: WordRows) -> WordRows:
        """Copies in which the fixed variables have their values."""
        given = self.form.to_given(genomes).copy()
        for offset, words in self.fixed.items():
            given[:, offset : offset + len(words)] = words
        return self.form.from_given(given)

    def allows(self, genomes: WordRows) -> NDArray[np.bool_]:
        values = rule_values(self.rules, self.form.given, self.form.to_given(genomes))
        return np.asarray(violations_of(values) == 0)


def rule_values(rules: tuple[Constraint, ...], space: Space, genomes: WordRows) -> list[Values]:
    """Each rule gets a point of its own, as it may write to it."""
    each: list[Values] = [{} for _ in genomes]
    for rule in rules:
        for values, flat in zip(each, space.decode(genomes), strict=True):
            values[rule.requirement] = rule.value(space.present(flat), None)
    return each


def read_fixed(fixed: Any, space: Space) -> dict[int, Words]:
    if fixed is None or not instance("fixed", fixed, Mapping, "a dict of values by name"):
        return {}
    if not isinstance(space, Named):
        raise ValueError(f"fixed needs a space that is a dict of variables, not {space!r}")
    names = [name for name, own in space.keys.items() if len(own.variables) == 1]
    for name in fixed:
        if name not in names:
            raise ValueError(
                f"fixed names {name!r}, but the variables that it can hold are {names}"
            )
    return {
        offset: leaf.encode([fixed[name]], f"fixed[{name!r}]")[0]
        for name, leaf, offset, *_ in space.variables
        if name in fixed
    }


def as_typed(points: list[dict[str, Any]], fixed: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A real on a log scale comes back from its genome with other last digits."""
    for point in points:
        for name in fixed.keys() & point.keys():
            if isinstance(point[name], float):
                point[name] = float(fixed[name])
    return points
