"""Choosing one candidate from many children, on as few rows as will tell them apart."""

import math
from collections.abc import Collection

import numpy as np

from heritable.formulas.data import Data
from heritable.formulas.fitting import Fitter
from heritable.formulas.folding import Folder
from heritable.formulas.moves import FormulaMoves
from heritable.formulas.symbols import CORE
from heritable.native import Struct, Words, compiled, virtual
from heritable.rng import Rng
from heritable.spaces.tree import Tree

_ROUGH_STEPS, _ROUGH_TOLERANCE = 8, 0.02
_STEPS, _TOLERANCE = 10, 0.001
_POLE = 3.0  # multiplies the loss


class Brood(Struct):
    """One thread's workspace."""

    space: Tree
    rng: Rng
    moves: FormulaMoves
    fitter: Fitter
    folder: Folder
    raw: Words
    folded: Words
    parsimony: float
    max_size: int

    def __init__(self, space: Tree, data: Data, functions: Collection[str], rng: Rng) -> None:
        self.space = space
        self.rng = rng
        self.moves = FormulaMoves(space, data, functions, rng)
        self.fitter = Fitter(space, data)
        self.folder = Folder(space)
        self.raw, self.folded = np.zeros((2, space.width), np.uint64)

    @virtual
    def breed(self, parent: Words, mate: Words, child: Words, slack: float, count: int) -> bool:
        """Returns whether it found a child whose cost is within `slack` of the parent's."""
        fitter, blocks = self.fitter, self.fitter.data.searched
        if not self._choose(parent, mate, child, slack, count):
            return False
        fitter.first = 0
        allowance = math.exp(slack) * self._allowance(parent, child)
        while True:  # a race against the parent, on ever more rows
            fitter.count = 4 * fitter.count if 8 * fitter.count <= blocks else blocks
            bar = fitter.loss(parent, False) * allowance
            is_ahead = fitter.fit(child, _STEPS, _TOLERANCE, bar) < bar
            if not is_ahead or fitter.count == blocks:
                return is_ahead

    @compiled
    def _choose(self, parent: Words, mate: Words, child: Words, slack: float, count: int) -> bool:
        """The best of `count` children on one block. Each must beat the best before it."""
        space, fitter, raw, folded = self.space, self.fitter, self.raw, self.folded
        full_blocks = min(fitter.data.searched, len(fitter.data.blocks) - 1)
        fitter.first = self.rng.below(max(full_blocks, 1))
        fitter.count = 1
        has_found = False
        least = self.moves.study(parent, mate, fitter.first) * math.exp(slack)
        if self.moves.fitter.interpreter.has_pole(parent, CORE):
            least *= _POLE
        for _ in range(count):
            # A new constant may be zero, which folding would divide by: so the raw child is fitted.
            if not (self.moves.propose(parent, raw, self.parsimony) and self._fold(parent)):
                continue
            allowance = self._allowance(parent, folded)
            loss = fitter.fit(raw, _ROUGH_STEPS, _ROUGH_TOLERANCE, least * allowance) / allowance
            if loss < least and fitter.interpreter.has_pole(raw, CORE):
                loss *= _POLE
            if loss < least and not fitter.is_aliased(raw) and self._fold(parent):
                space.copy(folded, child)
                least, has_found = loss, True
        return has_found

    @compiled
    def _fold(self, parent: Words) -> bool:
        """Returns whether the child is small enough, and differs in more than its constants."""
        space, folded = self.space, self.folded
        if not self.folder.fold(self.raw, folded) or space.size(folded) > self.max_size:
            return False
        node = 0
        own = space.symbols(folded)
        inherited = space.symbols(parent)
        while node < space.size(folded) and own[node] == inherited[node]:
            node += 1
        return node < space.size(folded)

    @compiled
    def _allowance(self, parent: Words, child: Words) -> float:
        """The ratio of their losses at which their costs are equal."""
        saved = self.fitter.surcharge(parent) - self.fitter.surcharge(child)
        return math.exp(saved + self.parsimony * (self.space.size(parent) - self.space.size(child)))
