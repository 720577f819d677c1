"""The values and derivatives of a formula's nodes, on one block of rows at a time."""

import math
from collections.abc import Sequence

import numpy as np

from heritable.formulas.custom import Custom
from heritable.formulas.elementary import exp, log, sin
from heritable.formulas.optional import OptionalFunctions, is_optional
from heritable.formulas.symbols import (
    ADD,
    CONSTANT,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    VARIABLE,
)
from heritable.native import FloatRows, Floats, Ints, Struct, Words, compiled, virtual
from heritable.native.machine import address_of, array_at
from heritable.spaces.tree import Tree

BLOCK = 128  # rows: enough to hide the cost of choosing each node's loop, and still in the cache


def in_blocks(table: FloatRows) -> FloatRows:
    """Each block's columns one after another. The last block is filled up from the first rows."""
    rows = np.arange(-(-len(table) // BLOCK) * BLOCK) % len(table)
    blocks = aligned_rows(len(rows) // BLOCK * table.shape[1]).reshape(-1, table.shape[1], BLOCK)
    for place, values in enumerate(table.T):
        blocks[:, place] = values[rows].reshape(-1, BLOCK)
    return blocks.reshape(len(blocks), -1)


@compiled(inline=True)
def column(table: FloatRows, row: int, place: int) -> Floats:
    """The block's worth of numbers at that place in a row of the table."""
    return array_at(
        address_of(table) + 8 * (row * table.shape[1] + place * BLOCK), BLOCK, np.float64
    )


@compiled(inline=True, reorder=True)
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(BLOCK):
        total += one[i] * other[i]
    return total


@compiled(inline=True)
def multiply(one: Floats, other: Floats, product: Floats) -> None:
    for i in range(BLOCK):
        product[i] = one[i] * other[i]


def aligned_rows(count: int) -> FloatRows:
    """Blocks that start on a cache line, where vector loads are fastest."""
    memory = np.zeros(count * BLOCK + 8)
    return memory[-(memory.ctypes.data // 8) % 8 :][: count * BLOCK].reshape(count, BLOCK)


class Interpreter(Struct):
    """Nodes reach their blocks by address, so columns and equal adjoints are never copied.

    A node's adjoint is the derivative of the result by that node's value (reverse mode).
    """

    space: Tree
    optional: OptionalFunctions
    own_values: FloatRows
    own_adjoints: FloatRows
    value_at: Ints
    adjoint_at: Ints
    ends: Ints  # one past each node's subtree
    constants_from: Ints  # how many constants lie at or after each node

    def __init__(self, space: Tree, customs: Sequence[Custom]) -> None:
        self.space = space
        self.optional = OptionalFunctions(customs, BLOCK)
        nodes = space.max_size + 1
        self.own_values = aligned_rows(nodes)
        self.own_adjoints = aligned_rows(nodes)
        self.value_at, self.adjoint_at, self.ends, self.constants_from = np.zeros((4, nodes), int)

    @compiled(inline=True)
    def value(self, node: int) -> Floats:
        return array_at(self.value_at[np.uint64(node)], BLOCK, np.float64)

    @compiled(inline=True)
    def adjoint(self, node: int) -> Floats:
        return array_at(self.adjoint_at[np.uint64(node)], BLOCK, np.float64)

    @virtual
    def evaluate(self, genome: Words, root: int, blocks: FloatRows, block: int) -> None:
        """Find the values of the nodes from `root` on, which must be the last subtree."""
        symbols = self.space.symbols(genome)
        numbers = self.space.values(genome)
        ends, value_at, constants_from = self.ends, self.value_at, self.constants_from
        size = self.space.size(genome)
        constants_from[size] = 0
        for node in range(size - 1, root - 1, -1):
            symbol = symbols[node]
            out = column(self.own_values, node, 0)
            constants_from[node] = constants_from[node + 1] + (symbol == CONSTANT)
            value_at[node] = address_of(out)
            ends[node] = node + 1
            if symbol >= VARIABLE:
                value_at[node] = address_of(column(blocks, block, symbol - VARIABLE))
                continue
            if symbol == CONSTANT:
                number = numbers[node]
                for i in range(BLOCK):
                    out[i] = number
                continue
            x = y = self.value(node + 1)
            second = ends[node] = ends[node + 1]
            if symbol <= POW:
                y = self.value(second)
                ends[node] = ends[second]
            if symbol in (MUL, SQUARE):
                multiply(x, y, out)
            elif symbol <= SUB:
                sign = 1.0 if symbol == ADD else -1.0
                for i in range(BLOCK):
                    out[i] = x[i] + sign * y[i]
            elif symbol == DIV:
                for i in range(BLOCK):
                    out[i] = x[i] / y[i]
            elif symbol == SQRT:
                for i in range(BLOCK):
                    out[i] = math.sqrt(x[i])
            elif symbol == EXP:
                for i in range(BLOCK):
                    out[i] = exp(x[i])
            elif symbol == LOG:
                _logarithms(x, math.nan, out)
            elif symbol == POW:
                _powers(x, numbers[second], out)
            elif is_optional(symbol):
                self.optional.evaluate(symbol, x, y, out)
            else:
                _sines(x, 0 if symbol == SIN else 1, out)

    @virtual
    def differentiate(self, genome: Words, root: int, everywhere: bool) -> None:
        """Pass the root's own adjoint down to the constants, or to every node."""
        self.adjoint_at[root] = address_of(column(self.own_adjoints, root, 0))
        symbols = self.space.symbols(genome)
        ends = self.ends
        adjoint_at = self.adjoint_at
        constants_from = self.constants_from
        for node in range(root, ends[root]):
            symbol = symbols[node]
            first = node + 1
            if symbol >= CONSTANT:
                continue
            second = ends[first]
            wants_x = everywhere or constants_from[first] > constants_from[second]
            wants_y = symbol <= POW and (
                everywhere or constants_from[second] > constants_from[ends[node]]
            )
            d = self.adjoint(node)
            out = self.value(node)
            x = self.value(first)
            if wants_y:
                dy = column(self.own_adjoints, second, 0)
                adjoint_at[second] = adjoint_at[node] if symbol == ADD else address_of(dy)
                if symbol == MUL:
                    multiply(d, x, dy)
                elif symbol == SUB:
                    for i in range(BLOCK):
                        dy[i] = -d[i]
                elif symbol == DIV:
                    _quotients(d, out, self.value(second), -1.0, dy)
                elif symbol == POW:
                    _logarithms(x, 0.0, dy)
                    for i in range(BLOCK):
                        dy[i] *= d[i] * out[i]
                elif is_optional(symbol):
                    self.optional.differentiate(symbol, x, self.value(second), True, d, dy)
            if not wants_x:
                continue
            dx = column(self.own_adjoints, first, 0)
            adjoint_at[first] = adjoint_at[node] if symbol <= SUB else address_of(dx)
            if symbol in (MUL, EXP):
                multiply(d, self.value(second) if symbol == MUL else out, dx)
            elif symbol == SQUARE:
                for i in range(BLOCK):
                    dx[i] = 2 * d[i] * x[i]
            elif symbol in (DIV, LOG, SQRT):
                below = self.value(second if symbol == DIV else first if symbol == LOG else node)
                factor = 0.5 if symbol == SQRT else 1.0
                for i in range(BLOCK):
                    dx[i] = factor * d[i] / below[i]
            elif symbol == POW:
                _quotients(d, out, x, self.value(second)[0], dx)
            elif is_optional(symbol):
                y = self.value(second if symbol <= POW else first)
                self.optional.differentiate(symbol, x, y, False, d, dx)
            elif symbol >= SIN:
                _sines(x, 2 if symbol == COS else 1, dx)
                for i in range(BLOCK):
                    dx[i] *= d[i]

    @virtual
    def has_pole(self, genome: Words, root: int) -> bool:
        """Whether a divisor takes both signs in the block that was last evaluated."""
        symbols = self.space.symbols(genome)
        for node in range(root, self.ends[root]):
            if symbols[node] == DIV:
                divisor = self.value(self.ends[node + 1])
                negatives = 0
                for i in range(BLOCK):
                    negatives += divisor[i] < 0
                if 0 < negatives < BLOCK:
                    return True
        return False


@compiled
def _powers(x: Floats, exponent: float, out: Floats) -> None:
    parity = exponent % 2
    if_negative = 1.0 if parity == 0 else -1.0 if parity == 1 else math.nan
    for i in range(BLOCK):
        value = log(abs(x[i]))
        out[i] = -math.inf if x[i] == 0 else value
    for i in range(BLOCK):
        out[i] = exp(exponent * out[i]) * (if_negative if x[i] < 0 else 1.0)


@compiled
def _logarithms(x: Floats, at_zero: float, out: Floats) -> None:
    for i in range(BLOCK):
        value = log(x[i])
        out[i] = at_zero if x[i] == 0 else value


@compiled
def _sines(x: Floats, quarter_turns: int, out: Floats) -> None:
    for i in range(BLOCK):
        out[i] = sin(x[i] + quarter_turns * (math.pi / 2))


@compiled
def _quotients(one: Floats, other: Floats, below: Floats, factor: float, out: Floats) -> None:
    for i in range(BLOCK):
        out[i] = factor * one[i] * other[i] / below[i]
