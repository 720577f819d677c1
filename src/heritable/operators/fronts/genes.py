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

    def __init__(self, space: Space) -> None:
        low, high = np.zeros((2, space.width))
        for _, part, offset in space.parts:
            if isinstance(part, Box) and not part.whole:
                low[offset : offset + part.width] = part.low
                high[offset : offset + part.width] = part.high
        self.words = np.flatnonzero(low < high)
        self.other_words = np.flatnonzero(low >= high)
        self.low = low[self.words]
        self.high = high[self.words]

    @compiled(inline=True)
    def clipped(self, gene: int, value: float) -> float:
        return min(max(value, self.low[gene]), self.high[gene])

    @compiled
    def read(self, genome: Floats, point: Floats) -> None:
        """Put the genes in `point`, scaled to the unit cube."""
        for gene in range(len(self.words)):
            span = self.high[gene] - self.low[gene]
            point[gene] = (genome[self.words[gene]] - self.low[gene]) / span

    @compiled
    def write(self, point: Floats, genome: Floats) -> None:
        """The reverse of `read`."""
        for gene in range(len(self.words)):
            span = self.high[gene] - self.low[gene]
            genome[self.words[gene]] = self.clipped(gene, self.low[gene] + span * point[gene])
