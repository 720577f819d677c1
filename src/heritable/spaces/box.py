"""Spaces whose genes are numbers between bounds, stored as float64."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.native import Floats, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng
from heritable.spaces.base import CLIPPED, INSIDE, INVALID, Space
from heritable.spaces.bounds import describe_bounds, read_bounds

_LARGEST_INTEGER = 2**53 - 1  # float64 holds every integer up to here


class Box(Space):
    """Operators keep gene i within `low[i]` and `high[i]`, and whole if `whole`."""

    low: Floats
    high: Floats
    whole: bool

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return self.low, self.high

    @compiled(inline=True)
    def genes(self, genome: Words) -> Floats:
        return view(genome, 0, self.length, np.float64)

    @compiled(inline=True)
    def settle(self, gene: int, value: float, rng: Rng) -> float:
        """The allowed value nearest to `value`. Rounding is random, so that it has no bias."""
        if self.whole:
            floor = np.floor(value)
            value = floor + (rng.uniform() < value - floor)
        return min(max(value, self.low[gene]), self.high[gene])

    @compiled(inline=True)
    def draw(self, gene: int, rng: Rng) -> float:
        low, high = self.low[gene], self.high[gene]
        if self.whole:
            return float(int(low) + rng.below(int(high) - int(low) + 1))
        return min(low + (high - low) * rng.uniform(), high)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        genes = self.genes(genome)
        for i in range(len(genes)):
            genes[i] = self.draw(i, rng)

    @compiled
    def _clip(self, genes: Floats, low: Floats, high: Floats) -> int:
        found = INSIDE
        for i in range(len(genes)):
            if not low[i] <= genes[i] <= high[i]:
                found = max(found, INVALID if genes[i] != genes[i] else CLIPPED)
                genes[i] = high[i] if genes[i] > high[i] else low[i]
        return found


class Reals(Box):
    """Real numbers from `low` to `high`, each a number or one per variable.

    The fitness receives a float64 array, or a float if the bounds are scalars and there is no
    `size`. With `log=True` the search treats each factor of ten alike.
    """

    log: bool
    lowest: Floats  # the bounds as given; with `log`, genes and their bounds are logarithms
    highest: Floats

    def __init__(self, low: Any, high: Any, size: int | None = None, log: bool = False) -> None:
        self.lowest, self.highest, shape = read_bounds(low, high, size)
        self.log = instance(
            "log", log, bool | np.bool_, "True or False (a dict of spaces can mix scales)"
        )
        if log and (self.lowest <= 0).any():
            raise ValueError(f"low must be above 0 with log=True, not {self.lowest.min():g}")
        self.low = np.log(self.lowest) if log else self.lowest
        self.high = np.log(self.highest) if log else self.highest
        self._lay_out(len(self.low), 64, np.dtype((np.float64, shape)))

    def __repr__(self) -> str:
        bounds = describe_bounds(self.lowest, self.highest, self.dtype.shape)
        return f"Reals({bounds}{', log=True' * self.log})"

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return self.lowest, self.highest

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        genes, values = self.genes(genome), array_at(flat, self.length, np.float64)
        if self.log:
            for i in range(len(genes)):
                values[i] = min(max(math.exp(genes[i]), self.lowest[i]), self.highest[i])
                if not self.low[i] < genes[i] < self.high[i]:  # exp(log(bound)) may fall short
                    values[i] = self.lowest[i] if genes[i] <= self.low[i] else self.highest[i]
        else:
            for i in range(len(genes)):
                values[i] = genes[i]

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        genes, values = self.genes(genome), array_at(flat, self.length, np.float64)
        for i in range(len(genes)):
            genes[i] = values[i]
        found = self._clip(genes, self.lowest, self.highest)
        if self.log:
            for i in range(len(genes)):
                genes[i] = min(max(math.log(genes[i]), self.low[i]), self.high[i])
        return found


class Integers(Box):
    """Whole numbers from `low` to `high`, both included, each a number or one per variable.

    The fitness receives an int64 array, or an int if the bounds are scalars and there is no `size`.
    """

    def __init__(self, low: Any, high: Any, size: int | None = None) -> None:
        self.low, self.high, shape = read_bounds(low, high, size)
        for name, ends in (("low", self.low), ("high", self.high)):
            unfit = ends[(ends != np.floor(ends)) | (np.abs(ends) > _LARGEST_INTEGER)]
            if unfit.size:
                raise ValueError(f"{name} must be a whole number within ±2**53, not {unfit[0]:g}")
        self.whole = True
        self._lay_out(len(self.low), 64, np.dtype((np.int64, shape)))

    def __repr__(self) -> str:
        return f"Integers({describe_bounds(self.low, self.high, self.dtype.shape)})"

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        genes, values = self.genes(genome), array_at(flat, self.length, np.int64)
        for i in range(len(genes)):
            values[i] = int(genes[i])

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        genes, values = self.genes(genome), array_at(flat, self.length, np.int64)
        for i in range(len(genes)):
            genes[i] = values[i]
        return self._clip(genes, self.low, self.high)


class Choice(Integers):
    """One of several Python values, in no order. The fitness receives the value itself."""

    def __init__(self, values: Iterable[Any]) -> None:
        if isinstance(values, set | frozenset):
            raise TypeError("values must be a list or tuple: a set's order differs between runs")
        self.values = np.fromiter(values, object)
        if not self.values.size:
            raise ValueError("values must hold at least one value")
        super().__init__(0, self.values.size - 1)
        self._places: dict[Any, list[int]] = {}
        for place, value in enumerate(self.values):
            self._places.setdefault(_key(value), []).append(place)

    def __repr__(self) -> str:
        return f"Choice({self.values.tolist()!r})"

    @property
    def is_numeric(self) -> bool:
        return False

    def present(self, flat: Any) -> Any:
        return self.values[int(flat)]

    def present_batch(self, flats: NDArray[Any]) -> Any:
        return self.values[flats]

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        places = [self._place_of(point) for point in points]
        if None in places:
            raise ValueError(f"{points[places.index(None)]!r} is not one of the values")
        return np.array(places, np.int64)

    def _place_of(self, point: Any) -> int | None:
        """That of the object itself, as 1, 1.0 and True are equal; or else of an equal one."""
        # A scan finds what equals a value without sharing its key, as a tuple may an array.
        for places in self._places.get(_key(point), ()), range(len(self.values)):
            for matches in operator.is_, _same:
                for place in places:
                    if matches(self.values[place], point):
                        return place
        return None

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        adopted = rng.integers(self.values.size, size=len(flats))
        for i, value in enumerate(old.present_batch(flats)):
            if (place := self._place_of(value)) is not None:
                adopted[i] = place
        return adopted


def _key(value: Any) -> Any:
    """The value if a dict can hold it. All others share None."""
    try:
        hash(value)
    except TypeError:
        return None
    return value


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    return bool(one is other or one == other)
