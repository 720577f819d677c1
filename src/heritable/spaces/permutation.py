"""Orders of n things."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.checks import whole
from heritable.native import Int32s, IntRows, Ints, Word, WordRows, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng
from heritable.spaces.base import INSIDE, INVALID, MOST_GENES, Features, Measure, Space
from heritable.spaces.values import FromTable, Values
from heritable.words import counted


class Permutation(Space):
    """Orders of `items`, which may repeat. The fitness receives an array of them.

    A number `n` in place of the items stands for the integers 0 to n - 1.
    """

    def __new__(cls, items: Any = None, **_: Any) -> Any:
        has_items = isinstance(items, Iterable) and getattr(items, "ndim", 1) > 0
        return super().__new__(Arrangement if has_items and cls is Permutation else cls)

    def __init__(self, items: Any = None, *, n: int | None = None) -> None:
        if items is not None and n is not None:
            raise TypeError("give items or n, not both")
        n = whole("n", items if n is None else n, 1, MOST_GENES)
        self._lay_out(n, 32, np.dtype((np.int64, (n,))))

    def __repr__(self) -> str:
        return f"Permutation({self.length})"

    @property
    def point_count(self) -> float:
        return _count_orders(np.broadcast_to(1, self.length))

    @property
    def neighbour_count(self) -> int:
        return max(self.length**2 // 2, 1)

    def new_measure(self) -> Measure:
        return _BrokenNeighbours(self)

    def features(self, genomes: WordRows) -> Features:
        """The place of each item."""
        yield (), np.argsort(self.decode(genomes), axis=1)

    def describe(self, point: Any) -> tuple[Any, str]:
        return point, f"an order of {counted(self.length, 'item')}"

    @compiled(inline=True)
    def order(self, genome: Words) -> Int32s:
        return view(genome, 0, self.length, np.int32)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        order = self.order(genome)
        for i in range(len(order)):
            order[i] = i
        rng.shuffle(order)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        order = self.order(genome)
        items = array_at(flat, self.length, np.int64)
        for i in range(len(order)):
            items[i] = order[i]

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        order = self.order(genome)
        items = array_at(flat, self.length, np.int64)
        for i in range(len(order)):  # first use the genome to mark the items seen
            order[i] = 0
        for item in items:
            if not 0 <= item < len(order) or order[uint64(item)]:
                return INVALID
            order[uint64(item)] = 1
        for i in range(len(order)):
            order[i] = items[i]
        return INSIDE

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """Items that are gone drop out, and new ones enter each order at random places."""
        kept = min(self.length, old.length)
        adopted = np.full((len(flats), self.length), -1)
        _scatter_new_items(adopted, kept, Rng(int(rng.integers(2**63))))
        adopted[adopted < 0] = flats[flats < kept]
        return adopted

    def select(self, flats: NDArray[Any], indices: Ints) -> tuple[NDArray[Any], Space]:
        numbers = np.full(self.length, self.length)  # out of range, so that the item drops out
        numbers[indices] = np.arange(len(indices))
        return numbers[flats], Permutation(len(indices))


class Arrangement(FromTable, Permutation):
    """What `Permutation(items)` makes. Its genome is still an order of 0 to n - 1, so that every
    operator works on it, and equal items have neighbouring numbers."""

    table: Values
    labels: Int32s  # each number's place among the distinct items
    starts: Ints  # the first number of each label, and then n

    def __init__(self, items: Iterable[Any]) -> None:
        self.table = Values("items", items)
        counts = np.bincount(self.table.labels)
        self.labels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self.starts = np.append(0, counts.cumsum())
        self._lay_out(len(self.labels), 32, np.dtype((self.table.flat_type, self.labels.shape)))

    def __repr__(self) -> str:
        return f"Permutation({self.table.array[self.table.labels].tolist()!r})"

    @property
    def point_count(self) -> float:
        return _count_orders(np.diff(self.starts))

    @property
    def is_indexed(self) -> bool:
        return False

    def new_measure(self) -> Measure:
        has_repeats = self.labels[-1] < self.length - 1
        return _DifferingItems(self) if has_repeats else super().new_measure()

    def features(self, genomes: WordRows) -> Features:
        """The item at each place."""
        yield (), self.decode(genomes)

    @compiled(inline=True)
    def _word_to_hash(self, genome: Words, i: int) -> Word:
        word, labels = genome[uint64(i)], self.labels
        return uint64(labels[np.uint32(word)]) | uint64(labels[word >> uint64(32)]) << uint64(32)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        order = self.order(genome)
        items = array_at(flat, self.length, np.uint64)
        words = self.table.words
        labels = self.labels
        last = np.uint32(self.length - 1)
        for i in range(len(order)):
            items[i] = words[np.uint32(labels[min(np.uint32(order[i]), last)])]

    @compiled(allocates=True)
    def pack(self, flat: int, genome: Words) -> int:
        order = self.order(genome)
        items = array_at(flat, self.length, np.uint64)
        unused = self.starts.copy()
        for i in range(len(order)):
            label = self.table.find(items[i])
            if label < 0 or unused[label] == self.starts[label + 1]:
                return INVALID
            order[i] = unused[label]
            unused[label] += 1
        return INSIDE

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """Each item keeps its first occurrences, and new ones enter at random places."""
        adopted = np.zeros(len(flats), self.dtype)
        before = self.table.labels_of(old.present_batch(flats))
        for row, labels in zip(adopted, before, strict=True):
            room = np.diff(self.starts)
            kept = []
            for label in labels[labels >= 0]:
                kept += [label] * bool(room[label])
                room[label] -= bool(room[label])
            new = rng.permutation(np.repeat(np.arange(len(room)), room))
            order = np.insert(np.array(kept, int), rng.integers(len(kept) + 1, size=len(new)), new)
            row[...] = self.table.words.view(row.dtype)[order]
        return adopted


class _BrokenNeighbours(Measure):
    """The share of neighbours in one order, read as a ring, that are apart in the other."""

    following: Int32s

    def __init__(self, space: Permutation) -> None:
        super().__init__(space)
        self.following = np.zeros(space.length, np.int32)

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x = view(a, 0, self.length, np.int32)
        y = view(b, 0, self.length, np.int32)
        following = self.following
        broken = 0
        one = x[-1]
        for two in x:
            following[uint64(one)] = two
            one = two
        one = y[-1]
        for two in y:
            broken += (following[uint64(one)] != two) & (following[uint64(two)] != one)
            one = two
        return broken / self.length


class _DifferingItems(Measure):
    """The share of places where two orders of repeating items differ."""

    labels: Int32s

    def __init__(self, space: Arrangement) -> None:
        super().__init__(space)
        self.labels = space.labels

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x = view(a, 0, self.length, np.uint32)
        y = view(b, 0, self.length, np.uint32)
        labels, differing = self.labels, 0
        for i in range(len(x)):
            differing += labels[x[i]] != labels[y[i]]
        return differing / self.length


def _count_orders(repeats: Ints) -> float:
    """The multinomial coefficient. With over 32 items beside the commonest, it passes 2**53."""
    if repeats.sum() - repeats.max() > 32:
        return math.inf
    ways = map(math.comb, repeats.cumsum().tolist(), repeats.tolist())
    return float(math.prod(ways))


@compiled
def _scatter_new_items(orders: IntRows, first: int, rng: Rng) -> None:
    """The last steps of a shuffle, as the places of the items before `first` do not matter."""
    for row in range(len(orders)):
        for item in range(first, orders.shape[1]):
            place = rng.below(item + 1)
            orders[row, item], orders[row, place] = orders[row, place], item
