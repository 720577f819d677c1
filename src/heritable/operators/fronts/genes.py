"""The real genes of a space, wherever they lie among its parts."""

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled
from heritable.spaces.base import Space
from heritable.spaces.box import Box


class RealGenes(Struct):
    """The real genes that are free to move, with their bounds."""

    words: Ints  # where they lie in a genome
    other_words: Ints
    low: Floats
    high: Floats
    corner: Floats  # of the windows, which are the ranges unless genes are open
    span: Floats
    floor: Floats  # the bounds, once scaled
    ceiling: Floats

    def __init__(self, space: Space) -> None:
        low, high, window_low, window_high = np.zeros((4, space.width))
        for _, part, offset in space.parts:
            if isinstance(part, Box) and not part.whole:
                words = slice(offset, offset + part.width)
                low[words] = part.low
                high[words] = part.high
                window_low[words] = part.window_low
                window_high[words] = part.window_high
        self.words = np.flatnonzero(low < high)
        self.other_words = np.flatnonzero(low >= high)
        self.low = low[self.words]
        self.high = high[self.words]
        self.corner = window_low[self.words]
        self.span = window_high[self.words] - self.corner
        self.floor = (self.low - self.corner) / self.span
        self.ceiling = (self.high - self.corner) / self.span

    @compiled(inline=True)
    def clipped(self, gene: int, value: float) -> float:
        return min(max(value, self.low[gene]), self.high[gene])

    @compiled
    def read(self, genome: Floats, point: Floats) -> None:
        """Put the genes in `point`, scaled so that the windows are the unit cube."""
        for gene in range(len(self.words)):
            point[gene] = (genome[self.words[gene]] - self.corner[gene]) / self.span[gene]

    @compiled
    def write(self, point: Floats, genome: Floats) -> None:
        """The reverse of `read`."""
        for gene in range(len(self.words)):
            value = self.corner[gene] + self.span[gene] * point[gene]
            genome[self.words[gene]] = self.clipped(gene, value)
