"""Each constraint is a column of the evaluations, so it needs a name and a length of its own."""

import math

import numpy as np

from heritable.constraint_table import Requirement, Values
from heritable.errors import ScoreError
from heritable.evaluators.outcome import Reading
from heritable.evaluators.requirements import TOLD_VIOLATION
from heritable.results.records import Note
from heritable.spaces import List, Named, Space, Tree


class ConstraintNames:
    """Those of one run. The next may well have other constraints by the same names."""

    def __init__(self, space: Space) -> None:
        # Where points differ in their parts, so may their constraints.
        self.are_comparable = not any(
            variable.gate is not None or isinstance(variable.space, List | Tree)
            for variable in space.variables
        )
        self.new: list[Requirement] = []
        self._variables = set(space.names) if isinstance(space, Named) else set()
        self._met: set[Requirement] = set()
        self._sizes: dict[str, int] = {}

    def take_new(self) -> list[Requirement]:
        new = self.new
        self.new = []
        return new

    def notes_of(self, reading: Reading) -> list[Note]:
        """Each point's outputs with its constraints. Raises ScoreError if they are malformed."""
        constraints = reading.constraints or []
        outputs = reading.outputs or [{}] * len(constraints)
        scores = reading.objectives[:, 0].tolist()
        return [
            self._note(values, own, math.isfinite(score))
            for values, own, score in zip(constraints, outputs, scores, strict=True)
        ]

    def _note(self, values: Values, outputs: Note, is_scored: bool) -> Note:
        note = {}
        for requirement, value in values.items():
            name = requirement.name
            if requirement not in self._met:
                self._meet(requirement)
            if name in outputs:
                raise ScoreError(f"{name!r} names both a constraint and an output; rename one")
            # A call that gives up may return one number in place of its constraints.
            if is_scored and self.are_comparable:
                self._require_size(name, 1 if isinstance(value, float) else np.size(value))
            note[name] = value
        note.pop(TOLD_VIOLATION.name, None)
        return note | outputs

    def _meet(self, requirement: Requirement) -> None:
        if (name := requirement.name) in self._variables and requirement != TOLD_VIOLATION:
            raise ScoreError(f"{name!r} names both a constraint and a variable; rename one")
        self._met.add(requirement)
        self.new.append(requirement)

    def _require_size(self, name: str, size: int) -> None:
        if (usual := self._sizes.setdefault(name, size)) != size:
            raise ScoreError(
                f"the length of {name!r} changed from {usual} to {size}; "
                "give a number for every constraint each time, also where it holds"
            )
