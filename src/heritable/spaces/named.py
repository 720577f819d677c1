"""A dict of spaces: one genome made of several parts."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.native import Ints, Word, Words, compiled
from heritable.native.machine import view
from heritable.rng import Rng, mix
from heritable.spaces.base import INSIDE, Part, Space, Variable, product
from heritable.spaces.box import Reals

_EXAMPLE = "a space such as Reals(0, 1, size=3), Bits(20) or Permutation(10)"


class Named(Space):
    """What a dict of spaces becomes. Its flat form is a NumPy record."""

    spaces: list[Space]
    word_offsets: Ints
    byte_offsets: Ints

    def __init__(self, spaces: Mapping[str, Space]) -> None:
        if not spaces:
            raise ValueError("space is an empty dict")
        self.names = [instance("a name in space", name, str, "text") for name in spaces]
        self.spaces = [instance(f"space[{n!r}]", spaces[n], Space, _EXAMPLE) for n in self.names]
        named = zip(self.names, self.spaces, strict=True)
        self._indirect = [(name, space) for name, space in named if not space.is_numeric]
        fields = [(f"f{i}", space.dtype) for i, space in enumerate(self.spaces)]
        self.dtype = np.dtype(fields, align=True)
        self.word_offsets = np.array([0, *accumulate(space.width for space in self.spaces)])
        self.byte_offsets = np.array([field[1] for field in (self.dtype.fields or {}).values()])
        self.length = sum(space.length for space in self.spaces)
        self.width, self.point_bytes = int(self.word_offsets[-1]), self.dtype.itemsize

    def __repr__(self) -> str:
        return repr(dict(zip(self.names, self.spaces, strict=True)))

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
        for i in range(len(self.spaces)):
            total = mix(total) + self.spaces[i].key(self._part(genome, i))
        return total

    @property
    def point_count(self) -> float:
        return product([space.point_count for space in self.spaces])

    @property
    def variables(self) -> list[Variable]:
        return [Variable(*part) for part in self.parts]

    @property
    def parts(self) -> list[Part]:
        return list(map(Part, self.names, self.spaces, self.word_offsets.tolist()))

    @property
    def is_numeric(self) -> bool:
        return False

    def _fields_of(self, flats: Any) -> list[tuple[str, Space, Any]]:
        return [(self.names[i], space, flats[f"f{i}"]) for i, space in enumerate(self.spaces)]

    def present(self, flat: Any) -> Any:
        point = dict(zip(self.names, flat.item(), strict=True))  # Python numbers, and array views
        for name, space in self._indirect:
            point[name] = space.present(point[name])
        return point

    def present_batch(self, flats: NDArray[Any]) -> Any:
        return {name: space.present_batch(field) for name, space, field in self._fields_of(flats)}

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        if not all(isinstance(p, Mapping) and set(p) == set(self.names) for p in points):
            raise ValueError(f"it is not a dict with the keys {self.names}")
        flats = np.zeros(len(points), self.dtype)
        for name, space, field in self._fields_of(flats):
            field[...] = space.flatten([point[name] for point in points])
        return flats

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        adopted = self.random_points(len(flats), rng)
        before = instance("the old space", old, Named, "a dict")._fields_of(flats)
        sources = {name: (space, field) for name, space, field in before}
        for name, space, field in self._fields_of(adopted):
            if name in sources and type(sources[name][0]) is type(space):
                field[...] = space.adopt(sources[name][1].copy(), sources[name][0], rng)
        return adopted


def as_space(space: Any) -> Space:
    """Also from a dict of spaces, SciPy's `Bounds`, or a list of (low, high) pairs."""
    if isinstance(space, Mapping):
        return Named(space)
    if hasattr(space, "lb") and hasattr(space, "ub"):
        low, high = np.broadcast_arrays(np.atleast_1d(space.lb), space.ub)
        return Reals(low, high)
    if isinstance(space, list | tuple | np.ndarray):
        pairs = np.array(space, object)
        if pairs.ndim == 2 and pairs.shape[1] == 2:
            if pairs.shape == (2, 2) and (pairs[:, 0] == pairs[:, 1]).all():
                raise ValueError(
                    f"space lists (low, high) pairs, so {space!r} would fix both variables; "
                    "give all lows and all highs as Reals(lows, highs)"
                )
            return Reals(*pairs.T.tolist())
    return instance("space", space, Space, f"{_EXAMPLE}, a dict of them, or (low, high) pairs")
