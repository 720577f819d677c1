"""What every space does.

A point has three forms. Its *genome* is the 64-bit words that operators work on. Its *flat* form
is one item of `space.dtype`, which compiled code reads and writes at an address. The fitness gets
`space.present(flat)`, which for array spaces is the flat form itself. Several genomes may stand for
one point, and they then have the same `key`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.native import Floats, Ints, Struct, Word, WordRows, Words, compiled, virtual
from heritable.native.functions import data_address
from heritable.native.machine import high_product
from heritable.rng import Rng, mix

MOST_GENES = 10_000_000
INSIDE, CLIPPED, INVALID = 0, 1, 2  # what `Space.pack` found

_BLOCK = 128  # words that are hashed together
HASH_WEIGHTS = np.random.SeedSequence(0).generate_state(_BLOCK, np.uint64)

Features = Iterator[tuple[tuple[int, ...], NDArray[Any]]]
_Entry = TypeVar("_Entry")


class Part(NamedTuple):
    """A stretch of the genome, from word `offset` on, that has operators of its own."""

    name: str | None
    space: "Space"
    offset: int


class Variable(NamedTuple):
    """A stretch of the genome that holds no other space.

    The fitness sees it only if it has no `gate`, or else if it sees the earlier variable of that
    number, and that variable's gene lies from `least` to `most`.
    """

    name: str | None
    space: "Space"
    offset: int
    gate: int | None = None
    least: int = 0
    most: int = 0


class Intervals(NamedTuple):
    """The range of each number of a point, as the user is shown it."""

    low: Floats
    high: Floats
    log: bool = False
    whole: bool = False
    hides_zeros: bool = False  # as most of the numbers may be zero


class Measure(Struct):
    """The distance between two genomes of one space, from 0 to 1. It may hold scratch memory."""

    width: int
    length: int

    def __init__(self, space: "Space") -> None:
        self.width = space.width
        self.length = space.length

    @virtual
    def between(self, a: Words, b: Words) -> float:
        raise NotImplementedError


class Space(Struct):
    length: int  # genes
    gene_bits: int
    width: int  # words in a genome
    point_bytes: int
    dtype: np.dtype[Any]

    def _lay_out(self, length: int, gene_bits: int, dtype: np.dtype[Any]) -> None:
        self.length = length
        self.gene_bits = gene_bits
        self.dtype = dtype
        self.width = -(-length * gene_bits // 64)
        self.point_bytes = dtype.itemsize

    @virtual
    def sample(self, genome: Words, rng: Rng) -> None:
        """Fill the start of `genome` with a uniformly random point."""
        raise NotImplementedError

    @virtual
    def unpack(self, genome: Words, flat: int) -> None:
        """Write the flat form. No genome, however damaged, may lead to a read out of bounds."""
        raise NotImplementedError

    @virtual
    def pack(self, flat: int, genome: Words) -> int:
        """Store the nearest point of the space; return INSIDE, CLIPPED or INVALID."""
        raise NotImplementedError

    @virtual
    def key(self, genome: Words) -> Word:
        """A 64-bit hash of what the fitness sees of a genome."""
        return self._hash_words(genome)

    @compiled(inline=True)
    def _hash_words(self, genome: Words) -> Word:
        """Each pair of words costs one 128-bit product, folded to 64 bits, as in XXH3."""
        total = uint64(0)
        width = self.width
        for first in range(0, width, _BLOCK):
            for pair in range(min(_BLOCK, width - first) >> 1):
                i = first + 2 * pair
                one = self._word_to_hash(genome, i) ^ HASH_WEIGHTS[2 * pair]
                two = self._word_to_hash(genome, i + 1) ^ HASH_WEIGHTS[2 * pair + 1]
                total += (one * two) ^ high_product(one, two)
            total = mix(total)
        if width & 1:
            total = mix(total + mix(self._word_to_hash(genome, width - 1) ^ HASH_WEIGHTS[0]))
        return total

    @compiled(inline=True)
    def _word_to_hash(self, genome: Words, i: int) -> Word:
        """Word `i` of a genome, less whatever makes no difference to the point."""
        return genome[uint64(i)]

    @property
    def parts(self) -> list[Part]:
        return [Part(None, self, 0)]

    @property
    def variables(self) -> list[Variable]:
        return [Variable(None, self, 0)]

    def active(self, genomes: WordRows) -> NDArray[np.bool_]:
        """Whether the fitness sees each variable (a column) of each genome (a row)."""
        variables = self.variables
        genes = genomes.view(np.float64)
        active = np.ones((len(genomes), len(variables)), bool)
        for i, (*_, gate, least, most) in enumerate(variables):
            if gate is not None:
                gene = genes[:, variables[gate].offset]
                active[:, i] = active[:, gate] & (least <= gene) & (gene <= most)
        return active

    def by_variable(self, genomes: WordRows) -> Iterator[tuple[str, "Space", WordRows, Any]]:
        """Each variable's name, space and genomes, and in which of these the fitness sees it."""
        for variable, are_active in zip(self.variables, self.active(genomes).T, strict=True):
            own = genomes[:, variable.offset : variable.offset + variable.space.width].copy()
            yield variable.name or "x", variable.space, own, are_active

    @property
    def bounds(self) -> tuple[NDArray[np.float64], ...]:
        """The lows and the highs as given, if the space has any."""
        return ()

    @property
    def point_count(self) -> float:
        """How many distinct points there are: exact up to 2**53, and perhaps infinite beyond."""
        return math.inf

    @property
    def is_coded(self) -> bool:
        """Whether genes are logarithms, counts of steps or the like, and not the point's values."""
        return False

    @cached_property
    def is_array(self) -> bool:
        """Whether the point is an array, and the flat form is that array."""
        return bool(self.dtype.shape) and self.is_numeric

    @property
    def is_numeric(self) -> bool:
        """Whether compiled code can use the flat form as the point."""
        return True

    def present(self, flat: Any) -> Any:
        """The point that a fitness receives."""
        return flat if self.is_array else flat.item()

    def present_each(self, flats: NDArray[Any]) -> Any:
        """Several points: an array with a row each, or a list if points are not arrays."""
        return flats if self.is_array else [self.present(flat) for flat in flats]

    def points_of(self, genomes: WordRows) -> Any:
        """The points as a column of a table, in which single numbers too make an array."""
        flats = self.decode(genomes)
        return flats if self.is_numeric else self.present_each(flats)

    def present_batch(self, flats: NDArray[Any]) -> Any:
        """The points that a vectorised fitness receives."""
        return flats

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        """The inverse of `present`, for several points. Raises ValueError with the cause."""
        given = np.asarray(points)  # raises ValueError if their lengths differ
        if given.dtype.kind not in "biuf":
            raise ValueError("its values are not numbers")
        if given.shape[1:] != self.dtype.shape:
            raise ValueError(f"its shape is {given.shape[1:]}, not {self.dtype.shape}")
        if given.dtype == self.dtype.base:
            return given.copy()
        with np.errstate(invalid="ignore"):
            flats = given.astype(self.dtype.base, order="C")
        if self.dtype.base.kind != "f" and (flats != given).any():
            raise ValueError(f"it holds {given[flats != given][0]}")
        return flats

    def encode(self, points: Sequence[Any], name: str) -> WordRows:
        """Genomes for points that the user gave as `name`."""
        try:
            flats = self.flatten(points)
        except ValueError as error:
            raise ValueError(f"{name} has a point outside {self!r}: {error}") from None
        genomes = np.zeros((len(flats), self.width), np.uint64)
        packed = pack_rows(self, data_address(flats), genomes, INSIDE)
        if packed < len(flats):
            raise ValueError(f"{name} has a point outside {self!r}: {points[packed]!r}")
        return genomes

    def decode(self, genomes: WordRows) -> NDArray[Any]:
        """The flat forms of the rows, in a new array."""
        flats = np.empty(len(genomes), self.dtype)
        unpack_rows(self, genomes, data_address(flats))
        return flats

    def random_genomes(self, count: int, rng: np.random.Generator) -> WordRows:
        genomes = np.zeros((count, self.width), np.uint64)
        sample_rows(self, genomes, Rng(int(rng.integers(2**63))))
        return genomes

    def random_points(self, count: int, rng: np.random.Generator) -> NDArray[Any]:
        return self.decode(self.random_genomes(count, rng))

    def adopt(self, flats: NDArray[Any], old: "Space", rng: np.random.Generator) -> NDArray[Any]:
        """Points of this space that keep what they can of points of `old`, a space of its kind."""
        adopted = self.random_points(len(flats), rng)
        new_genes, old_genes = overlap(adopted, flats)
        new_genes[...] = old_genes
        return adopted

    @property
    def is_indexed(self) -> bool:
        """Whether a point's variables or items are known by their numbers, from 0 on."""
        return bool(self.dtype.shape)

    def select(self, flats: NDArray[Any], indices: Ints) -> tuple[NDArray[Any], "Space"]:
        """The points with only these variables, renumbered, and the `old` for `adopt` to take."""
        return flats[:, indices], self

    # What searches and results ask of a part or a variable

    def starting_at(self, genome: Words) -> "Space":
        """The same points and genomes, with any windows of `spaces.window` about this point."""
        return self

    def new_measure(self) -> Measure:
        """The distance behind `history["diversity"]` and `top(apart=)`."""
        raise NotImplementedError(f"{type(self).__name__} must define new_measure")

    @property
    def neighbour_count(self) -> int:
        """About how many different small changes a point has."""
        raise NotImplementedError(f"{type(self).__name__} must define neighbour_count")

    @property
    def is_itemwise(self) -> bool:
        """Whether each item of a point is a variable of its own, unlike the places of an order."""
        return False

    def features(self, genomes: WordRows) -> Features:
        """For `importance`: each variable's index in the point, and columns that describe it."""
        if not self.is_numeric:
            raise ValueError(f"importance cannot describe the points of {self!r} by numbers")
        values = self.decode(genomes).reshape(len(genomes), -1)
        return self._by_item(values) if self.is_itemwise else iter([((), values)])

    def _by_item(self, values: NDArray[Any]) -> Features:
        return zip(np.ndindex(self.dtype.shape), values.T[:, :, None], strict=True)

    @property
    def intervals(self) -> Intervals | None:
        """If a point is made of numbers that each have a range, they are shown one by one."""
        return None

    @property
    def choices(self) -> NDArray[Any] | None:
        """The values in no order that each item is one of, if it is."""
        return None

    def describe(self, point: Any) -> tuple[Any, str]:
        """What to show of a point that has no `intervals` or `choices`, and its range in words."""
        return point, repr(self)

    def from_cell(self, cell: Any) -> Any:
        """The point that a table's cell stands for, where it holds neither numbers nor labels."""
        return cell


def entry_for(space: Space, table: Mapping[type[Space], _Entry], what: str) -> _Entry:
    """What a table has for the space's class, or else for the nearest base class."""
    for kind in type(space).__mro__:
        if kind in table:
            return table[kind]
    raise TypeError(f"there are no {what} for {type(space).__name__}")


def overlap(one: NDArray[Any], other: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Views of the corner that two arrays share, after adding last axes to the one with fewer."""
    axes = max(one.ndim, other.ndim)
    one, other = (array[(..., *[None] * (axes - array.ndim))] for array in (one, other))
    corner = tuple(map(slice, np.minimum(one.shape, other.shape)))
    return one[corner], other[corner]


def product(counts: Any) -> float:
    """Of counts of points. It is infinite if it overflows."""
    with np.errstate(over="ignore"):
        return float(np.prod(counts, dtype=np.float64))


def keys_of(space: Space, genomes: WordRows) -> Words:
    keys = np.zeros(len(genomes), np.uint64)
    _key_rows(space, genomes, keys)
    return keys


@compiled
def _key_rows(space: Space, genomes: WordRows, keys: Words) -> None:
    for row in range(len(genomes)):
        keys[row] = space.key(genomes[row])


@compiled
def sample_rows(space: Space, genomes: WordRows, rng: Rng) -> None:
    for row in range(len(genomes)):
        space.sample(genomes[row], rng)


@compiled
def unpack_rows(space: Space, genomes: WordRows, flats: int) -> None:
    for row in range(len(genomes)):
        space.unpack(genomes[row], flats + row * space.point_bytes)


@compiled
def pack_rows(space: Space, flats: int, genomes: WordRows, tolerated: int) -> int:
    """Returns how many points came before the first that was worse than `tolerated`."""
    for row in range(len(genomes)):
        if space.pack(flats + row * space.point_bytes, genomes[row]) > tolerated:
            return row
    return len(genomes)
