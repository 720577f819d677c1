"""Merging constants, so that a formula has no more of them than it needs.

From the leaves up, each subtree becomes a *term*, scale * core + offset. Scales and offsets rise
as far as algebra allows, and so meet: 2 * x * (3 * y + 6) becomes 6 * (x * (2 + y)).
"""

import math

import numpy as np

from heritable.formulas.symbols import (
    ADD,
    CONSTANT,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SIN,
    SQUARE,
    SUB,
    VARIABLE,
)
from heritable.native import Floats, Ints, Struct, Words, compiled, virtual
from heritable.spaces.tree import Tree

_NONE = -1  # for a core or a dividend, the number 1
_LARGEST_RISING_EXPONENT = 20.0


class Folder(Struct):
    space: Tree
    # The new tree, whose nodes point to their arguments.
    symbols: Ints
    numbers: Floats
    firsts: Ints
    seconds: Ints
    used: int
    # A stack of terms. One that has no scale may still have a sign.
    cores: Ints
    scales: Floats
    offsets: Floats
    has_scale: Ints
    has_offset: Ints

    def __init__(self, space: Tree) -> None:
        self.space = space
        most = 8 * space.max_size
        self.symbols, self.firsts, self.seconds = np.zeros((3, most), int)
        self.cores, self.has_scale, self.has_offset = np.zeros((3, most), int)
        self.numbers, self.scales, self.offsets = np.zeros((3, most))

    @virtual
    def fold(self, genome: Words, folded: Words) -> bool:
        """Returns False if nothing but a constant is left, or if the result does not fit."""
        symbols = self.space.symbols(genome)
        numbers = self.space.values(genome)
        top = -1
        self.used = 0
        for node in range(self.space.size(genome) - 1, -1, -1):
            symbol = symbols[node]
            if symbol >= CONSTANT:
                top += 1
                self._set(top, self._node(symbol, _NONE, _NONE), 1.0, False)
                if symbol < VARIABLE:
                    self.cores[top] = _NONE
                    self.offsets[top] = numbers[node]
                    self.has_offset[top] = True
                continue
            if symbol > POW:
                self._apply(symbol, top, 2.0 if symbol == SQUARE else 0.5)
                continue
            if symbol <= SUB:
                self._rescale(top - 1, 1.0 if symbol == ADD else -1.0)
                self._add(top, top - 1)
            elif symbol == POW:
                self._apply(symbol, top, self.offsets[top - 1])
            elif symbol > DIV:
                core = self._node(symbol, self._argument(top), self._argument(top - 1))
                self._set(top, core, 1.0, False)
            else:
                self._multiply(top, top - 1, symbol == DIV)
            self._move(top, top - 1)
            top -= 1
        core = self.cores[0]
        if core == _NONE:
            return False
        scaled = self._node(MUL, self._number(self.scales[0]), self._scaled(core, 1.0, False))
        return self._write(self._node(ADD, self._number(self.offsets[0]), scaled), folded)

    @compiled
    def _node(self, symbol: int, first: int, second: int) -> int:
        node, self.used = self.used, self.used + 1
        self.symbols[node] = symbol
        self.firsts[node] = first
        self.seconds[node] = second
        return node

    @compiled
    def _number(self, value: float) -> int:
        self.numbers[self.used] = value
        return self._node(CONSTANT, _NONE, _NONE)

    @compiled
    def _set(self, term: int, core: int, scale: float, has_scale: bool) -> None:
        self.cores[term] = core
        self.scales[term] = scale
        self.has_scale[term] = has_scale
        self.offsets[term] = 0.0
        self.has_offset[term] = False

    @compiled
    def _move(self, term: int, target: int) -> None:
        offset, has_offset = self.offsets[term], self.has_offset[term]
        self._set(target, self.cores[term], self.scales[term], self.has_scale[term] != 0)
        self.offsets[target] = offset
        self.has_offset[target] = has_offset

    @compiled
    def _rescale(self, term: int, factor: float) -> None:
        self.scales[term] *= factor
        self.offsets[term] *= factor

    @compiled
    def _is_reciprocal(self, core: int) -> bool:
        return self.symbols[core] == DIV and self.firsts[core] == _NONE

    @compiled
    def _scaled(self, core: int, scale: float, has_scale: bool) -> int:
        if self._is_reciprocal(core):
            return self._node(DIV, self._number(scale), self.seconds[core])
        return self._node(MUL, self._number(scale), core) if has_scale or scale < 0 else core

    @compiled
    def _whole(self, term: int) -> int:
        """The term as one subtree."""
        core = self.cores[term]
        scale = self.scales[term]
        has_scale = self.has_scale[term] != 0
        if not self.has_offset[term]:
            return self._scaled(core, scale, has_scale)
        offset = self._number(self.offsets[term])
        scaled = self._scaled(core, abs(scale), has_scale)
        return self._node(SUB if scale < 0 else ADD, offset, scaled)

    @compiled
    def _argument(self, term: int) -> int:
        """The same, for a term that may be only a constant."""
        return self._number(self.offsets[term]) if self.cores[term] == _NONE else self._whole(term)

    @compiled
    def _as_factor(self, term: int) -> None:
        """Take the offset into the core, and leave a positive scale outside if there is one."""
        if self.cores[term] == _NONE:
            self._set(term, _NONE, self.offsets[term], True)
        elif self.has_offset[term]:
            rises = self.has_scale[term] != 0 and not self._is_reciprocal(self.cores[term])
            scale = abs(self.scales[term]) if rises else 1.0
            self._rescale(term, 1 / scale)
            self.has_scale[term] -= rises
            self._set(term, self._whole(term), scale, rises)

    @compiled
    def _add(self, term: int, other: int) -> None:
        offset = self.offsets[term] + self.offsets[other]
        has_offset = self.has_offset[term] | self.has_offset[other]
        cores, scales, has_scale = self.cores, self.scales, self.has_scale
        if cores[term] == _NONE:
            self._move(other, term)
        elif cores[other] != _NONE:
            # The leader is the one that can best do without its scale.
            swaps = has_scale[term] > has_scale[other] or self._is_reciprocal(cores[term])
            lead, rest = (other, term) if swaps else (term, other)
            rises = has_scale[lead] != 0 and not self._is_reciprocal(cores[lead])
            scale = scales[lead] if rises else math.copysign(1.0, scales[lead])
            ratio = scales[rest] / scale
            first = self._scaled(cores[lead], scales[lead] / scale, False)
            second = self._scaled(cores[rest], abs(ratio), has_scale[rest] != 0)
            self._set(term, self._node(SUB if ratio < 0 else ADD, first, second), scale, rises)
        self.offsets[term] = offset
        self.has_offset[term] = has_offset

    @compiled
    def _fraction(self, core: int) -> tuple[int, int]:
        if core != _NONE and self.symbols[core] == DIV:
            return self.firsts[core], self.seconds[core]
        return core, _NONE

    @compiled
    def _product(self, one: int, other: int) -> int:
        return max(one, other) if min(one, other) == _NONE else self._node(MUL, one, other)

    @compiled
    def _multiply(self, term: int, other: int, divides: bool) -> None:
        if self.cores[term] == _NONE and not divides:
            factor = self.offsets[term]
            self._move(other, term)
            self._rescale(term, factor)
            self.has_scale[term] = True
            return
        self._as_factor(term)
        self._as_factor(other)
        above, below = self._fraction(self.cores[term])
        up, down = self._fraction(self.cores[other])
        above = self._product(above, down if divides else up)
        below = self._product(below, up if divides else down)
        factor = 1 / self.scales[other] if divides else self.scales[other]
        core = above if below == _NONE else self._node(DIV, above, below)
        has_scale = self.has_scale[term] + self.has_scale[other] > 0
        self._set(term, core, self.scales[term] * factor, has_scale)

    @compiled
    def _apply(self, symbol: int, term: int, power: float) -> None:
        scale, has_scale = 1.0, False
        if symbol == EXP:
            if self.has_offset[term] and abs(self.offsets[term]) < _LARGEST_RISING_EXPONENT:
                scale = math.exp(self.offsets[term])
                has_scale = True
                self.has_offset[term] = False
        elif symbol < SIN:
            self._as_factor(term)
            if self.scales[term] > 0 or symbol == SQUARE:
                has_scale = self.has_scale[term] != 0 and not self._is_reciprocal(self.cores[term])
            if has_scale:
                scale = abs(self.scales[term])
                self._set(term, self.cores[term], 1.0, False)
        core = self._node(
            symbol, self._whole(term), self._number(power) if symbol == POW else _NONE
        )
        if symbol == LOG:
            self._set(term, core, 1.0, False)
            self.offsets[term] = math.log(scale)
            self.has_offset[term] = has_scale
        else:
            self._set(term, core, scale if symbol == EXP else scale**power, has_scale)

    @compiled
    def _write(self, root: int, genome: Words) -> bool:
        symbols = self.space.symbols(genome)
        numbers = self.space.values(genome)
        pending, count, size = self.cores, 1, 0
        pending[0] = root
        while count and size < len(symbols):
            count -= 1
            node = pending[count]
            symbols[size] = self.symbols[node]
            numbers[size] = self.numbers[node]
            size += 1
            for argument in (self.seconds[node], self.firsts[node]):
                pending[count] = argument
                count += argument != _NONE
        genome[0] = size
        return not count
