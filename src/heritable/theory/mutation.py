"""Independent bit flips in an infinite population in O(N 2**N), by equation 3.

The mutation matrix is a Kronecker product of one 2 x 2 matrix per bit, so it is applied a few
bits at a time and never built.
"""

import numpy as np

from heritable.theory.checks import Floats

BLOCK_BITS = 4  # Larger blocks mean fewer passes over memory but more arithmetic.


def kronecker_blocks(factors: Floats) -> list[Floats]:
    """Merge 2 x 2 `factors`, shaped (rows, bits, 2, 2), into one matrix per row and block."""
    blocks = []
    for start in range(0, factors.shape[1], BLOCK_BITS):
        block = np.ones((len(factors), 1, 1))
        for factor in factors[:, start : start + BLOCK_BITS].swapaxes(0, 1):
            side = 2 * block.shape[1]
            block = np.einsum("rij,rkl->rikjl", block, factor).reshape(-1, side, side)
        blocks.append(block)
    return blocks


def apply_blocks(values: Floats, blocks: list[Floats]) -> Floats:
    """Multiply each row of `values` by the Kronecker product of that row's `blocks`."""
    result = values
    for block in blocks:
        # Each product also moves its bits from the front of the index to the back. That keeps
        # every product large, and after the last block the bits are in order again.
        result = result.reshape(len(block), block.shape[1], -1).mT @ block
    return result.reshape(values.shape)


def flip_blocks(rates: Floats) -> list[Floats]:
    """The blocks that flip bits at `rates`, shaped (rows, bits)."""
    flip = rates[:, :, None, None]
    return kronecker_blocks(np.where(np.eye(2, dtype=bool), 1 - flip, flip))


def walsh_transform(values: Floats) -> Floats:
    """Change to the basis in which mutation at one rate p scales entry s by (1 - 2p)**ones(s)."""
    bits = len(values).bit_length() - 1
    return apply_blocks(values, kronecker_blocks(np.tile([[1.0, 1], [1, -1]], (1, bits, 1, 1))))


class FixedMutation:
    """Each bit flips at its own rate, the same in every string."""

    def __init__(self, rates: Floats) -> None:
        self._blocks = flip_blocks(rates[None]) if rates.any() else []

    def __call__(self, frequencies: Floats) -> Floats:
        return apply_blocks(frequencies, self._blocks)


class CodedMutation:
    """Bits flip at the rate that the string's mutation gene stood for before it mutated.

    `rates` has one entry per value of the gene. `mutable` says, for each bit of
    [trait | mutation gene | crossover gene], whether it flips at all.
    """

    def __init__(self, rates: Floats, mutable: Floats, trait_bits: int) -> None:
        gene_bits = len(rates).bit_length() - 1
        gene = slice(trait_bits, trait_bits + gene_bits)
        self._shape = (2**trait_bits, len(rates), -1)
        self._other_bits = flip_blocks(np.outer(rates, np.delete(mutable, gene)))
        # The gene's own rate differs from value to value, so its matrix does not factorise.
        own_bits = flip_blocks(np.outer(rates, mutable[gene]))
        self._gene_matrix = apply_blocks(np.eye(len(rates)), own_bits).T

    def __call__(self, frequencies: Floats) -> Floats:
        by_gene = frequencies.reshape(self._shape).swapaxes(0, 1)
        mutated = apply_blocks(by_gene, self._other_bits).reshape(len(by_gene), -1)
        return (self._gene_matrix @ mutated).reshape(by_gene.shape).swapaxes(0, 1).ravel()
