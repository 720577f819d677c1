"""Lists of varying length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.native import Words, compiled
from heritable.native.machine import view
from heritable.rng import Rng
from heritable.spaces.base import MOST_GENES, Part, Space, product
from heritable.spaces.bounds import read_range
from heritable.spaces.choice import Choice
from heritable.spaces.composite import Composite, fields_of
from heritable.spaces.named import as_space

MOST_VARIABLES = 10_000  # in all items together; an array counts as one


class List(Composite):
    """Lists of points of `space`, whose `length` is a number or a pair (least, most).

    The fitness receives a Python list. In a random list, every length is equally likely.
    """

    # The genome is a choice of the length, and then `most` slots, of which the last may be idle.
    item: Space
    least: int
    most: int

    def __init__(self, space: Any, length: int | tuple[int, int]) -> None:
        self.item = item = as_space(space)
        limit = min(MOST_VARIABLES // len(item.variables), MOST_GENES // item.length)
        self.least, self.most = least, most = read_range("length", length, limit)
        if most == 0:
            raise ValueError("length must allow at least one item")
        ranges = [(slot + 1 - least, most - least) for slot in range(most)]
        self._join([Choice(range(least, most + 1)), *[item] * most], ranges)
        # The same bytes, with the slots as one array.
        slots = (item.dtype.base, (most, *item.dtype.shape))
        self.dtype = np.dtype([("f0", np.int64), ("f1", *slots)], align=True)

    def __repr__(self) -> str:
        length = self.least if self.least == self.most else (self.least, self.most)
        return f"List({self.item!r}, length={length})"

    def _rename(self, i: int, name: str | None) -> str | None:
        return "length" if i == 0 else f"{i - 1}" if name is None else f"{i - 1}.{name}"

    @property
    def parts(self) -> list[Part]:
        return [Part(None, self, 0)]

    def first_item(self, offset: int) -> list[Part]:
        """The parts of the item in the first slot, for a list that starts at word `offset`."""
        return [part._replace(offset=offset + 1 + part.offset) for part in self.item.parts]

    @property
    def bounds(self) -> tuple[NDArray[np.float64], ...]:
        return self.item.bounds

    @property
    def point_count(self) -> float:
        each = self.item.point_count
        lengths = range(self.least, self.most + 1)
        return sum(product(np.broadcast_to(each, length)) for length in lengths)

    @property
    def neighbour_count(self) -> int:
        return self.most * (2 + sum(part.space.neighbour_count for part in self.item.parts))

    @compiled(inline=True)
    def count(self, genome: Words) -> int:
        return self.least + int(view(genome, 0, 1, np.float64)[0])

    @compiled(inline=True)
    def resize(self, genome: Words, count: int) -> None:
        view(genome, 0, 1, np.float64)[0] = count - self.least

    @compiled(inline=True)
    def slots(self, genome: Words, first: int, count: int) -> Words:
        return view(genome, 1 + first * self.item.width, count * self.item.width, np.uint64)

    @compiled
    def swap(self, genome: Words, one: int, other: int) -> None:
        a = self.slots(genome, one, 1)
        b = self.slots(genome, other, 1)
        for i in range(len(a)):
            a[i], b[i] = b[i], a[i]

    @compiled
    def move(self, genome: Words, source: int, target: int) -> None:
        """Carry an item to another place. Those between close up."""
        step = 1 if source < target else -1
        for place in range(source, target, step):
            self.swap(genome, place, place + step)

    @compiled
    def insert(self, genome: Words, rng: Rng) -> None:
        """If there is room, add a random item at a random place, or else duplicate one."""
        count = self.count(genome)
        if count < self.most:
            place = rng.below(count + 1)
            new = self.slots(genome, count, 1)
            if count and rng.below(2):
                original = self.slots(genome, min(place, count - 1), 1)
                for i in range(len(new)):
                    new[i] = original[i]
            else:
                self.item.sample(new, rng)
            self.move(genome, count, place)
            self.resize(genome, count + 1)

    @compiled
    def delete(self, genome: Words, rng: Rng) -> None:
        """Remove a random item, if the list may be shorter."""
        count = self.count(genome)
        if count > self.least:
            self.move(genome, rng.below(count), count - 1)
            self.resize(genome, count - 1)

    def present(self, flat: Any) -> Any:
        extra, slots = fields_of(flat)
        items, item = slots[: self.least + extra], self.item
        if item.is_numeric:
            return list(items) if item.is_array else items.tolist()
        return [item.present(one) for one in items]

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        flats = self._blank.repeat(len(points))
        for row, point in enumerate(points):
            if not (isinstance(point, list | tuple) or np.ndim(point)):
                raise ValueError("it is not a list")
            if not self.least <= len(point) <= self.most:
                raise ValueError(f"it has {len(point)} items")
            flats["f0"][row] = len(point) - self.least
            if len(point):
                flats["f1"][row, : len(point)] = self.item.flatten(point)
        return flats

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """A list that is now too long loses its end, and one that is too short gains items."""
        before: List = instance("the old space", old, List, "a List")
        adopted = self.random_points(len(flats), rng)
        adopted["f0"] = np.clip(before.least + flats["f0"], self.least, self.most) - self.least
        for slot in range(min(self.most, before.most) * (type(before.item) is type(self.item))):
            adopted["f1"][:, slot] = self.item.adopt(flats["f1"][:, slot].copy(), before.item, rng)
        return adopted
