"""Numeric genes, and the scaled positions in which the searchers move."""

import numpy as np

from heritable.native import FloatRows, Floats, Ints, Struct, compiled
from heritable.native.machine import view
from heritable.pool import Pool
from heritable.spaces import Choice, Space
from heritable.spaces.box import Box

# A position this far outside the box stands for the bound itself; further out it is mirrored.
# The flat rim lets a population sit exactly on a bound, and the mirror keeps it from straying.
_RIM = 0.02


def boxes_of(space: Space) -> list[Box]:
    """The parts of a space made only of ordered numbers; for any other space, none."""
    parts = [part.space for part in space.parts]
    boxes = [part for part in parts if isinstance(part, Box) and not isinstance(part, Choice)]
    return boxes if len(boxes) == len(parts) else []


class Genes(Struct):
    """The float64 genes at the start of a row, each with bounds and perhaps whole.

    A row's *position* has a number for each gene that is free to vary, in units of its range.
    Zero is the allowed value nearest to 0, where floats are finest.
    """

    pool: Pool
    count: int  # of free genes
    column: int
    lowest: Floats  # of all genes; the arrays below are of the free ones
    free: Ints
    highest: Floats
    origin: Floats
    span: Floats
    floor: Floats  # positions run from here to 1 more
    ceiling: Floats
    grain: Floats  # the distance between the positions of whole values; 0 for a real gene

    def __init__(self, pool: Pool, boxes: list[Box]) -> None:
        self.pool, self.lowest = pool, np.concatenate([box.low for box in boxes])
        highest = np.concatenate([box.high for box in boxes])
        varies = self.lowest < highest
        varies[0] |= not varies.any()  # the searchers need one dimension, even an idle one
        self.free = free = np.flatnonzero(varies)
        whole = np.concatenate([np.full(box.length, box.whole) for box in boxes])[free]
        low, self.highest = self.lowest[free], highest[free]
        whole |= low == self.highest
        self.origin, self.span = np.clip(0.0, low, self.highest), self.highest - low + whole
        self.grain = whole / self.span
        self.whole_share = float(whole.mean())
        self.floor = (low - self.origin) / self.span - self.grain / 2
        self.ceiling = (self.highest - self.origin) / self.span + self.grain / 2
        self.count, self.column = len(free), pool.claim_columns(len(free))

    def positions(self) -> FloatRows:
        """A view of every row's position."""
        return self.pool.words.view(np.float64)[:, self.column : self.column + self.count]

    @compiled(inline=True)
    def position(self, row: int) -> Floats:
        words = self.pool.words
        return view(words, row * words.shape[1] + self.column, self.count, np.float64)

    @compiled
    def express(self, row: int) -> None:
        """Write the genome that the row's position stands for."""
        genome, position, lowest = self.pool.floats(row), self.position(row), self.lowest
        if len(position) < len(lowest):
            for i in range(len(lowest)):
                genome[i] = lowest[i]
        for i in range(len(position)):
            at, gene, floor = position[i], self.free[i], self.floor[i]
            if abs(at - floor - 0.5) > 0.5 + _RIM:
                turns = (at - floor + _RIM) / (2 + 4 * _RIM)
                at = floor - _RIM + abs(turns - np.rint(turns)) * (2 + 4 * _RIM)
            value = at * self.span[i]
            value = self.origin[i] + (np.rint(value) if self.grain[i] else value)
            if at >= self.ceiling[i] or value > self.highest[i]:
                value = self.highest[i]
            genome[gene] = value if at > floor and value > lowest[gene] else lowest[gene]

    @compiled
    def locate(self, row: int) -> None:
        """Write the position of the row's genome."""
        genome, position = self.pool.floats(row), self.position(row)
        for i in range(len(position)):
            position[i] = (genome[self.free[i]] - self.origin[i]) / self.span[i]
