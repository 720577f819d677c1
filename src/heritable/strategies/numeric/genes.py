"""Numeric genes, and the scaled positions in which the searchers move."""

from typing import cast

import numpy as np

from heritable.native import FloatRows, Floats, Ints, Struct, compiled
from heritable.native.machine import view
from heritable.pool import Pool
from heritable.spaces import Choice, Space
from heritable.spaces.box import Box
from heritable.spaces.normal_form import is_continuous
from heritable.spaces.window import SCALES_PER_WINDOW

# A position this far outside the box stands for the bound itself; further out it is mirrored.
# The flat margin lets a population sit exactly on a bound, and the mirror keeps it from straying.
_MARGIN = 0.02
_UNBOUNDED = 1000  # A range this many times the size of its values is taken to mean "no bound".
# A constraint can be followed only in steps this fine, as a share of the range.
_FINE_GRAIN = 1e-3


def is_ordered(space: Space) -> bool:
    return isinstance(space, Box) and not isinstance(space, Choice)


def boxes_of(space: Space) -> list[Box]:
    """The parts of a space made only of ordered numbers; for any other space, none."""
    parts = [part.space for part in space.parts]
    return cast(list[Box], parts) if all(map(is_ordered, parts)) else []


class Genes(Struct):
    """The ordered numbers among the genes of a row, each with bounds and perhaps an integer.

    A row's *position* has a number for each gene that is free to vary, in units of its window,
    which is its range unless the gene is open (see `spaces.window`).
    Zero is the allowed value nearest to 0, where floats are finest.
    """

    pool: Pool
    count: int  # of free genes
    column: int
    margin: float
    lowest: Floats  # per word of a genome, NaN in other parts; the arrays below are per free gene
    free: Ints
    highest: Floats
    origin: Floats
    span: Floats
    floor: Floats  # the positions of the bounds
    ceiling: Floats
    corner: Floats  # the window runs from here to 1 more
    room: Floats  # from floor to ceiling: 1, or more if the gene is open
    reals: Ints  # which of a position's numbers are reals, or integers fine enough to pass for them
    grain: Floats  # the distance between the positions of integer values; 0 for a real gene

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.lowest, highest, window_low, window_high = np.full((4, pool.space.width), np.nan)
        integer, continuous = np.zeros((2, pool.space.width), bool)
        for _, space, offset, *_ in pool.space.variables:
            if is_ordered(space):
                box = cast(Box, space)
                words = slice(offset, offset + space.width)
                self.lowest[words] = box.low
                highest[words] = box.high
                window_low[words] = box.window_low
                window_high[words] = box.window_high
                integer[words] = box.whole
                continuous[words] = is_continuous(box)
        varies = self.lowest < highest
        # The searchers need one dimension, even an idle one.
        varies[np.argmin(np.isnan(highest))] |= not varies.any()
        self.free = free = np.flatnonzero(varies)
        low = self.lowest[free]
        self.highest = highest[free]
        integer = integer[free] | (low == self.highest)
        self.origin = np.clip(0.0, low, self.highest)
        self.span = (window_high - window_low)[free] + integer
        self.room = (self.highest - low + integer) / self.span
        self.is_open = self.room > 1
        self.grain = integer / self.span
        continuous = continuous[free] & (low < self.highest)
        self.reals = np.flatnonzero(continuous)
        self.integer_share = 1 - len(self.reals) / len(free)
        self.integers = np.flatnonzero(self.grain > _FINE_GRAIN)
        self.fine = np.flatnonzero(self.grain <= _FINE_GRAIN)
        self.floor = (low - self.origin) / self.span - self.grain / 2
        self.ceiling = (self.highest - self.origin) / self.span + self.grain / 2
        self.corner = (window_low[free] - self.origin) / self.span - self.grain / 2
        self.count = len(free)
        self.column = pool.claim_columns(len(free))
        self.margin = _MARGIN
        self.kin = np.unique(self.span, return_inverse=True)[1]  # numbers the distinct ranges
        self.start = np.where(self.is_open, window_low[free] + self.span / 2, 0)
        self.scale = np.where(self.is_open, self.span / SCALES_PER_WINDOW, 1)

    def positions(self) -> FloatRows:
        """A view of every row's position."""
        return self.pool.words.view(np.float64)[:, self.column : self.column + self.count]

    def scales_at(self, position: Floats) -> Floats:
        """Each gene's unit for a search near a position, in windows.

        Where bounds say nothing, it is the window of a scale as large as the way from the start.
        Huge bounds count as none, with a start of 0 and a scale of 1. A value may be small by
        chance, so whether they are huge is judged with the others that have the same range.
        """
        sizes = np.maximum(abs(self.origin + position * self.span - self.start), self.scale)
        typical = np.exp(np.bincount(self.kin, np.log(sizes)) / np.bincount(self.kin))[self.kin]
        is_unbounded = self.is_open | (self.span > _UNBOUNDED * typical)
        units = np.minimum(SCALES_PER_WINDOW * sizes / self.span, self.room)
        return np.where(is_unbounded, units, 1.0)

    def beside(self, row: int, turn: int) -> Floats:
        """A row's position with one integer moved by one; `turn` runs through all such moves."""
        position = self.positions()[row].copy()
        gene = self.integers[turn // 2 % len(self.integers)]
        step = self.grain[gene] * (1 if turn % 2 else -1)
        has_room = self.floor[gene] < position[gene] + step < self.ceiling[gene]
        position[gene] += step if has_room else -step
        return position

    @compiled(inline=True)
    def position(self, row: int) -> Floats:
        words = self.pool.words
        return view(words, row * words.shape[1] + self.column, self.count, np.float64)

    @compiled
    def express(self, row: int) -> None:
        """Write the genome that the row's position stands for."""
        genome = self.pool.floats(row)
        position = self.position(row)
        lowest = self.lowest
        margin = self.margin
        if len(position) < len(lowest):
            for i in range(len(lowest)):
                if not np.isnan(lowest[i]):
                    genome[i] = lowest[i]
        for i in range(len(position)):
            at = position[i]
            gene = self.free[i]
            floor = self.floor[i]
            if abs(at - floor - 0.5) > 0.5 + margin:
                if self.room[i] > 1:  # one reflection will do, and keeps the position's digits
                    at = 2 * min(max(at, floor - margin), self.ceiling[i] + margin) - at
                else:
                    turns = (at - floor + margin) / (2 + 4 * margin)
                    at = floor - margin + abs(turns - np.rint(turns)) * (2 + 4 * margin)
            value = at * self.span[i]
            value = self.origin[i] + (np.rint(value) if self.grain[i] else value)
            if at >= self.ceiling[i] or value > self.highest[i]:
                value = self.highest[i]
            genome[gene] = value if at > floor and value > lowest[gene] else lowest[gene]

    @compiled
    def locate(self, row: int) -> None:
        """Write the position of the row's genome."""
        genome = self.pool.floats(row)
        position = self.position(row)
        for i in range(len(position)):
            position[i] = (genome[self.free[i]] - self.origin[i]) / self.span[i]
