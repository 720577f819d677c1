"""What every space does.

A point has three forms. Its *genome* is the 64-bit words that operators work on. Its *flat* form
is one item of `space.dtype`, which compiled code reads and writes at an address. The fitness gets
`space.present(flat)`, which for array spaces is the flat form itself.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.native import Struct, WordRows, Words, compiled, virtual
from heritable.native.functions import data_address
from heritable.rng import Rng

MOST_GENES = 10_000_000
INSIDE, CLIPPED, INVALID = 0, 1, 2  # what `Space.pack` found


class Part(NamedTuple):
    """A stretch of the genome, from word `offset` on, that has operators of its own."""

    name: str | None
    space: "Space"
    offset: int


class Space(Struct):
    length: int  # genes
    gene_bits: int
    width: int  # words in a genome
    point_bytes: int
    dtype: np.dtype[Any]

    def _lay_out(self, length: int, gene_bits: int, dtype: np.dtype[Any]) -> None:
        self.length, self.gene_bits, self.dtype = length, gene_bits, dtype
        self.width = -(-length * gene_bits // 64)
        self.point_bytes = dtype.itemsize

    @virtual
    def sample(self, genome: Words, rng: Rng) -> None:
        """Fill the start of `genome` with a uniformly random point."""
        raise NotImplementedError

    @virtual
    def unpack(self, genome: Words, flat: int) -> None:
        raise NotImplementedError

    @virtual
    def pack(self, flat: int, genome: Words) -> int:
        """Store the nearest point of the space; return INSIDE, CLIPPED or INVALID."""
        raise NotImplementedError

    @property
    def parts(self) -> list[Part]:
        return [Part(None, self, 0)]

    @property
    def bounds(self) -> tuple[NDArray[np.float64], ...]:
        """The lows and the highs as given, if the space has any."""
        return ()

    @property
    def point_count(self) -> float:
        """How many distinct points there are: exact up to 2**53, and infinite for a continuum."""
        return math.inf

    @property
    def is_array(self) -> bool:
        return bool(self.dtype.shape)

    @property
    def is_numeric(self) -> bool:
        """Whether compiled code can use the flat form as the point."""
        return True

    def present(self, flat: Any) -> Any:
        """The point that a fitness receives."""
        return flat if self.is_array else flat.item()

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

    def random_points(self, count: int, rng: np.random.Generator) -> NDArray[Any]:
        genomes = np.zeros((count, self.width), np.uint64)
        sample_rows(self, genomes, Rng(int(rng.integers(2**63))))
        return self.decode(genomes)

    def adopt(self, flats: NDArray[Any], old: "Space", rng: np.random.Generator) -> NDArray[Any]:
        """Points of this space that keep what they can of points of `old`, a space of its kind."""
        adopted = self.random_points(len(flats), rng)
        new_genes, old_genes = np.atleast_2d(adopted.T).T, np.atleast_2d(flats.T).T
        shared = min(new_genes.shape[1], old_genes.shape[1])
        new_genes[:, :shared] = old_genes[:, :shared]
        return adopted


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
