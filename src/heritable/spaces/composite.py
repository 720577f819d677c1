"""Spaces whose genome is those of other spaces, end to end."""

import copy
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.native import IntRows, Ints, Word, Words, compiled
from heritable.native.machine import view
from heritable.rng import Rng, mix
from heritable.spaces.base import HASH_WEIGHTS, INSIDE, Part, Space, Variable


class Composite(Space):
    """Its flat form is a NumPy record. If there are `ranges`, the first space is a choice, and the
    fitness sees each later one only while that choice's gene lies in the space's range.

    A space that the fitness does not see is *idle*. It still holds a valid point.
    """

    spaces: list[Space]
    word_offsets: Ints
    byte_offsets: Ints
    ranges: IntRows

    def _join(self, spaces: list[Space], ranges: Sequence[tuple[int, int]] = ()) -> None:
        self.spaces = spaces
        self.ranges = np.array(ranges, np.int64).reshape(-1, 2)
        self.dtype = np.dtype([(f"f{i}", s.dtype) for i, s in enumerate(spaces)], align=True)
        self.word_offsets = np.array([0, *accumulate(space.width for space in spaces)])
        self.byte_offsets = np.array([field[1] for field in (self.dtype.fields or {}).values()])
        self.length = sum(space.length for space in spaces)
        self.width = int(self.word_offsets[-1])
        self.point_bytes = self.dtype.itemsize

    @compiled(inline=True)
    def _part(self, genome: Words, i: int) -> Words:
        return view(genome, self.word_offsets[i], self.spaces[i].width, np.uint64)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        for i in range(len(self.spaces)):
            self.spaces[i].sample(self._part(genome, i), rng)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        for i in range(len(self.spaces)):
            self.spaces[i].unpack(self._part(genome, i), flat + self.byte_offsets[i])

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        found = INSIDE
        for i in range(len(self.spaces)):
            part = self._part(genome, i)
            found = max(found, self.spaces[i].pack(flat + self.byte_offsets[i], part))
        return found

    @compiled
    def key(self, genome: Words) -> Word:
        total = np.uint64(0)
        ranges = self.ranges
        gene = view(genome, 0, 1, np.float64)[0]
        for i in range(len(self.spaces)):
            if not 0 < i <= len(ranges) or ranges[i - 1, 0] <= gene <= ranges[i - 1, 1]:
                total = mix(total + HASH_WEIGHTS[1]) + self.spaces[i].key(self._part(genome, i))
        return total

    def starting_at(self, genome: Words) -> Space:
        parts = np.split(genome, self.word_offsets[1:])
        spaces = [space.starting_at(parts[i]) for i, space in enumerate(self.spaces)]
        if spaces == self.spaces:
            return self
        moved = copy.copy(self)
        moved.spaces = spaces
        return moved

    def _rename(self, i: int, name: str | None) -> str | None:
        """The name here of what space `i` calls `name`."""
        raise NotImplementedError

    @property
    def parts(self) -> list[Part]:
        return [
            Part(self._rename(i, name), part, int(self.word_offsets[i]) + offset)
            for i, space in enumerate(self.spaces)
            for name, part, offset in space.parts
        ]

    @property
    def variables(self) -> list[Variable]:
        variables: list[Variable] = []
        for i, space in enumerate(self.spaces):
            first = len(variables)
            start = int(self.word_offsets[i])
            own = (0, *self.ranges[i - 1].tolist()) if 0 < i <= len(self.ranges) else (None, 0, 0)
            for name, leaf, offset, gate, least, most in space.variables:
                condition = own if gate is None else (first + gate, least, most)
                variables.append(Variable(self._rename(i, name), leaf, start + offset, *condition))
        return variables

    @property
    def bounds(self) -> tuple[NDArray[np.float64], ...]:
        return tuple(ends for space in self.spaces for ends in space.bounds)

    @property
    def is_numeric(self) -> bool:
        return False

    def present_batch(self, flats: NDArray[Any]) -> Any:
        return self.present_each(flats)

    @cached_property
    def _blank(self) -> NDArray[Any]:
        """One flat form, which supplies the idle spaces of points that a user gives."""
        return self.random_points(1, np.random.default_rng(0))


def fields_of(flat: Any) -> tuple[Any, ...]:
    """Python numbers, views of arrays, and a tuple for each record within."""
    return flat if type(flat) is tuple else flat.item()
