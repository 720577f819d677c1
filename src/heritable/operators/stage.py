"""Breeding as a row of stages, each passing over a block of children that fits in the cache."""

import inspect

import numpy as np
from numba import uint64

from heritable.native import Int32s, Ints, Struct, compiled, virtual
from heritable.pool import Pool
from heritable.rng import Rng

BLOCK_SIZE = 64  # even, as children come in pairs; changing it changes every seeded run


class Block(Struct):
    """One thread's workspace. Child i descends from parent i, and 2k mates with 2k + 1.

    If `count` is odd, one more parent and a spare child complete the last pair.
    """

    pool: Pool
    rng: Rng
    count: int
    parents: Ints  # rows of the pool
    children: Ints
    cuts: Ints  # for each pair, how the coded rate genes are to cross
    cut: int  # the same for the pair in hand
    rate: float  # the last mutation rate met, and its hazard, which costs a logarithm
    hazard: float
    marks: Int32s  # scratch: two per gene of the longest permutation, and two more

    def __init__(self, pool: Pool, rng: Rng, marks: int = 0) -> None:
        self.pool = pool
        self.rng = rng
        self.parents, self.children, self.cuts = np.zeros((3, BLOCK_SIZE), np.int64)
        self.marks = np.zeros(2 * marks + 2, np.int32)

    @compiled(inline=True)
    def parent_count(self) -> int:
        return self.count + (self.count & 1)


class BreedingStage(Struct):
    @virtual
    def apply(self, block: Block) -> None:
        raise NotImplementedError


class Rate(Struct):
    """A rate at run time: one `value` for everyone, or else a float in each row's `column`."""

    value: float
    column: int  # 0, which is always part of the genome, stands for none

    def __init__(self, value: float = 0.0, column: int = 0) -> None:
        self.value = value
        self.column = column

    @compiled(inline=True)
    def of(self, pool: Pool, row: int) -> float:
        return pool.floats(row)[uint64(self.column)] if self.column else self.value


class Settings:
    """Shows an object as the call that made it, from the attributes named like its arguments.

    Checkpoints name their algorithm this way. So that old ones still match, an argument that is
    added later must default to None, which is not shown.
    """

    def __repr__(self) -> str:
        names = list(inspect.signature(type(self).__init__).parameters)[1:]
        values = ((name, getattr(self, name, None)) for name in names)
        shown = ", ".join(f"{name}={value!r}" for name, value in values if value is not None)
        return f"{type(self).__name__}({shown})"
