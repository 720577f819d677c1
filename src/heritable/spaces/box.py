"""Spaces whose genes are numbers between bounds, stored as float64."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np
from numba import uint64

from heritable.checks import instance
from heritable.native import Floats, Word, WordRows, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng, mix
from heritable.spaces.base import (
    CLIPPED,
    HASH_WEIGHTS,
    INSIDE,
    INVALID,
    Features,
    Intervals,
    Measure,
    Space,
    product,
)
from heritable.spaces.bounds import Shape, Size, describe, describe_bounds, read_bounds, spread
from heritable.spaces.window import FARTHEST, SCALES_PER_WINDOW, default_scale, window_about

_LARGEST_INTEGER = 2**53 - 1  # float64 holds every integer up to here
_MOST_STEPS, _MOST_LOG_STEPS = 1e15, 1e12  # from zero to a bound, for each step to be told apart
_LEAST_SCALE = 1e-50
_ROUNDING = 1e-9  # of a step, by which a given value may miss it


@compiled(inline=True)
def _bits_of(value: float) -> Word:
    """A number's bits for a hash. The sum turns -0.0 into 0.0."""
    return np.float64(value + 0.0).view(np.uint64)


class Box(Space):
    """Operators keep gene i within `low[i]` and `high[i]`, and whole if `whole`."""

    low: Floats
    high: Floats
    window_low: Floats  # the same as those, but for the open genes of `spaces.window`
    window_high: Floats
    whole: bool

    ordered: ClassVar[bool] = True  # whether near genes stand for near values

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return self.low, self.high

    @property
    def is_itemwise(self) -> bool:
        return True

    @property
    def neighbour_count(self) -> int:
        return 4 * self.length

    def new_measure(self) -> Measure:
        return _ShareOfRange(self)

    @compiled(inline=True)
    def genes(self, genome: Words) -> Floats:
        return view(genome, 0, self.length, np.float64)

    @compiled(inline=True)
    def _word_to_hash(self, genome: Words, i: int) -> Word:
        return _bits_of(self.genes(genome)[uint64(i)])

    @compiled(inline=True)
    def settle(self, gene: int, value: float, rng: Rng) -> float:
        """The allowed value nearest to `value`. Rounding is random, so that it has no bias."""
        if self.whole:
            floor = np.floor(value)
            value = floor + (rng.uniform() < value - floor)
        return min(max(value, self.low[gene]), self.high[gene])

    @compiled(inline=True)
    def reach(self, gene: int, value: float) -> float:
        """The range that a step from `value` is a share of. It grows with the way travelled."""
        low, high = self.window_low[gene], self.window_high[gene]
        grown = SCALES_PER_WINDOW * abs(value - (low + high) / 2)
        return min(max(high - low, grown), self.high[gene] - self.low[gene])

    @compiled(inline=True)
    def shortened(self, gene: int, value: float, step: float) -> float:
        """The step, if it at most doubles the way travelled. Genes that do not matter would
        otherwise drift towards infinity."""
        low, high = self.window_low[gene], self.window_high[gene]
        longest = max(2 * (high - low), abs(value - (low + high) / 2))
        return min(max(step, -longest), longest)

    @compiled(inline=True)
    def draw(self, gene: int, rng: Rng) -> float:
        low, high = self.window_low[gene], self.window_high[gene]
        if self.whole:
            return float(int(low) + rng.below(int(high) - int(low) + 1))
        return min(low + (high - low) * rng.uniform(), high)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        genes = self.genes(genome)
        for i in range(len(genes)):
            genes[i] = self.draw(i, rng)


class _ShareOfRange(Measure):
    scale: Floats

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        ranges = space.window_high - space.window_low if space.ordered else np.ones(space.length)
        self.scale = 1 / np.maximum(ranges, 1e-300)

    @compiled(reorder=True)
    def between(self, a: Words, b: Words) -> float:
        x = view(a, 0, self.length, np.float64)
        y = view(b, 0, self.length, np.float64)
        total, scale = 0.0, self.scale
        for i in range(len(x)):
            total += min(abs(x[i] - y[i]) * scale[i], 1.0)
        return total / self.length


class Numbers(Box):
    """A gene is the value itself, or its logarithm with `log`, or else with `step` the number of
    steps from the lowest value. With both, the value is rounded to a step."""

    log: bool
    stepped: bool
    lowest: Floats  # the bounds as given, with FARTHEST for infinity
    highest: Floats
    # Step k is (origin + k * stride) / shift. With a power of ten as the shift, three steps of 0.1
    # give 0.3 and not 0.30000000000000004.
    origin: Floats
    stride: Floats
    shift: float
    last: Floats  # the number of the highest step

    def _code(self, log: bool, step: Any, dtype: np.dtype[Any]) -> None:
        """Choose the genes for values from `lowest` to `highest`."""
        wanted = "True or False (a dict of spaces can mix scales)"
        self.log = instance("log", log, bool | np.bool_, wanted)
        self.stepped = step is not None
        low, high = self.lowest, self.highest
        if log and (low <= 0).any():
            raise ValueError(f"low must be above 0 with log=True, not {low.min():g}")
        if self.stepped:
            self.step = step = spread("step", step, dtype.shape)
            self._place_steps()
            low = np.zeros_like(low)
            high = self.last
            if log:  # the ends get half a step more, so that they are as likely as their neighbours
                margin = np.minimum(step, self.lowest) / 2 * (self.last > 0)
                low = self.lowest - margin
                high = self.lowest + self.last * step + margin
        self.low, self.high = (np.log(low), np.log(high)) if log else (low, high)
        self.window_low = self.low
        self.window_high = self.high
        self.whole = not log and (self.stepped or dtype.base.kind == "i")
        self._lay_out(len(low), 64, dtype)

    def _place_steps(self) -> None:
        step = self.step
        most = _MOST_LOG_STEPS if self.log else _MOST_STEPS
        if (step <= 0).any():
            raise ValueError(f"step must be above 0, not {step.min():g}")
        largest = np.maximum(-self.lowest, self.highest)
        if (largest > most * step).any():
            raise ValueError(f"low and high must be within {most:g} steps of zero")
        decimals = np.append(self.lowest, step)
        shifts = (10.0**digits for digits in range(16) if largest.max() < 1e15 / 10**digits)
        shift = next((s for s in shifts if (np.rint(decimals * s) / s == decimals).all()), None)
        self.origin, self.stride = np.split(np.rint(decimals * shift) if shift else decimals, 2)
        self.shift = shift or 1.0
        nearest = np.rint((self.highest - self.lowest) / step)
        excess = (self.origin + nearest * self.stride) / self.shift - self.highest
        self.last = nearest - (excess > _ROUNDING * step)

    def _describe(self, shows_step: bool) -> str:
        text = describe_bounds(*self.ends, self.dtype.shape) + ", log=True" * self.log
        return f"{text}, step={describe(self.step)}" if shows_step else text

    @property
    def ends(self) -> tuple[Floats, Floats]:
        """The bounds as the user is shown them."""
        return self.lowest, self.highest

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return (*self.ends, self.step) if self.stepped else self.ends

    @property
    def point_count(self) -> float:
        if self.stepped or self.whole:
            return product((self.last if self.stepped else self.high - self.low) + 1)
        return math.inf if (self.low < self.high).any() else 1.0

    @property
    def is_coded(self) -> bool:
        return self.log or self.stepped

    @property
    def intervals(self) -> Intervals | None:
        return Intervals(*self.ends, self.log, whole=self.dtype.base.kind == "i")

    def features(self, genomes: WordRows) -> Features:
        """The genes, as they are on the scale that is searched."""
        return self._by_item(genomes.view(np.float64))

    @compiled(inline=True)
    def _nearest_step(self, i: int, value: float) -> float:
        steps = np.rint((value * self.shift - self.origin[i]) / self.stride[i])
        return min(max(steps, 0.0), self.last[i])

    @compiled(inline=True)
    def _step_value(self, i: int, steps: float) -> float:
        return min((self.origin[i] + steps * self.stride[i]) / self.shift, self.highest[i])

    @compiled
    def value_of(self, i: int, gene: float) -> float:
        if not (self.log or self.stepped):
            return gene
        if self.stepped:
            return self._step_value(i, self._nearest_step(i, math.exp(gene)) if self.log else gene)
        if self.low[i] < gene < self.high[i]:
            return min(max(math.exp(gene), self.lowest[i]), self.highest[i])
        return self.lowest[i] if gene <= self.low[i] else self.highest[i]  # exp may fall short

    @compiled
    def key(self, genome: Words) -> Word:
        if not self.log:
            return self._hash_words(genome)
        genes = self.genes(genome)
        total = HASH_WEIGHTS[0]
        for i in range(len(genes)):
            total = mix(total + _bits_of(self.value_of(i, genes[i])))
        return total

    @compiled(inline=True)
    def _write(self, genome: Words, values: Any) -> None:
        genes = self.genes(genome)
        if self.log or self.stepped:
            for i in range(len(genes)):
                values[i] = self.value_of(i, genes[i])
        else:
            for i in range(len(genes)):
                values[i] = genes[i]

    @compiled(inline=True)
    def gene_of(self, i: int, value: float) -> tuple[float, int]:
        """The gene of the nearest allowed value, and INSIDE, CLIPPED or INVALID."""
        gene, found = value, INSIDE
        if not self.lowest[i] <= value <= self.highest[i]:
            found = INVALID if value != value else CLIPPED
            gene = self.highest[i] if value > self.highest[i] else self.lowest[i]
        if self.stepped:
            steps = self._nearest_step(i, gene)
            value = self._step_value(i, steps)
            if abs(value - gene) * self.shift > _ROUNDING * self.stride[i]:
                found = max(found, CLIPPED)
            gene = value if self.log else steps
        if self.log:
            gene = min(max(math.log(gene), self.low[i]), self.high[i])
        return gene, found

    @compiled(inline=True)
    def _read(self, values: Any, genome: Words) -> int:
        genes = self.genes(genome)
        found = INSIDE
        for i in range(len(genes)):
            genes[i], own = self.gene_of(i, values[i])
            found = max(found, own)
        return found


def _with_finite_ends(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    others = np.append(highs[np.isinf(lows)], lows[np.isinf(highs)])
    if (abs(others[np.isfinite(others)]) > FARTHEST / 10).any():
        raise ValueError(f"opposite an infinite bound, the other must be within ±{FARTHEST / 10:g}")
    return np.nan_to_num(lows, neginf=-FARTHEST), np.nan_to_num(highs, posinf=FARTHEST)


def _read_scale(given: Any, shape: Shape, coding: str | None) -> Floats:
    if coding:
        raise ValueError(f"scale cannot be used with {coding}, which searches the whole range")
    scale = spread("scale", given, shape)
    unfit = scale[(scale < _LEAST_SCALE) | (scale > 1 / _LEAST_SCALE)]
    if unfit.size:
        limits = f"from {_LEAST_SCALE:g} to {1 / _LEAST_SCALE:g}"
        raise ValueError(f"scale must be above 0, {limits}, not {unfit[0]:g}")
    return scale


class Reals(Numbers):
    """Real numbers from `low` to `high`, each a number or one per variable.

    The fitness receives a float64 array of `size`, which may be a shape, or a float if the bounds
    are scalars and there is no `size`. With `log=True` the search treats each factor of ten alike.
    With `step`, the values are `low`, `low + step` and so on, as far as `high`.

    Without `log` and `step`, bounds may be infinite. `scale` is then the size of a first step, from
    `initial` or else from the allowed value nearest to 0. By default it is a tenth of that start,
    and at least 1. Within finite bounds, it also has the search start there, with such steps.
    """

    scale: Any = None  # None, or one number per variable

    def __init__(
        self,
        low: Any,
        high: Any,
        size: Size | None = None,
        log: bool = False,
        step: Any = None,
        scale: Any = None,
    ) -> None:
        coding = "step=" if step is not None else "log=True" if np.all(log) else None
        lows, highs, shape = read_bounds(low, high, size, coding)
        self._are_infinite = np.isinf([lows, highs])
        self.lowest, self.highest = _with_finite_ends(lows, highs)
        self._code(log, step, np.dtype((np.float64, shape)))
        if scale is not None:
            self.scale = _read_scale(scale, shape, coding)
        if self._has_window:
            self._place_window(np.clip(0.0, self.low, self.high))

    def __repr__(self) -> str:
        scale = "" if self.scale is None else f", scale={describe(self.scale)}"
        return f"Reals({self._describe(self.stepped)}{scale})"

    @property
    def ends(self) -> tuple[Floats, Floats]:
        has_no_low, has_no_high = self._are_infinite
        return np.where(has_no_low, -np.inf, self.lowest), np.where(
            has_no_high, np.inf, self.highest
        )

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return super().bounds if self.scale is None else (*self.ends, self.scale)

    @property
    def _has_window(self) -> bool:
        return self.scale is not None or bool(self._are_infinite.any())

    def _place_window(self, start: Floats) -> None:
        scale = self.scale
        if scale is None:
            scale = np.where(self._are_infinite.any(axis=0), default_scale(start), np.inf)
        self.window_low, self.window_high = window_about(start, scale, self.low, self.high)

    def starting_at(self, genome: Words) -> Self:
        if not self._has_window:
            return self
        moved = copy.copy(self)
        moved._place_window(genome[: self.length].view(np.float64))
        return moved

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        self._write(genome, array_at(flat, self.length, np.float64))

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        return self._read(array_at(flat, self.length, np.float64), genome)


class Integers(Numbers):
    """Whole numbers from `low` to `high`, both included, each a number or one per variable.

    The fitness receives an int64 array, or an int if the bounds are scalars and there is no `size`.
    `size`, `log` and `step` are as for `Reals`.
    """

    def __init__(
        self, low: Any, high: Any, size: Size | None = None, log: bool = False, step: Any = 1
    ) -> None:
        self.lowest, self.highest, shape = read_bounds(low, high, size, "Integers")
        step = spread("step", 1 if step is None else step, shape)
        for name, ends in (("low", self.lowest), ("high", self.highest), ("step", step)):
            unfit = ends[(ends != np.floor(ends)) | (np.abs(ends) > _LARGEST_INTEGER)]
            if unfit.size:
                raise ValueError(f"{name} must be a whole number within ±2**53, not {unfit[0]:g}")
        skips = (step != 1).any()
        if skips and (self.highest - self.lowest > _LARGEST_INTEGER).any():
            raise ValueError("with a step, low and high must be within 2**53 of each other")
        self._code(log, step.reshape(shape) if log or skips else None, np.dtype((np.int64, shape)))

    def __repr__(self) -> str:
        return f"Integers({self._describe(self.stepped and bool((self.step != 1).any()))})"

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        self._write(genome, array_at(flat, self.length, np.int64))

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        return self._read(array_at(flat, self.length, np.int64), genome)
