"""Values in no order: one of them, or an array of them."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.native import Ints, Word, WordRows, Words, compiled
from heritable.native.machine import array_at
from heritable.rng import mix
from heritable.spaces.base import HASH_WEIGHTS, INSIDE, INVALID, Features, Space, overlap, product
from heritable.spaces.bounds import Size, describe_shape
from heritable.spaces.box import Integers
from heritable.spaces.values import FromTable, Values


@compiled(inline=True)
def _place(gene: float) -> Word:
    """Adding 2**52 leaves a whole number in a float's low bits. Unlike int(), this vectorises."""
    return np.float64(gene + 2.0**52).view(np.uint64) & uint64(2**32 - 1)


class Choice(FromTable, Integers):
    """One of several Python values, in no order. The fitness receives the value itself.

    With `size`, a number or a shape, it receives an array of such values: of int64, float64, bool
    or text if they are all of that kind, and otherwise of objects.
    """

    # A gene is a place in `values`. A lone choice keeps repeated values, which then share a label.
    table: Values
    labels: Ints
    places: Ints  # the first of each label
    words: Words  # each place's flat form
    is_direct: bool  # whether that is the place itself

    ordered: ClassVar[bool] = False

    def __init__(self, values: Iterable[Any], size: Size | None = None) -> None:
        self.table = table = Values("values", values, typed=size is not None)
        self.values = table.given if size is None else table.array
        self.labels = table.labels if size is None else np.arange(len(table.array))
        self.places = np.unique(self.labels, return_index=True)[1]
        self.words = table.words[self.labels]
        self.is_direct = bool((self.words == np.arange(len(self.words))).all())
        super().__init__(0, len(self.values) - 1, size)
        self.dtype = np.dtype((table.flat_type, self.dtype.shape))

    def __repr__(self) -> str:
        size = f", size={describe_shape(self.dtype.shape)}" * bool(self.dtype.shape)
        return f"Choice({self.values.tolist()!r}{size})"

    @property
    def point_count(self) -> float:
        return product(np.broadcast_to(len(self.places), self.length))

    @property
    def neighbour_count(self) -> int:
        return max(self.length * (len(self.values) - 1), 1)

    @property
    def intervals(self) -> None:
        return None

    @property
    def choices(self) -> NDArray[Any]:
        return self.values

    def features(self, genomes: WordRows) -> Features:
        """A column for each value that occurs."""
        for index, column in super().features(genomes):
            yield index, column == np.unique(column)

    @compiled
    def key(self, genome: Words) -> Word:
        """Labels are small, so a sum of them with random weights will do, and it vectorises."""
        genes = self.genes(genome)
        total = uint64(0)
        if len(genes) == 1:
            return mix(uint64(self.labels[_place(genes[0])]) + HASH_WEIGHTS[0])
        for first in range(0, len(genes), len(HASH_WEIGHTS)):
            for i in range(min(len(HASH_WEIGHTS), len(genes) - first)):
                total += _place(genes[uint64(first + i)]) * HASH_WEIGHTS[i]
            total = mix(total + HASH_WEIGHTS[0])
        return total

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        genes = self.genes(genome)
        values = array_at(flat, self.length, np.uint64)
        words, last = self.words, uint64(len(self.words) - 1)
        if self.is_direct:
            for i in range(len(genes)):
                values[i] = _place(genes[i])
        else:
            for i in range(len(genes)):
                values[i] = words[min(_place(genes[i]), last)]

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        genes = self.genes(genome)
        values = array_at(flat, self.length, np.uint64)
        for i in range(len(genes)):
            label = self.table.find(values[i])
            if label < 0:
                return INVALID
            genes[i] = self.places[label]
        return INSIDE

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """A value that is gone gives way to a random one."""
        adopted = self.random_points(len(flats), rng)
        new, labels = overlap(adopted, self.table.labels_of(old.present_batch(flats)))
        new[labels >= 0] = self.table.words.view(adopted.dtype)[labels[labels >= 0]]
        return adopted
